// The host uses liburcu itself, on its own threads and inside tasks.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <urcu/flavor.h>

#include "tests/host/scenario.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"

// Their headers cannot share a file.
extern const struct rcu_flavor_struct urcu_bp_flavor, urcu_mb_flavor, urcu_memb_flavor,
    urcu_qsbr_flavor, urcu_signal_flavor;
void urcu_bp_before_fork(void);
void urcu_bp_after_fork_parent(void);
void urcu_bp_after_fork_child(void);

static const struct rcu_flavor_struct *flavour;
static _Atomic(atomic_bool *) current;
static filch_pool *pool;

// A value that is replaced is marked dead after a grace period, so no reader may see that.
static void read_around_a_job(void) {
  flavour->register_thread();
  flavour->read_lock();
  atomic_bool *is_alive = current;
  CHECK(FILCH_RUN(pool, deep_sum, 300) == 150L * 301);
  CHECK(!is_alive || *is_alive);
  flavour->read_unlock();
  flavour->unregister_thread();
}

static void replace(void) {
  atomic_bool *fresh = malloc(sizeof *fresh);
  CHECK(fresh != NULL);
  *fresh = true;
  atomic_bool *old = atomic_exchange(&current, fresh);
  flavour->update_synchronize_rcu();
  if (old) *old = false;
  free(old);
}

static void read_and_replace(void *unused) {
  (void)unused;
  for (int round = 0; round < 3; round++) {
    read_around_a_job();
    replace();
  }
}

static void read_and_replace_in_team(void *unused, unsigned index) {
  (void)index;
  read_and_replace(unused);
}

static void use_alongside(const struct rcu_flavor_struct *chosen) {
  flavour = chosen;
  long before = heap_in_use();
  for (unsigned round = 0; round < rounds(2); round++) {
    pool = pool_of(3);
    check_threads_meet(pool, 4);
    struct team *team = team_start(2, read_and_replace_in_team, NULL);
    for (int i = 0; i < 2; i++) CHECK_OK(filch_spawn(pool, read_and_replace, NULL));
    CHECK(FILCH_RUN(pool, wide_sum, 30000) == 15000L * 29999);
    filch_join(pool, read_and_replace, NULL, read_and_replace, NULL);
    team_join(team);
    CHECK_OK(filch_pool_destroy(pool));
  }
  AWAIT(heap_in_use() < before + MIB);
  CHECK_OK(filch_finalise());
}

SCENARIO(bp) { use_alongside(&urcu_bp_flavor); }
SCENARIO(mb) { use_alongside(&urcu_mb_flavor); }
SCENARIO(memb) { use_alongside(&urcu_memb_flavor); }
SCENARIO(qsbr) { use_alongside(&urcu_qsbr_flavor); }

// This flavour interrupts its readers with SIGUSR1, which workers would otherwise block.
SCENARIO(by_signal) {
  CHECK_OK(filch_set_open_signals(FILCH_SIGNAL(SIGUSR1)));
  use_alongside(&urcu_signal_flavor);
}

static void use_both_in_child(void) {
  pool = pool_of(1);
  check_threads_meet(pool, 2);
  run_on_worker(pool, read_and_replace, NULL);
  CHECK_OK(filch_pool_destroy(pool));
  CHECK_OK(filch_finalise());
}

static struct latch forks_are_over = {1};

static void keep_retiring(void *busy, unsigned index) {
  (void)index;
  while (!latch_is_open(&forks_are_over)) {
    filch_executor *brief = NULL;
    CHECK(FILCH_RUN(busy, deep_sum, 1000) == 500L * 1001);
    CHECK_OK(filch_executor_create(NULL, &brief));
    CHECK_OK(filch_executor_destroy(brief));
  }
}

SCENARIO(bp_with_the_hosts_own_fork_handlers) {
  flavour = &urcu_bp_flavor;
  pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent, urcu_bp_after_fork_child);
  filch_pool *busy = pool_of(2);
  check_threads_meet(busy, 3);
  struct team *team = team_start(1, keep_retiring, busy);
  for (unsigned round = 0; round < rounds(20); round++) CHECK(in_child(use_both_in_child) == 0);
  latch_arrive(&forks_are_over);
  team_join(team);
  CHECK_OK(filch_pool_destroy(busy));
}

static atomic_bool liburcu_dawdles;

// Widens the moments in which a thread holds one of liburcu's locks.
int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  static int (*_Atomic unlock)(pthread_mutex_t *);
  if (!unlock) unlock = __extension__(int (*)(pthread_mutex_t *)) dlsym(RTLD_NEXT, __func__);
  struct dl_find_object owner;
  if (liburcu_dawdles && _dl_find_object(mutex, &owner) == 0 &&
      strstr(owner.dlfo_link_map->l_name, "liburcu-bp")) {
    sleep_for(200 * MICROSECOND);
  }
  return unlock(mutex);
}

static void start_and_end_workers(void *unused, unsigned index) {
  (void)unused, (void)index;
  while (!latch_is_open(&forks_are_over)) CHECK_OK(filch_pool_destroy(pool_of(1)));
}

static void exit_at_once(void) { alarm((unsigned)(HANG_TIME / SECOND)); }

// liburcu's destructor takes a lock that its fork helpers do not know of.
SCENARIO(a_child_that_was_forked_as_workers_came_and_went_can_exit) {
  liburcu_dawdles = true;
  struct team *team = team_start(1, start_and_end_workers, NULL);
  for (unsigned round = 0; round < rounds(100); round++) CHECK(in_child(exit_at_once) == 0);
  latch_arrive(&forks_are_over);
  team_join(team);
}

// A call that waited for a grace period would wait for its own caller.
SCENARIO(pools_come_and_go_inside_the_hosts_read_section) {
  urcu_bp_flavor.read_lock();
  for (int round = 0; round < 3; round++) {
    pool = pool_of(2);
    check_threads_meet(pool, 3);
    CHECK(FILCH_RUN(pool, wide_sum, 30000) == 15000L * 29999);
    CHECK_OK(filch_pool_destroy(pool));
  }
  urcu_bp_flavor.read_unlock();
  CHECK_OK(filch_finalise());
}
