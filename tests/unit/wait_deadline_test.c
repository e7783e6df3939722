// A wait ends on time however often it is woken for nothing.
#include <criterion/criterion.h>

#include "runtime/pool/wait.h"
#include "tests/support/check.h"

static bool open_gate_and_refuse(void *gate) {
  static int64_t began;
  if (!began) began = now_ns();
  CHECK(now_ns() - began < HANG_TIME);
  filch_gate_open(gate);
  return false;
}

Test(wait, times_out_at_a_gate_that_opens_before_every_sleep) {
  struct filch_gate gate = {0};
  struct filch_wait wait = {
      .is_ready = open_gate_and_refuse, .arg = &gate, .gate = &gate, .timeout_ns = MILLISECOND};
  cr_assert_eq(filch_wait(&wait), FILCH_TIMED_OUT);
}
