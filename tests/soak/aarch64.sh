#!/usr/bin/env bash
# Builds the library and the mixed stress test for aarch64, and runs that under qemu-user.
# The emulator keeps the host's memory ordering, so this checks the build and the logic alone.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
require_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unpack_packages arm64 "$scratch" liburcu-dev liburcu8
urcu=$scratch/usr/lib/aarch64-linux-gnu

options=(-std=c11 -D_GNU_SOURCE -O2 -pthread -Wall -Wextra -Wpedantic -Werror -I"$PWD"
  -I"$PWD/include" -isystem "$scratch/usr/include" -isystem "$scratch/usr/include/aarch64-linux-gnu")

# compile NAME OPTION... reads the sources' names from stdin.
compile() {
  local source
  while read -r source; do
    printf '%s\0' "$source" -o "$scratch/$1-${source//\//-}.o"
  done | xargs -0 -n 3 -P "$(nproc)" aarch64-linux-gnu-gcc "${options[@]}" "${@:2}" -c
}

find deque runtime executor -name '*.c' | compile library -Wconversion
printf '%s\n' tests/soak/*.c tests/support/{check,heap,latch,pools,race,random,threads}.c | compile test
aarch64-linux-gnu-gcc -pthread "$scratch"/*.o -L"$urcu" -Wl,-rpath-link,"$urcu" -lurcu-bp -lm \
  -o "$scratch/ledger"
qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$urcu" "$scratch/ledger" --seconds 20
