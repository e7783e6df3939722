// An external thread asks for its slot to be trimmed just as the last worker goes to sleep.
#include "runtime/pool/trim.h"
#include "tests/model/scenario.h"

static cue has_run;

static void announce(void *unused) {
  (void)unused;
  give_cue(&has_run);
}

static void a_request_meets_a_sleeper(void) {
  model_set_cpus(1);
  filch_pool *pool = resting_pool(1);
  EXPECT(filch_spawn(pool, announce, NULL) == FILCH_OK);
  await_cue(&has_run);
  filch_trim_later(pool);
  model_explore(false);
  let_time_pass();
  EXPECT(!LOAD(&pool->wants_trim, SEQ_CST));
  destroy_pool(pool);
}
MODEL_TEST(trim, a_request_meets_a_sleeper, BOUNDED(2, 1))
