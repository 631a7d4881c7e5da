#!/usr/bin/env bash
# Checks each way of installing reidd, outside the checkout.
#
# usage: packaging/check.sh [crate] [git] [wheel] [deb [BINARY]]      (default: all; deb needs root)
#
# Each replays a video. That needs ffmpeg, ONNX Runtime in ORT_DYLIB_PATH, the frames of PETS 2009 in
# REIDD_PETS_FRAMES, and networks/yolox-nano.onnx in REIDD_DATA.
#
# Builds are of the dev profile and share the checkout's target directory, so only reidd itself is
# compiled, and that without optimisation. `git` installs what is committed.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$source/target}
work=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || kill "$daemon"; rm -rf "$work"' EXIT
caller=$PWD
parts=(reidd-{base,vision,core,store,training})
unoptimised=()
for crate in reidd "${parts[@]}"; do
    unoptimised+=(--config "profile.dev.package.$crate.opt-level=0")
done
cd "$work"

fail() {
    echo "packaging: $*" >&2
    exit 1
}

# start BINARY CONFIG: sets `daemon` and `url`.
start() {
    : >run.log
    "$1" run --config "$2" 2>run.log &
    daemon=$!
    for _ in {1..600}; do
        url=$(sed -n 's/.*listening on //p' run.log)
        [[ -z $url ]] || return 0
        kill -0 "$daemon" || break
        sleep 0.1
    done
    fail "reidd run did not start: $(cat run.log)"
}

stop() {
    kill "$daemon"
    wait "$daemon" || fail "reidd run did not stop cleanly: $(cat run.log)"
    daemon=
}

# show_someone BINARY: uploads a crop to the running daemon, and prints the identity.
show_someone() {
    [[ -d crops ]] || "$1" simulate --people 1 --duration 20s --seed 1 --out crops >/dev/null
    local crop
    crop=$(find crops -name '*.jpg' -print -quit)
    curl -fsS --data-binary "@$crop" "$url/v1/cameras/lobby/crops?track=1&end=true" |
        grep -oP '"identity":"\K\w+'
}

# watch_video BINARY: replays two videos with the detector that `reidd fetch` would have left.
watch_video() {
    if [[ ! -f a.mp4 ]]; then
        ffmpeg -nostdin -loglevel error -r 10 -i "$REIDD_PETS_FRAMES/%06d.jpg" -t 1 -pix_fmt yuv420p a.mp4
        cp a.mp4 b.mp4
        install -D "$REIDD_DATA/networks/yolox-nano.onnx" cache/reidd/yolox_nano.onnx
    fi
    rm -rf result
    XDG_CACHE_HOME=$work/cache "$1" replay a.mp4 b.mp4 --render --out result >/dev/null
    [[ -s result/b.identities.mp4 && $(wc -l <result/boxes.csv) -gt 20 ]] || fail "$1 found no one"
}

# install_and_try NAME CARGO_INSTALL_ARGUMENTS...
install_and_try() {
    local name=$1 reidd=$work/$1/bin/reidd
    shift
    cargo install --quiet --locked --debug "${unoptimised[@]}" \
        --target-dir "$target" --root "$work/$name" "$@"
    "$reidd" demo --duration 10s >demo.out
    grep -q 'http://127.0.0.1' demo.out || fail "reidd demo printed no address"
    printf 'state_dir: state\nlisten: 127.0.0.1:0\ncameras: [{ id: lobby }]\n' >"$name/reidd.yaml"
    start "$reidd" "$name/reidd.yaml"
    show_someone "$reidd" >/dev/null
    stop
    grep -q reidd.identity.created "$name"/state/events/*.jsonl || fail "no event was logged"
    watch_video "$reidd"
    echo "$name: demo, run and a video work"
}

check_crate() {
    (cd "$source" && cargo package --quiet --locked --no-verify --allow-dirty --target-dir "$work")
    local bytes package part patches=()
    for package in package/*.crate; do
        bytes=$(stat -c %s "$package")
        ((bytes < 10000000)) || fail "$package has $bytes bytes, which is not under 10 MB"
        echo "$package: $bytes bytes"
        tar -xf "$package"
    done
    # The unpacked parts stand in for the registry's. Only their entries in the lock file change.
    for part in "${parts[@]}"; do
        patches+=(--config "patch.crates-io.$part.path='$(realpath "$part"-*/)'")
    done
    (cd reidd-[0-9]*/ && cargo update --quiet "${patches[@]}" "${parts[@]}")
    install_and_try crate "${patches[@]}" --path reidd-[0-9]*/
}

check_git() {
    install_and_try git --git "file://$source" --rev "$(git -C "$source" rev-parse HEAD)" reidd
}

# The extra `video` must be enough, so ORT_DYLIB_PATH is unset.
check_wheel() (
    unset ORT_DYLIB_PATH
    python3 -m venv venv
    venv/bin/pip install --quiet "$("$source/packaging/wheel.sh" "$1" wheels)[video]"
    watch_video venv/bin/reidd
    XDG_CACHE_HOME=$work/cache venv/bin/python -c 'import reidd; assert reidd.replay("a.mp4")[0].identity'
    [[ -s venv/share/reidd/alerts.yaml && -s venv/share/reidd/grafana.json ]] || fail "the wheel lacks its examples"
    echo "wheel: a video works, from the command and from Python"
)

check_deb() {
    local root=$work/root old new identity
    local config=$root/etc/reidd/reidd.yaml reidd=$root/usr/bin/reidd
    export DPKG_DEB_COMPRESSOR_LEVEL=0
    old=$("$source/packaging/deb.sh" "$1" debs)
    new=$(DEB_REVISION=2 "$source/packaging/deb.sh" "$1" debs)
    mkdir -p "$root"/{etc,var/lib/dpkg}
    printf 'root:x:0:0::/root:/bin/sh\n' >"$root/etc/passwd"
    printf 'root:x:0:\n' >"$root/etc/group"
    # The root holds no other package, so the scripts use this host's tools, through DPKG_ROOT.
    scratch_dpkg() {
        dpkg --root="$root" --log=/dev/null --force-script-chrootless --force-depends "$@" \
            >dpkg.log 2>&1 || fail "dpkg $*: $(cat dpkg.log)"
    }

    scratch_dpkg --install "$old"
    for file in usr/lib/systemd/system/reidd.service usr/share/man/man1/reidd{,-run}.1.gz \
        usr/share/doc/reidd/{changelog.Debian.gz,docs/README.md,examples/{alerts.yaml,grafana.json}} \
        usr/share/{bash-completion/completions/reidd,zsh/vendor-completions/_reidd} \
        usr/share/{fish/vendor_completions.d/reidd.fish,doc/reidd/examples/reidd.{full,home}.yaml}; do
        [[ -s $root/$file ]] || fail "the package lacks /$file"
    done
    local user
    user=$(grep -oP '^reidd:x:\K\d+' "$root/etc/passwd") || fail "no user was made"
    [[ $(stat -c '%u %a' "$root/var/lib/reidd") == "$user 700" ]] || fail "the state is not private"
    [[ $(stat -c '%u %a' "$root/var/log/reidd") == "$user 750" ]] || fail "the log is not the group's"

    watch_video "$reidd"
    sed -i "s,/var/,$root/var/,; \$a listen: 127.0.0.1:0" "$config"
    cp "$config" edited.yaml
    start "$reidd" "$config"
    identity=$(show_someone "$reidd")
    stop

    scratch_dpkg --install "$new"
    cmp "$config" edited.yaml || fail "the upgrade changed the edited configuration"
    start "$reidd" "$config"
    curl -fsS "$url/v1/identities/$identity" >/dev/null || fail "the upgrade lost $identity"
    stop

    scratch_dpkg --remove reidd
    [[ ! -e $reidd ]] || fail "removal left the binary"
    [[ -s $config && -n $(ls "$root/var/lib/reidd") ]] || fail "removal took configuration or state"

    scratch_dpkg --purge reidd
    [[ -z $(find "$root" -name '*reidd*') ]] || fail "the purge left $(find "$root" -name '*reidd*')"
    echo "deb: install, upgrade, removal and purge work"
}

(($#)) || set -- crate git wheel deb
while (($#)); do
    built=$work/crate/bin/reidd
    [[ -x $built ]] || built=$target/debug/reidd
    case $1 in
    crate) check_crate ;;
    git) check_git ;;
    wheel) check_wheel "$built" ;;
    deb)
        check_deb "$(cd "$caller" && realpath "${2:-$built}")"
        break
        ;;
    *) fail "$1 is not one of crate, git, wheel and deb" ;;
    esac
    shift
done
