#!/usr/bin/env bash
# Every race point in the library has a freeze test, or a reason here why it has none.
set -euo pipefail

# These lie on a worker's way to sleep or retirement, which is not lock-free. Other tests hold them.
exempt=('idle flagged' 'idle looked' 'slot unlist' 'worker retire')
# Compacting a queue is not lock-free either: its consumers wait, though its producers do not.
exempt+=('queue compact')

marked=$(grep -RhoP 'RACE_POINT\("\K[^"]+' deque runtime executor | sort -u)
frozen=$(grep -oP '^FREEZE\(\w+, "\K[^"]+' tests/unit/freeze_race_test.c)
if ! diff <(echo "$marked") <(printf '%s\n' "$frozen" "${exempt[@]}" | sort -u); then
  echo "Points after < have no freeze test, and points after > are not in the library."
  exit 1
fi
