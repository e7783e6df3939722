// No wake-up is lost. Work comes at random gaps around the moment when a worker goes to sleep, and
// its maker watches a plain flag, so that nothing else can wake the pool.
#include <criterion/criterion.h>

#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static void raise_flag(void *flag) { atomic_store((atomic_bool *)flag, true); }

static void watch_flag(void *flag) { AWAIT(atomic_load((atomic_bool *)flag)); }

struct trial {
  filch_pool *pool;
  bool forks;
};

static void make_work_at_random_gaps(void *arg) {
  struct trial *trial = arg;
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(1000); round++) {
    atomic_bool ran = false;
    if (trial->forks) {
      filch_join(trial->pool, watch_flag, &ran, raise_flag, &ran);
    } else {
      CHECK_OK(filch_spawn(trial->pool, raise_flag, &ran));
      watch_flag(&ran);
    }
    spin_for(random_below(&random, 200 * MICROSECOND));
  }
}

static void from_outside(unsigned workers, bool forks) {
  struct trial trial = {pool_of(workers), forks};
  make_work_at_random_gaps(&trial);
  CHECK_OK(filch_pool_destroy(trial.pool));
}

static void from_a_worker(bool forks) {
  struct trial trial = {pool_of(2), forks};
  CHECK_OK(filch_spawn(trial.pool, make_work_at_random_gaps, &trial));
  CHECK_OK(filch_pool_destroy(trial.pool));
}

Test(wake, outside_tasks_for_one_worker) { from_outside(1, false); }

Test(wake, outside_tasks_for_four_workers) { from_outside(4, false); }

Test(wake, outside_tasks_on_one_cpu) {
  confine_to_cpus(1);
  from_outside(2, false);
}

Test(wake, an_outside_threads_forks) { from_outside(1, true); }

Test(wake, a_workers_spawned_tasks) { from_a_worker(false); }

Test(wake, a_workers_forks) { from_a_worker(true); }
