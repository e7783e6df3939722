#!/usr/bin/env bash
# A task that does not fit in a frame is refused by the compiler, in words that name it.
set -euo pipefail

compiler=$1

# compile BYTES TASK: prints the diagnostics for TASK, where `struct block` has that many bytes.
compile() {
  "$compiler" -std=c11 -Iinclude -fsyntax-only -x c - 2>&1 <<END
#include <filch/filch.h>
struct block { char bytes[$1]; };
$2
END
}

# check TASK MESSAGE
check() {
  local diagnostics
  compile FILCH_FRAME_BYTES "$1"
  if diagnostics=$(compile "FILCH_FRAME_BYTES + 1" "$1") ||
    ! grep -q "error.*$2 must fit in a frame.*use a pointer" <<<"$diagnostics"; then
    printf 'Expected an error about %s, but got:\n%s\n' "$2" "$diagnostics" >&2
    exit 1
  fi
}

check 'FILCH_TASK(int, first, (struct block, b)) { return b.bytes[0]; }' \
  'the arguments of task first'
check 'FILCH_TASK(struct block, make, (char, c)) { return (struct block){{c}}; }' \
  'the result of task make'
check 'FILCH_TASK_DECLARE(void, later, (struct block, b));' 'the arguments of task later'
