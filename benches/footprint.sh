#!/usr/bin/env bash
# Measures what a daemon costs at rest, on Linux: with 16 folder feeds and 1,000 identities, and
# with one kept folder of 100,000 files.
#
# usage: benches/footprint.sh [REIDD] [SECONDS]
set -euo pipefail

reidd=$(realpath "${1:-target/release/reidd}")
seconds=${2:-300}
work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$work"' EXIT
cd "$work"

# start NAME: runs NAME.yaml until it has read what is in its folders.
start() {
    "$reidd" run --config "$1.yaml" 2>"$1.log" &
    daemons+=($!)
    until url=$(grep -o 'http://.*' "$1.log"); do kill -0 $! && sleep 0.1; done
    until curl -s "$url/v1/status" | grep -q '"catching_up":false'; do sleep 1; done
    curl -s "$url/v1/status" | grep -o '"identities":[0-9]*' | sed "s/^/$1 /"
}

nanoseconds() {
    awk '{ sum += $1 } END { printf "%.0f", sum }' /proc/"$1"/task/*/schedstat
}

"$reidd" simulate --scenario entrance --cameras 16 --people 1500 --duration 30m --out crops >&2
{
    echo "state_dir: site"
    echo "listen: 127.0.0.1:0"
    echo "gallery: { retention: 36500d, max_age: 36500d, max_identities: 1000 }"
    echo "matching: { min_probability: 0.95 }"
    echo "cameras:"
    for folder in crops/*/; do
        echo "  - id: $(basename "$folder")"
        echo "    folder: { path: $folder, pattern: '{track}/{time}.jpg', after: delete }"
    done
} >site.yaml
start site

mkdir files
(cd files && seq -f '%g.jpg' 100000 | xargs touch -d '1 day ago')
echo "{ state_dir: kept, listen: '127.0.0.1:0', cameras: [{ id: a, folder: { path: files } }] }" >kept.yaml
start kept

sleep 30
before=("$(nanoseconds "${daemons[0]}")" "$(nanoseconds "${daemons[1]}")")
sleep "$seconds"
names=("16 folder feeds" "100,000 kept files")
for place in 0 1; do
    used=$(($(nanoseconds "${daemons[place]}") - before[place]))
    awk -v name="${names[place]}" -v used="$used" -v seconds="$seconds" '
        /^VmHWM/ { peak = $2 }
        /^VmRSS/ { printf "%s: %.3f%% of a core, %.0f MB resident, %.0f MB at the peak\n",
                   name, used / seconds / 1e7, $2 * 1024 / 1e6, peak * 1024 / 1e6 }' /proc/"${daemons[place]}"/status
done
