#!/usr/bin/env bash
# Tests the driver against stand-in runners, and every workload through the real ones.
set -euo pipefail

out=$TEST_TMPDIR/stdout
err=$TEST_TMPDIR/stderr

# exits STATUS ARGUMENT...
exits() {
  local status=0
  : >"$TEST_TMPDIR/pids"
  bench/driver/driver "${@:2}" >"$out" 2>"$err" || status=$?
  ((status == $1))
}

# fake ROLE BEHAVIOUR [NAME]: prints the option that adds a stand-in runner.
fake() {
  ln -sf "$PWD/bench/tests/fake_runner.sh" "$TEST_TMPDIR/$2"
  echo "--runner=$1:${3:-$2}:$TEST_TMPDIR/$2"
}

fib_exits() { exits "$1" fib --size 10 --samples 5 --cap 60 --threads 1 "${@:2}"; }
json_says() { jq --exit-status "$@" "$out" >/dev/null; }
result_says() { json_says ".workloads[0].results[$1] | $2"; }

# refuses MESSAGE ARGUMENT...
refuses() {
  exits 2 "$(fake filch takes-1)" "${@:2}"
  grep -qF -- "$1" "$err"
  [[ ! -s $out ]]
}

test_help_lists_options_and_workloads() {
  exits 0 --help
  grep -q -- --peers "$out"
  grep -q tree-tiny "$out"
}

test_bad_input_is_named() {
  refuses "--fast: unknown option" --fast
  refuses "--threads: missing argument" --threads
  refuses "--threads takes a whole number from 1 to 1024, not '0'" --threads 2,0
  refuses "not 'two'" --threads two
  refuses "--threads needs at least one" --threads ,
  refuses "at most 16 counts" --threads "$(seq -s , 17)"
  refuses "not '4M'" tree --size 4M
  refuses "not '99999999999999999999'" fib --size 99999999999999999999
  refuses "--size for queens is at most 16" fib queens --size 17
  refuses "--samples takes" --samples -1
  refuses "--cap takes" --cap nan
  refuses "no workload or suite is called 'fob'" fib,fob
  refuses "name is empty" ""
  refuses "ROLE:NAME:PATH" --runner rival:name:path
}

test_lists_may_have_spaces_capitals_and_repeats() {
  exits 0 --json --size " 10 " --threads "2, 1 2" "FIB, Fib-Join" fib "$(fake filch takes-2)"
  json_says '[.workloads[] | .name, .results[].threads] == ["fib", 2, 1, "fib-join", 2, 1]'
}

test_only_the_last_run_of_a_turn_is_a_sample() {
  fib_exits 0 --json "$(fake filch slows-down)"
  result_says 0 '.metrics.time_ms | .samples == [1, 4, 9, 16, 25] and .median == 9'
  result_says 0 '.metrics.time_ms.spread - (16 - 4) / 2 / 9 | fabs < 0.001'
}

test_ratios_use_the_matching_baseline_and_the_best_peer() {
  local runners=("$(fake serial takes-20)" "$(fake filch takes-10)" "$(fake serial takes-40)"
    "$(fake filch takes-8)" "$(fake peer takes-90)" "$(fake peer takes-30)" "$(fake peer absent)")
  fib_exits 0 --threads 2 --json "${runners[@]}"
  json_says '[.workloads[0].results[] | select(.role == "filch") | .metrics.time_ms
    | [.vs_serial, .vs_best_peer, .best_peer]]
    == [[2, 3, "takes-30"], [4, 3, "takes-30"], [5, 3.75, "takes-30"], [10, 3.75, "takes-30"]]'
  fib_exits 0 --threads 2 "${runners[@]}"
  tr -s ' ' <"$out" |
    grep -qxF 'fib(10) time_ms 2 takes-8 40.0 ± 0% 4.00 ± 0% 45.0 ± 0% 15.0 ± 0% 10.00x 3.75x'
}

test_the_ratio_to_each_peer_is_given() {
  local runners=("$(fake filch takes-10)" "$(fake peer takes-90)" "$(fake peer absent)"
    "$(fake peer takes-30)")
  fib_exits 0 --json "${runners[@]}"
  result_says 0 '.metrics.time_ms.vs_peers == {"takes-90": 9, "takes-30": 3}'
  fib_exits 0 "${runners[@]}"
  tr -s ' ' <"$out" | grep -qxF 'workload metric threads build vs takes-90 vs takes-30'
  tr -s ' ' <"$out" | grep -qxF 'fib(10) time_ms 1 takes-10 9.00x 3.00x'
}

test_without_names_only_the_short_suites_run() {
  exits 0 --json --size 5 "$(fake filch absent)"
  json_says '[.workloads[].suite] | unique == ["forkjoin", "memory"]'
}

test_a_workload_may_fix_its_threads() {
  exits 0 --json --samples 1 --cap 60 --threads 2,3 --size 55 execute-4x4 "$(fake filch takes-8)"
  json_says '.workloads[0].results | map(.threads, .metrics.time_ms.median) == [4, 2]'
}

test_time_per_item_follows_from_the_size() {
  exits 0 --json --samples 1 --cap 60 --size 55 chain "$(fake filch takes-11)"
  result_says 0 '.metrics.ns_per_item.median == 200000'
}

test_any_wrong_answer_fails_the_run() {
  fib_exits 1 --json "$(fake filch wrong-later)" "$(fake peer wrong-in-warm-up)"
  grep -q 'filch wrong-later.*answered 56, not 55' "$err"
  json_says '.workloads[0].results | map(.state, .metrics.time_ms.median)
    == ["wrong", null, "wrong", null]'
}

test_a_broken_runner_fails_the_run_but_spares_the_others() {
  local broken
  for broken in "$(fake peer dies)" "$(fake peer babbles)" "--runner=peer:lost:$TEST_TMPDIR/lost"; do
    fib_exits 1 --json "$(fake filch takes-1)" "$broken"
    json_says '.workloads[0].results | map(.state) == ["ok", "failed"]'
  done
}

test_a_capped_run_is_reported_and_has_no_figure() {
  fib_exits 0 --cap 0.05 --json "$(fake filch hangs)"
  result_says 0 '.state == "capped" and .metrics == {}'
  fib_exits 0 --cap 0.05 "$(fake filch hangs)"
  grep -q 'capped at 0.05 s' "$out"
  [[ ! -e /proc/$(<"$TEST_TMPDIR/pids") ]]
}

test_runners_are_stopped_between_their_turns() {
  fib_exits 0 "$(fake filch takes-1)" "$(fake peer wants-to-be-alone)" "$(fake peer takes-2)"
}

test_names_stay_text_in_json() {
  local name='a "b" \ é %s'
  fib_exits 0 --json "$(fake filch takes-1 "$name")"
  # shellcheck disable=SC2016 # a jq variable
  json_says --arg name "$name" '.workloads[0].results[0].name == $name'
}

test_every_workload_gets_its_answer() {
  local real=(--json --samples 1 --cap 60 "--runner=serial:c:bench/runner/serial"
    "--runner=filch:static:bench/runner/static")
  exits 0 "${real[@]}" --threads 1,3 --size 5 fib fib-join tree tree-tiny queens uts
  json_says '[.workloads[].results[].state] | length == 18 and all(. == "ok")'
  exits 0 "${real[@]}" --threads 3 --size 20001 sort
  exits 0 "${real[@]}" --threads 3 --size 131 matmul
  exits 0 "${real[@]}" --threads 2 --size 8 memory --runner=filch:shared:bench/runner/shared
  json_says '[.workloads[].results[].metrics | .bytes_per_fork // .kib_per_worker | .median
    | numbers] | length == 4'
}

test_executor_and_future_workloads_get_their_answers() {
  exits 0 --json --samples 1 --cap 60 --size 301 --runner=filch:static:bench/runner/static \
    executor futures
  json_says '[.workloads[].results[].state] | length == 18 and all(. == "ok")'
  json_says '[.workloads[].results[].metrics | .p50_us // .bytes_each | .median | numbers]
    | length == 8'
}

test_neighbours_workloads_get_their_answers_and_figures() {
  exits 0 --json --samples 1 --cap 60 --threads 2 --size 21 neighbours \
    --runner=filch:static:bench/runner/static
  json_says '[.workloads[].results[].state] | length == 7 and all(. == "ok")'
  json_says '[.workloads[].results[].metrics | .core_percent // .mean_us | .median | numbers]
    | length == 7'
}

test_only_busy_workloads_have_a_thread_on_every_cpu() {
  exits 0 --json --cap 60 --size 55 round-trip-busy round-trip-pinned \
    "$(fake filch counts-neighbours)"
  # shellcheck disable=SC2016 # a jq variable
  json_says --argjson cpus "$(nproc)" '[.workloads[].results[].metrics.time_ms.median]
    | .[0] - .[1] == $cpus'
}

failures=0
for name in $(compgen -A function test_); do
  # In the background, because a condition would switch `set -e` off inside the test.
  (set -E && trap 'echo "line $LINENO: $BASH_COMMAND"' ERR && "$name") &
  if wait $!; then
    echo "ok $name"
  else
    echo "FAILED $name" && cat "$out" "$err"
    failures=$((failures + 1))
  fi
done
((failures == 0))
