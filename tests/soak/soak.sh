#!/usr/bin/env bash
# soak.sh MINUTES [BAZEL_OPTION...]: what `tools/test --soak` runs. It needs Bazel only to build.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=$(($1 * 60))
shift
export FILCH_TEST_SEED=${FILCH_TEST_SEED:-$((RANDOM + 1))}
echo "FILCH_TEST_SEED=$FILCH_TEST_SEED"

mapfile -t cases < <(grep '^[0-9]' tests/soak/full_counts.txt)
mapfile -t targets < <(printf '%s\n' "${cases[@]}" | awk '{ print "//tests/" $2 }' |
  sed 's|/\([^/]*\)$|:\1|' | sort -u)
bazel build "$@" "${targets[@]}" //tests/soak:ledger //tests/soak:ledger_with_delays
programs=$(bazel info "$@" bazel-bin)/tests

scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT

# run_case COUNT PROGRAM FILTER: fails also unless every test that it ran has taken that count.
run_case() {
  local log=$scratch/case passed
  : >"$scratch/receipts"
  # The scale only lengthens the time limits of tests that start programs.
  (cd "$programs/$2.runfiles/filch" && FILCH_TEST_COUNT=$1 FILCH_TEST_SCALE=20 \
    FILCH_TEST_RECEIPTS=$scratch/receipts TEST_TMPDIR=$scratch \
    timeout --foreground 1h "tests/$2" --filter "$3") >"$log" 2>&1 || { cat "$log" && return 1; }
  passed=$(grep -oP 'Passing: \K[0-9]+' "$log") || passed=0
  ((passed > 0 && $(grep -cx "$1" "$scratch/receipts") >= passed)) && return
  echo "Of $passed tests, not every one counted to $1."
  return 1
}

failures=0
# report NAME STATUS
report() {
  local verdict=ok
  (($2 == 0)) || verdict=FAILED failures=$((failures + 1))
  printf '%-6s %5d s  %s\n' "$verdict" "$SECONDS" "$1"
  SECONDS=0
}

"$programs/soak/ledger" --seconds "$seconds" &
ledger=$! SECONDS=0

for line in "${cases[@]}"; do
  read -r count program filter <<<"$line"
  run_case "$count" "$program" "$filter" && status=0 || status=$?
  report "$count times $filter" "$status"
done

"$programs/soak/ledger_with_delays" --seconds $((seconds / 10)) >"$scratch/delayed" 2>&1 &&
  status=0 || status=$?
((status == 0)) || cat "$scratch/delayed"
report "with delays: $(tail -n 1 "$scratch/delayed")" "$status"

wait "$ledger" && status=0 || status=$?
SECONDS=$seconds
report "the mixed stress test" "$status"
echo "FILCH_TEST_SEED=$FILCH_TEST_SEED: $failures failed"
((failures == 0))
