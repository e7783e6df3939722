#!/usr/bin/env bash
# Runs the library's timed waits as a 32-bit x86 program, with a time_t of 32 bits and of 64.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
require_packages gcc-i686-linux-gnu libc6-dev-i386-cross

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for bits in 32 64; do
  i686-linux-gnu-gcc -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=$bits -static \
    -pthread -Wall -Wextra -Werror -I. -Iinclude -o "$scratch/waits" runtime/os/futex.c \
    tests/host/{time64,scenario}.c tests/support/{check,random}.c
  for scenario in both_calls only_the_old_call only_the_new_call; do
    timeout 60 "$scratch/waits" $scenario
  done
done
