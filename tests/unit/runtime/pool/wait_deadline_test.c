// A wait ends on time however often it is woken for nothing.
#include <criterion/criterion.h>

#include "runtime/pool/wait.h"
#include "tests/support/check.h"

static bool open_eventcount_and_refuse(void *eventcount) {
  static int64_t began;
  if (!began) began = now_ns();
  CHECK(now_ns() - began < HANG_TIME);
  filch_eventcount_notify(eventcount);
  return false;
}

Test(wait, times_out_at_an_eventcount_that_opens_before_every_sleep) {
  struct filch_eventcount eventcount = {0};
  struct filch_wait wait = {.is_ready = open_eventcount_and_refuse,
                            .arg = &eventcount,
                            .eventcount = &eventcount,
                            .timeout_ns = MILLISECOND};
  cr_assert_eq(filch_wait(&wait), FILCH_TIMED_OUT);
}
