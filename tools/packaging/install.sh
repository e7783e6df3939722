#!/usr/bin/env bash
# The program behind `bazel run //:install`. The installer rule fills in the two paths below.
set -euo pipefail

FILCH_MANIFEST=@MANIFEST@
# shellcheck source=tools/packaging/layout.sh
source @LAYOUT@

usage="Usage: [DESTDIR=STAGE] bazel run //:install -- PREFIX

Installs filch under PREFIX: headers, libraries, files for pkg-config and CMake, and filch-bench.
//:install_library leaves out filch-bench.
With DESTDIR, the files are written under STAGE but still describe PREFIX."

refuse() {
  printf 'install: %s\n\n%s\n' "$1" "$usage" >&2
  exit 2
}

# Bazel runs this from its own directory, so paths are resolved against the user's.
absolute() {
  (cd "${BUILD_WORKING_DIRECTORY:-.}" && realpath --canonicalize-missing --no-symlinks -- "$1")
}

# Checks every folder first, so that an installation is not left half done.
require_writable() {
  local destination folder
  while read -r destination _; do
    folder=$1/${destination%/*}
    while [[ ! -e $folder && ! -L $folder ]]; do folder=$(dirname "$folder"); done
    if [[ ! -d $folder || ! -w $folder ]]; then
      echo "install: cannot write to '$folder'; choose another prefix, or stage with DESTDIR" >&2
      exit 1
    fi
  done <<<"$manifest"
}

case ${1:-} in
  -h | --help) echo "$usage" && exit ;;
  '') refuse "no prefix given" ;;
  -*) refuse "unknown option '$1'" ;;
  '~'*) refuse "the shell did not expand the ~ in '$1'; write \$HOME instead" ;;
esac
(($# == 1)) || refuse "expected one prefix but got $#; quote a prefix that has spaces"

prefix=$(absolute "$1")
if [[ $prefix =~ [,:\;\#\$\"\'\\[:cntrl:]] ]]; then
  refuse "'$prefix' contains '${BASH_REMATCH[0]}', which build tools would misread"
fi
root=${DESTDIR:+$(absolute "$DESTDIR")}$prefix

require_writable "$root"
lay_out "$root" "$prefix"

echo "Installed filch $version in $root. To build against it:"
printf '  export PKG_CONFIG_PATH=%q\n' "$prefix/lib/pkgconfig"
if [[ $prefix =~ ^[-+./=@_[:alnum:]]*$ && $prefix != *[![:ascii:]]* ]]; then
  echo "  cc app.c \$(pkg-config --cflags --libs filch)"
else
  # Only a second round of parsing honours the escapes that pkg-config puts in such a path.
  echo "  eval \"cc app.c \$(pkg-config --cflags --libs filch)\""
fi
