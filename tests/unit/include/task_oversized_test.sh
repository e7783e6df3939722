#!/usr/bin/env bash
# A task that does not fit in a frame, or that takes or gives an array, is refused by the compiler,
# in words that name the fault.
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

# compile_as LANGUAGE TASK: prints the diagnostics.
compile_as() {
  local standard=c11
  [[ $1 == c ]] || standard=c++17
  "$compiler" -std=$standard -Wall -Wextra -Wpedantic -Werror -Iinclude -fsyntax-only -x "$1" - 2>&1 <<END
#include <filch/filch.h>
typedef unsigned char identifier[16];
typedef int matrix[2][2];
typedef void *one_pointer[1];
typedef int function(int);
struct wrapped { identifier id; };
enum colour { RED };
$2
END
}

# check_refused LANGUAGE TASK MESSAGE
check_refused() {
  local diagnostics
  if diagnostics=$(compile_as "$1" "$2") ||
    ! grep -m 1 error <<<"$diagnostics" | grep -q "$3 must not be an array.*use a pointer"; then
    printf 'Expected an error about %s in %s, but got:\n%s\n' "$3" "$2" "$diagnostics" >&2
    exit 1
  fi
}

for language in c c++; do
  for type in identifier 'const identifier' 'volatile matrix' one_pointer function; do
    check_refused $language "FILCH_TASK_DECLARE(void, t, (int, n), ($type, x));" 'task argument x'
  done
  check_refused $language 'FILCH_TASK_DECLARE(identifier, t, (int, n));' 'the result of task t'
  compile_as $language '
    FILCH_TASK_DECLARE(function *, a, (identifier *, p), (function *, f), (struct wrapped, w));
    FILCH_TASK_DECLARE(void *, b, (const int, n), (const char *const, s), (const struct wrapped, w));
    FILCH_TASK_DECLARE(bool, c, (enum colour, e), (float, f), (char, c), (volatile int *, p));'
done
