#!/usr/bin/env bash
# A stand-in runner for fib(10), which behaves as the name of the link to it says.
behaviour=${0##*/}
threads=$3

reply() { echo "{\"answer\":$1,\"time_ms\":$2}"; }

others_are_stopped() {
  local pid
  while read -r pid; do
    ((pid == $$)) || grep -q '^State:.T' "/proc/$pid/status" || return 1
  done <"$TEST_TMPDIR/pids"
}

# run_once TURN IS_LAST_RUN. Turn 0 is the warm-up.
run_once() {
  case $behaviour in
    takes-*) reply 55 $((${behaviour#takes-} / threads)) ;;
    slows-down) reply 55 $(($2 ? $1 * $1 : 1000)) ;;
    wrong-later) reply $(($1 < 2 ? 55 : 56)) 1 ;;
    wrong-in-warm-up) reply $(($1 > 0 ? 55 : 56)) 1 ;;
    wants-to-be-alone) if others_are_stopped; then reply 55 1; else reply 0 1; fi ;;
    counts-neighbours) reply 55 "$(awk '/^Threads:/ { print $2 }' "/proc/$PPID/status")" ;;
    babbles) echo "hello" ;;
    hangs) read -r ;;
    dies) exit 1 ;;
  esac
}

[[ $behaviour != absent ]] || exec echo '{"absent":true}'
echo $$ >>"$TEST_TMPDIR/pids"
echo '{"warm_up_ms":0}'
for ((turn = 0; ; turn++)); do
  read -r runs || exit
  for ((run = 1; run <= runs; run++)); do run_once $turn $((run == runs)); done
done
