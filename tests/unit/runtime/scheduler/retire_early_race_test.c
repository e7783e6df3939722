// Workers that are stuck with a low priority leave when idle, and no work is stranded by that.
#include <criterion/criterion.h>
#include <filch/filch.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/threads.h"

static filch_pool *pool;

static void give_up_privilege(void) {
  const uid_t nobody = 65534;
  CHECK(setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0}) == 0);
  if (geteuid() == 0) CHECK(seteuid(nobody) == 0 && prctl(PR_SET_DUMPABLE, 1UL) == 0);
  if (getpriority(PRIO_PROCESS, 0) == 19) cr_skip_test("no thread can sink below this one");
}

static void create_from_the_background(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1) == 0);
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 1;
  config.name = "low";
  CHECK(filch_pool_create(&config, &pool) == FILCH_OK);
}

static void clean_up(void) {
  CHECK(filch_pool_destroy(pool) == FILCH_OK);
  CHECK(seteuid(getuid()) == 0);
}

static struct latch both = {2}, may_idle = {1};

static void create_and_occupy(void *unused, unsigned index) {
  create_from_the_background(unused, index);
  CHECK(filch_spawn(pool, latch_wait, &may_idle) == FILCH_OK);
}

static void let_it_leave_and_meet(void *hold) {
  race_release(hold);
  latch_meet(&both);
}

Test(early_leave, a_fork_made_as_the_worker_leaves_is_taken) {
  give_up_privilege();
  team_join(team_start(1, create_and_occupy, NULL));
  filch_join(pool, do_nothing, NULL, do_nothing, NULL);  // a first visit needs the pool's lock
  struct race_gate *hold = race_hold("worker retire", 1);
  latch_arrive(&may_idle);
  race_await_held(hold);
  filch_join(pool, let_it_leave_and_meet, hold, latch_meet, &both);
  clean_up();
}

static struct latch blocked = {1}, unblocked = {1};

static void block(void *unused) {
  (void)unused;
  filch_blocking_begin();
  latch_arrive(&blocked);
  latch_wait(&unblocked);
  filch_blocking_end();
}

static void create_and_block(void *unused, unsigned index) {
  create_from_the_background(unused, index);
  CHECK(filch_spawn(pool, block, NULL) == FILCH_OK);
}

Test(early_leave, a_spare_comes_back_while_its_worker_is_blocked) {
  give_up_privilege();
  team_join(team_start(1, create_and_block, NULL));
  latch_wait(&blocked);
  AWAIT(thread_count("low") == 1);
  CHECK(filch_spawn(pool, latch_arrive, &unblocked) == FILCH_OK);
  latch_wait(&unblocked);
  clean_up();
}
