#!/usr/bin/env bash
# Builds the Debian package from a binary for amd64 or arm64, and prints its path.
#
# usage: packaging/deb.sh [BINARY [OUT_DIR]]      (needs dpkg-dev)
#
# A binary for the other of the two is run by qemu-user, and needs that processor's cross binutils.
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

case $(readelf --file-header "$binary") in
*AArch64*) architecture=arm64 processor=aarch64 ;;
*X86-64*) architecture=amd64 processor=x86_64 ;;
*)
    echo "$binary is for neither amd64 nor arm64" >&2
    exit 1
    ;;
esac
reidd=("$binary")
if [[ $architecture != "$(dpkg --print-architecture)" ]]; then
    reidd=("qemu-$processor" -L "/usr/$processor-linux-gnu" "$binary")
fi
version=$("${reidd[@]}" --version | cut -d ' ' -f 2)-${DEB_REVISION:-1}
maintainer=${DEB_MAINTAINER:-Local build <root@localhost>}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/reidd
put() { install -D -m 644 "$source/$1" "$root/$2"; }

install -D -s --strip-program="$processor-linux-gnu-strip" "$binary" "$root/usr/bin/reidd"
put config/reidd.yaml etc/reidd/reidd.yaml
put config/reidd.full.yaml usr/share/doc/reidd/examples/reidd.full.yaml
put config/reidd.home.yaml usr/share/doc/reidd/examples/reidd.home.yaml
put systemd/reidd.service usr/lib/systemd/system/reidd.service
put systemd/reidd.sysusers usr/lib/sysusers.d/reidd.conf
put systemd/reidd.tmpfiles usr/lib/tmpfiles.d/reidd.conf
put LICENSE usr/share/doc/reidd/copyright
put examples/alerts.yaml usr/share/doc/reidd/examples/alerts.yaml
put examples/grafana.json usr/share/doc/reidd/examples/grafana.json
put CHANGELOG.md usr/share/doc/reidd/CHANGELOG.md
cp -r --no-preserve=mode "$source/docs" "$root/usr/share/doc/reidd/docs"

gzip -9n >"$root/usr/share/doc/reidd/changelog.Debian.gz" <<CHANGELOG
reidd ($version) unstable; urgency=medium

  * Package reidd ${version%-*}. CHANGELOG.md, in this folder, says how to upgrade.

 -- $maintainer  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y "$binary")}")
CHANGELOG

"${reidd[@]}" man --out "$root/usr/share/man/man1"
gzip -9n "$root"/usr/share/man/man1/*.1
complete() { "${reidd[@]}" completions "$1" | install -D -m 644 /dev/stdin "$root/usr/share/$2"; }
complete bash bash-completion/completions/reidd
complete zsh zsh/vendor-completions/_reidd
complete fish fish/vendor_completions.d/reidd.fish

install -D -t "$root/DEBIAN" "$source"/packaging/debian/{postinst,prerm,postrm}
echo /etc/reidd/reidd.yaml >"$root/DEBIAN/conffiles"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

touch "$work/debian/control"
libraries=$(cd "$work" && DEB_HOST_ARCH=$architecture \
    dpkg-shlibdeps -O -l"/usr/$processor-linux-gnu/lib" "$root/usr/bin/reidd")
# Libraries for another processor come in packages that are named otherwise on that processor.
libraries=${libraries//-$architecture-cross/}
libraries=${libraries//:$architecture/}
cat >"$root/DEBIAN/control" <<CONTROL
Package: reidd
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, procps, systemd | systemd-sysusers, systemd | systemd-tmpfiles
Recommends: ca-certificates, tzdata
Suggests: ffmpeg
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
