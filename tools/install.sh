#!/usr/bin/env bash
# The program behind `bazel run //:install`. The installer rule fills in the four values below.
set -euo pipefail

headers=(@HEADERS@)
shared_library=@SHARED_LIBRARY@
static_library=@STATIC_LIBRARY@
version=@VERSION@

usage="Usage: [DESTDIR=STAGE] bazel run //:install -- PREFIX

Installs filch's headers in PREFIX/include, and its libraries and pkgconfig/filch.pc in PREFIX/lib.
With DESTDIR, the files are written under STAGE but still describe PREFIX."

refuse() {
  printf 'install: %s\n\n%s\n' "$1" "$usage" >&2
  exit 2
}

# Bazel runs this from its own directory, so paths are resolved against the user's.
absolute() {
  (cd "${BUILD_WORKING_DIRECTORY:-.}" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

pkg_config_file() {
  # The loader may not search the prefix, or may have a stale cache of it.
  local rpath=" -Wl,-rpath,\${libdir}"
  [[ $prefix != /usr ]] || rpath=
  cat <<EOF
prefix=${prefix// /\\ }
includedir=\${prefix}/include
libdir=\${prefix}/lib

Name: filch
Description: Work-stealing runtime for C
Version: $version
Cflags: -I\${includedir} -pthread
Libs: -L\${libdir}$rpath -lfilch -pthread
Libs.private: -lurcu-bp -lurcu-common
EOF
}

case ${1:-} in
  -h | --help) echo "$usage" && exit ;;
  '') refuse "no prefix given" ;;
  -*) refuse "unknown option '$1'" ;;
  '~'*) refuse "the shell did not expand the ~ in '$1'; write \$HOME instead" ;;
esac
(($# == 1)) || refuse "expected one prefix but got $#; quote a prefix that has spaces"

prefix=$(absolute "$1")
if [[ $prefix =~ [,:\#\$\"\'\\[:cntrl:]] ]]; then
  refuse "'$prefix' contains '${BASH_REMATCH[0]}', which pkg-config or the linker would misread"
fi
root=${DESTDIR:+$(absolute "$DESTDIR")}$prefix

umask 022
if ! mkdir -p "$root/include" "$root/lib/pkgconfig" || [[ ! -w $root/lib ]]; then
  echo "install: cannot write to '$root'; choose another prefix, or stage with DESTDIR" >&2
  exit 1
fi
for header in "${headers[@]}"; do
  install -D -m 644 "$header" "$root/include/${header#*include/}"
done
soname=${shared_library##*/}
install -m 644 "$static_library" "$root/lib/libfilch.a"
install -m 755 "$shared_library" "$root/lib/libfilch.so.$version"
ln -sfn "libfilch.so.$version" "$root/lib/$soname"
ln -sfn "$soname" "$root/lib/libfilch.so"
pkg_config_file >"$root/lib/pkgconfig/filch.pc"

echo "Installed filch $version in $root. To build against it:"
printf '  export PKG_CONFIG_PATH=%q\n' "$prefix/lib/pkgconfig"
if [[ $prefix == *' '* ]]; then
  # Only a second round of parsing honours the escapes that pkg-config puts before spaces.
  echo "  eval \"cc app.c \$(pkg-config --cflags --libs filch)\""
else
  echo "  cc app.c \$(pkg-config --cflags --libs filch)"
fi
