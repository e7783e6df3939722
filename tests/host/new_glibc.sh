#!/usr/bin/env bash
# Runs the host tests on Debian 13's glibc, unpacked into a folder. Arguments go to Bazel.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
require_packages bazel-bootstrap g++ "${LIBRARY_PACKAGES[@]}"

# shellcheck disable=SC2016 # apt expands these
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
[[ $mirror ]] || { echo "apt knows no Debian source. Run apt-get update first." >&2 && exit 1; }

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" \
  >"$scratch/sources.list"
printf 'Dir::Etc::SourceList "%s";\nDir::Etc::SourceParts "-";\n' "$scratch/sources.list" \
  >"$scratch/apt.conf"
APT_CONFIG=$scratch/apt.conf unpack_packages "$(dpkg --print-architecture)" "$scratch" libc6
libraries=$scratch/usr/lib/$(gcc -print-multiarch)
loader=$(echo "$libraries"/ld-linux*.so.?)
"$loader" --version | sed -n 1p

# The programs are linked as usual, and so may run themselves again. Unlike a RUNPATH, an RPATH also
# serves the libraries that they load.
options=("--linkopt=-Wl,--dynamic-linker=$loader,--disable-new-dtags,-rpath=$libraries" "$@")
bazel build "${options[@]}" //tests/host:signals_shared
grep -qF "=> $libraries/libc.so.6" <(LD_TRACE_LOADED_OBJECTS=1 bazel-bin/tests/host/signals_shared)

# Valgrind needs the loader's debugging symbols.
bazel test "${options[@]}" --keep_going -- //tests/host/... -//tests/host/limits:valgrind_test
