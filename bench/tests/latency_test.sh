#!/usr/bin/env bash
# Tests the latency command. Times are checked only from below, so a slow machine cannot fail it.
# shellcheck disable=SC2016 # jq variables, and a name that must not be expanded
set -euo pipefail
trap 'echo "line $LINENO: $BASH_COMMAND"; cat out err' ERR

programs=$PWD/bench/latency
cd "$TEST_TMPDIR"

latency() { "$programs/latency" --runner="$programs/runner" "$@" >out 2>err; }
json_says() { jq --exit-status "$@" out >/dev/null; }
pool_says() { json_says ".loads[0].pools[$1] | $2"; }

# refuses MESSAGE ARGUMENT...
refuses() {
  local status=0
  latency "${@:2}" || status=$?
  ((status == 2)) && grep -qF -- "$1" err
}

refuses "unknown option" --fast
refuses "with a unit" --burst 1 --cpu 5
refuses "not 'nan'" --rate nan
refuses "needs --rate or --burst" --cpu 1ms
refuses "--blocking needs --block" --rate 10 --blocking 5
refuses "no load is called 'fob'" fob
refuses "colour" --pool colour=red
refuses "two different pools" --pool a:core=1 --pool a:core=2

# On one thread the n-th task waits for the n - 1 before it.
latency --json --burst 4 --block " 20 MS" --cap 1min --pool "Core = 1"
pool_says 1 '.peak_threads == 1 and .completed == 4'
pool_says 1 '.blocking | .queue_wait_ms.max >= 60 and (.end_to_end_ms
  | .p50 >= 40 and .p50 <= .max - 39.9 and .p99 == .max and .max >= 80)'

# The generator runs tasks itself. Its delay is reported, and counts as waiting.
latency --json --burst 6 --block 100ms --cap 1min --pool "core=1, queue=0, policy=caller-runs"
pool_says 1 '.generator.late > 0 and .blocking.queue_wait_ms.max >= .generator.worst_lag_ms'

# No task can end before the cut-off, and every one is accounted for.
latency --json --burst 5 --block 1min --cap 50ms --pool "core=1, queue=1, policy=discard"
json_says 'all(.loads[0].pools[]; .completed == 0 and .rejected + .unfinished == 5)'

# A name stays text in JSON, and never reaches gnuplot unescaped.
name='"`touch ran`" \ é %s'
printf '#!/bin/sh\ncat >>script\n' >gnuplot
chmod +x gnuplot
PATH=$PWD:$PATH latency --json --plot --burst 2 --pool "$name: core=1"
json_says --arg name "$name" '.loads[0].pools[1].name == $name'
grep -qF '"\042\140\164\157' script
[[ $(<script) != *touch* ]]

latency --rate 1000/s --duration 20ms
tail -n 1 out | grep -q 'did best: .* at a cost of'
