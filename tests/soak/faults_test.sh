#!/usr/bin/env bash
# The stress test notices each kind of fault, and says what is needed to look into it.
set -euo pipefail
ulimit -c 0

# check_report FAULT PATIENCE PATTERN...
check_report() {
  local report pattern
  if report=$(FILCH_TEST_SEED=77 tests/soak/ledger --fault "$1" --patience "$2" 2>&1); then
    echo "The fault '$1' went unnoticed."
    exit 1
  fi
  for pattern in "${@:3}" 'FILCH_TEST_SEED=77' '^pool "worker"' '^  worker 1, thread [0-9]*: a'; do
    grep -q "$pattern" <<<"$report" || { printf 'No "%s" in:\n%s\n' "$pattern" "$report" && exit 1; }
  done
}

check_report repeat 60 'accepted, run 2, dropped 0' '^Failed with 1 workers'
check_report lose 1 'accepted, run 0, dropped 0' '^Hung with 1 workers'
check_report leak 60 '^the heap stays at'
