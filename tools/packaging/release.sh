#!/usr/bin/env bash
# Usage: release.sh LAYOUT MANIFEST tarball|deb FOLDER
# Writes a release package into FOLDER. The same files give the same bytes.
set -euo pipefail

FILCH_MANIFEST=$2
# shellcheck source=tools/packaging/layout.sh
source "$1"

folder=$(realpath "$4")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
export LC_ALL=C SOURCE_DATE_EPOCH=946684800

make_tarball() {
  local name
  name=filch-$version-linux-$(uname -m)
  # Relative to filch.pc, so that it works wherever it is unpacked.
  lay_out "$stage/$name" "\${pcfiledir}/../.."
  tar --create --gzip --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 \
    --numeric-owner --file="$folder/$name.tar.gz" --directory="$stage" "$name"
}

describe_deb() {
  cat <<END
Package: filch
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: filch
Installed-Size: $(du --summarize --apparent-size --block-size=1K "$1" | cut -f1)
Depends: $2
Recommends: liburcu-dev
Suggests: gnuplot-nox
Section: libdevel
Priority: optional
Description: work-stealing runtime for C
 Fork/join, parallel loops, executors, futures and timers on one lock-free engine.
 This package holds the libraries, the headers and the program filch-bench.
END
}

make_deb() {
  local root=$stage/debian/filch depends
  lay_out "$root/usr" /usr
  cd "$stage"
  # dpkg-shlibdeps works only in a source package, and an empty one will do.
  mkdir "$root/DEBIAN"
  touch debian/control
  depends=$(dpkg-shlibdeps -O "$root/usr/lib/libfilch.so.$version" "$root"/usr/libexec/filch/* \
    --warnings=0)
  describe_deb "$root/usr" "${depends#*=}" >"$root/DEBIAN/control"
  echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
  echo "libfilch $(readlink "$root/usr/lib/libfilch.so" | cut -d. -f3) filch (>= $version)" \
    >"$root/DEBIAN/shlibs"
  (cd "$root" && find usr -type f -exec md5sum {} + | sort -k2 >DEBIAN/md5sums)
  dpkg-deb --root-owner-group --build "$root" "$folder" >/dev/null
}

"make_$3"
