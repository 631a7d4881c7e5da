#!/usr/bin/env bash
# Builds the Debian package from a binary for this machine, and prints its path.
#
# usage: packaging/deb.sh [BINARY [OUT_DIR]]      (needs dpkg-dev)
#
# DEB_MAINTAINER and DEB_REVISION set those fields.
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")/.." && pwd)
binary=${1:-$source/target/release/reidd}
out=${2:-$source/target/debian}
if [[ ! -x $binary ]]; then
    echo "there is no binary at $binary: run cargo build --release, or name one" >&2
    exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/reidd
put() { install -D -m 644 "$source/$1" "$root/$2"; }

install -D -s "$binary" "$root/usr/bin/reidd"
put config/reidd.yaml etc/reidd/reidd.yaml
put config/reidd.full.yaml usr/share/doc/reidd/examples/reidd.full.yaml
put systemd/reidd.service lib/systemd/system/reidd.service
put systemd/reidd.sysusers usr/lib/sysusers.d/reidd.conf
put systemd/reidd.tmpfiles usr/lib/tmpfiles.d/reidd.conf
put LICENSE usr/share/doc/reidd/copyright
install -m 644 -t "$root/usr/share/doc/reidd" "$source"/docs/*.md

"$binary" man --out "$root/usr/share/man/man1"
gzip -9n "$root"/usr/share/man/man1/*.1
complete() { "$binary" completions "$1" | install -D -m 644 /dev/stdin "$root/usr/share/$2"; }
complete bash bash-completion/completions/reidd
complete zsh zsh/vendor-completions/_reidd
complete fish fish/vendor_completions.d/reidd.fish

install -D -t "$root/DEBIAN" "$source"/packaging/debian/{postinst,prerm,postrm}
echo /etc/reidd/reidd.yaml >"$root/DEBIAN/conffiles"
(cd "$root" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O "$root/usr/bin/reidd")
version=$("$binary" --version | cut -d ' ' -f 2)-${DEB_REVISION:-1}
architecture=$(dpkg --print-architecture)
cat >"$root/DEBIAN/control" <<CONTROL
Package: reidd
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-Local build <root@localhost>}
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, procps, systemd | systemd-sysusers, systemd | systemd-tmpfiles
Recommends: ca-certificates, tzdata
Section: video
Priority: optional
Description: links pedestrian crops across cameras into identity events
 reidd takes crops of people from camera feeds and tells other systems, as a
 durable stream of events, which sightings are the same person. It needs no
 GPU, no labels and no camera calibration.
CONTROL

mkdir -p "$out"
package=$out/reidd_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
