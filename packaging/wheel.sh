#!/usr/bin/env bash
# Builds one wheel that holds the `reidd` command and the Python package, and prints its path.
#
# usage: packaging/wheel.sh [x86_64 | aarch64 | BINARY] [OUT_DIR]      (needs python3-venv and binutils)
#
# Given a processor, by default this machine's, it compiles with Zig as the linker, for glibc 2.17.
# Rust's standard library for that processor must be installed. Given a binary, it packs that one, and
# the wheel's tag names the glibc that the binary needs.
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$source/target}
binary=${1:-$(uname -m)}
out=${2:-$target/wheels}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install --quiet wheel

if [[ $binary == x86_64 || $binary == aarch64 ]]; then
    triple=$binary-unknown-linux-gnu
    pip install --quiet cargo-zigbuild ziglang
    (cd "$source" && cargo zigbuild --release --locked --target "$triple.2.17")
    binary=$target/$triple/release/reidd
fi
case $(readelf --file-header "$binary") in
*AArch64*) processor=aarch64 ;;
*X86-64*) processor=x86_64 ;;
*)
    echo "$binary is for neither x86_64 nor aarch64" >&2
    exit 1
    ;;
esac
glibc=$(readelf --version-info "$binary" | grep -oP 'GLIBC_2\.\K\d+' | sort -n | tail -1)

# The Python package is built from a copy, so that the checkout stays clean.
mkdir "$work/python"
cp -r "$source"/clients/python/{pyproject.toml,src} "$source/LICENSE" "$work/python"
pip wheel --quiet --no-deps --wheel-dir "$work" "$work/python"
wheel unpack --dest "$work/unpacked" "$work"/reidd-*.whl >/dev/null
root=$(echo "$work"/unpacked/reidd-*)
name=$(basename "$root")
install -D "$binary" "$root/$name.data/scripts/reidd"
install -D -m 644 -t "$root/$name.data/data/share/reidd" \
    "$source"/examples/{alerts.yaml,grafana.json} "$source"/config/reidd.{minimal,home,full}.yaml
tag=py3-none-manylinux_2_${glibc}_$processor
sed -i "s/^Root-Is-Purelib: .*/Root-Is-Purelib: false/; s/^Tag: .*/Tag: $tag/" "$root/$name.dist-info/WHEEL"
mkdir -p "$out"
wheel pack --dest-dir "$out" "$root" >/dev/null
echo "$out/$name-$tag.whl"
