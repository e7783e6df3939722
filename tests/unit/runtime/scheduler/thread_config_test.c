// What a pool's config does to its threads, and what is said of bad input.
#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "runtime/os/memory.h"
#include "tests/support/faults.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/threads.h"

static filch_pool_config config = FILCH_POOL_CONFIG_INIT;

static filch_pool *create(void) {
  filch_pool *pool = NULL;
  cr_assert_eq(filch_pool_create(&config, &pool), FILCH_OK, "%s", filch_last_error());
  return pool;
}

// What a worker sees of itself.
static struct {
  char name[16];
  size_t stack_size;
  sigset_t blocked;
} seen;

static void look_at_self(void *unused) {
  (void)unused;
  pthread_attr_t attributes;
  CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
  pthread_attr_getstacksize(&attributes, &seen.stack_size);
  pthread_attr_destroy(&attributes);
  pthread_getname_np(pthread_self(), seen.name, sizeof seen.name);
  pthread_sigmask(SIG_BLOCK, NULL, &seen.blocked);
}

static void look_at_a_worker(void) {
  config.workers = 1;
  filch_pool *pool = create();
  run_on_worker(pool, look_at_self, NULL);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(pool_config, null_means_the_defaults) {
  filch_pool *pool = NULL;
  cr_assert_eq(filch_pool_create(NULL, &pool), FILCH_OK);
  unsigned cpus = filch_cpu_count();
  cr_assert_eq(filch_pool_workers(pool), cpus > 1 ? cpus - 1 : 1);
  cr_assert_eq(thread_count("filch-"), filch_pool_workers(pool));
  CHECK_OK(filch_pool_destroy(pool));
}

Test(pool_config, workers_are_up_and_numbered_when_create_returns) {
  config.workers = 3;
  config.name = "io";
  filch_pool *pool = create();
  cr_assert_eq(filch_pool_workers(pool), 3);
  cr_assert_eq(thread_count("io-"), 3);
  cr_assert(thread_count("io-1") == 1 && thread_count("io-2") == 1 && thread_count("io-3") == 1);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(pool_config, a_name_is_cut_to_fit_between_characters) {
  const char *cases[][2] = {
      {NULL, "filch-1"},
      {"", "-1"},
      {"100%s done", "100%s done-1"},
      {"a-name-much-too-long-for-a-thread", "a-name-much-t-1"},
      {"\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9",
       "\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9-1"},
  };
  for (size_t i = 0; i < LENGTH(cases); i++) {
    config.name = cases[i][0];
    look_at_a_worker();
    cr_assert_str_eq(seen.name, cases[i][1]);
  }
}

// Growing sizes, since libc may reuse a larger stack that it has cached.
Test(pool_config, the_stack_size_is_as_asked_and_its_default_is_not_libcs) {
  pthread_attr_t libc_default;
  pthread_attr_init(&libc_default);
  pthread_attr_setstacksize(&libc_default, 2 * MIB);
  cr_assert_eq(pthread_setattr_default_np(&libc_default), 0);
  pthread_attr_destroy(&libc_default);

  const size_t sizes[] = {3 * MIB, 0, 64 * MIB};
  for (size_t i = 0; i < LENGTH(sizes); i++) {
    config.stack_size = sizes[i];
    look_at_a_worker();
    // Large thread-local storage, such as ThreadSanitizer's, comes on top.
    size_t asked = sizes[i] ? sizes[i] : FILCH_DEFAULT_STACK_SIZE;
    cr_assert_eq(seen.stack_size, asked + filch_thread_locals_size());
  }
}

Test(pool_config, the_smallest_stack_and_an_odd_one_are_usable) {
  size_t least = PTHREAD_STACK_MIN;
  config.workers = 2;
  config.stack_size = least > FILCH_MIN_STACK_SIZE ? least : FILCH_MIN_STACK_SIZE;
  for (int i = 0; i < 2; i++, config.stack_size += 1001) {
    filch_pool *pool = create();
    check_threads_meet(pool, 3);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

Test(pool_config, workers_block_what_the_submitter_blocks) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  cr_assert_eq(pthread_sigmask(SIG_SETMASK, &blocked, NULL), 0);
  look_at_a_worker();
  cr_assert(sigismember(&seen.blocked, SIGTERM) && !sigismember(&seen.blocked, SIGINT));
  cr_assert(!sigismember(&seen.blocked, SIGSEGV) && !sigismember(&seen.blocked, SIGPROF));
}

static void check_invalid(filch_status status, const char *message) {
  cr_assert_eq(status, FILCH_INVALID);
  cr_assert_not_null(strstr(filch_last_error(), message), "it says: %s", filch_last_error());
}

static void check_config_is_refused(const char *message) {
  filch_pool *const untouched = (filch_pool *)&config;
  filch_pool *pool = untouched;
  long threads = requests_for(THREADS);
  check_invalid(filch_pool_create(&config, &pool), message);
  cr_assert_eq(pool, untouched);
  cr_assert_eq(requests_for(THREADS), threads);
}

Test(bad_input, too_many_workers) {
  config.workers = FILCH_MAX_WORKERS + 1;
  check_config_is_refused("config.workers is 32768, above the limit of 32767");
  config.workers = (unsigned)-1;
  check_config_is_refused("config.workers is 4294967295");
}

Test(bad_input, an_impossible_stack_size) {
  config.stack_size = 8;
  check_config_is_refused("config.stack_size is 8, outside ");
  config.stack_size = FILCH_MIN_STACK_SIZE - 1;
  check_config_is_refused("config.stack_size is 65535");
  config.stack_size = FILCH_MAX_STACK_SIZE + 1;
  check_config_is_refused("config.stack_size is 1073741825");
  config.stack_size = SIZE_MAX;
  check_config_is_refused(" to 1073741824 bytes");
}

Test(bad_input, a_name_past_the_limit) {
  char name[FILCH_MAX_NAME_LENGTH + 2] = {0};
  config.name = memset(name, 'n', FILCH_MAX_NAME_LENGTH + 1);
  check_config_is_refused("config.name is longer than 63 bytes");
  config.name = name + 1;
  look_at_a_worker();
}

struct hooked {
  filch_pool *pool;
  atomic_uint starts, exits;
};

static _Thread_local bool is_between_hooks;

static void note_start(void *hooked) {
  is_between_hooks = true;
  ((struct hooked *)hooked)->starts++;
}

static void note_exit(void *user) {
  struct hooked *hooked = user;
  CHECK(is_between_hooks);
  CHECK(filch_pool_destroy(hooked->pool) == FILCH_WOULD_DEADLOCK);
  CHECK(filch_spawn(hooked->pool, do_nothing, NULL) == FILCH_SHUT_DOWN);
  hooked->exits++;
}

static void block_between_hooks(void *meeting) {
  CHECK(is_between_hooks);
  filch_blocking_begin();
  latch_meet(meeting);
  filch_blocking_end();
}

Test(pool_hooks, run_once_around_each_thread_and_spare) {
  struct hooked hooked = {0};
  config.workers = 3;
  config.thread_start = note_start;
  config.thread_exit = note_exit;
  config.user = &hooked;
  hooked.pool = create();
  CHECK(hooked.starts == 3 && hooked.exits == 0);
  CHECK(FILCH_RUN(hooked.pool, fib, 10) == 55 && !is_between_hooks);
  struct latch meeting = {5};
  for (int i = 0; i < 4; i++) CHECK_OK(filch_spawn(hooked.pool, block_between_hooks, &meeting));
  latch_meet(&meeting);
  CHECK_OK(filch_pool_destroy(hooked.pool));
  CHECK(hooked.starts > 3 && hooked.exits == hooked.starts);
}

static void check_is_pinned(void *cpu) {
  cpu_set_t set;
  CHECK(sched_getaffinity(0, sizeof set, &set) == 0);
  CHECK(CPU_COUNT(&set) == 1 && CPU_ISSET(*(unsigned *)cpu, &set));
}

Test(pool_cpus, hold_its_workers) {
  unsigned cpu = (unsigned)sched_getcpu(), list[] = {cpu};
  config.cpus = list;
  config.cpu_count = 1;
  filch_pool *pool = create();
  run_on_worker(pool, check_is_pinned, &cpu);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(bad_input, cpus_that_are_missing) {
  config.cpus = (const unsigned[]){0, 100000};
  check_config_is_refused("config.cpus and config.cpu_count must be set together");
  config.cpu_count = 2;
  check_config_is_refused("config.cpus[1] is 100000");
}

Test(bad_input, a_size_that_no_release_has_had) {
  config.size = sizeof config + sizeof(size_t);
  check_config_is_refused("or use a newer library");
  config.size = offsetof(filch_pool_config, name);
  check_config_is_refused("which no release has");
  config.size = sizeof config - 1;
  check_config_is_refused("which no release has");
}

Test(bad_input, a_config_that_was_not_initialised) {
  config.size = 0;
  check_config_is_refused("config.size is 0");
  check_config_is_refused("start from FILCH_POOL_CONFIG_INIT");
}

Test(bad_input, nowhere_to_put_the_pool) {
  check_invalid(filch_pool_create(NULL, NULL), "pool is NULL");
}

Test(bad_input, a_null_function_to_spawn) {
  filch_pool *pool = pool_of(1);
  check_invalid(filch_spawn(pool, NULL, &config), "fn is NULL");
  await_asleep(WORKER_NAME);
  cr_assert_eq(pool_counters(pool).outside_tasks, 0);
  CHECK_OK(filch_pool_destroy(pool));
}

static void join_null_functions(void *unused) {
  (void)unused;
  struct latch others = {2};
  filch_join(NULL, NULL, NULL, latch_arrive, &others);
  CHECK(strcmp(filch_last_error(), "a is NULL") == 0);
  filch_join(NULL, latch_arrive, &others, NULL, NULL);
  CHECK(strcmp(filch_last_error(), "b is NULL") == 0);
  filch_join(NULL, NULL, NULL, NULL, NULL);
  CHECK(latch_is_open(&others));
}

Test(bad_input, a_null_function_to_join_is_skipped) {
  join_null_functions(NULL);
  filch_join(NULL, join_null_functions, NULL, do_nothing, NULL);
}

Test(bad_input, counters_that_cannot_be_read) {
  filch_pool *pool = pool_of(2);
  filch_worker_counters counters = FILCH_WORKER_COUNTERS_INIT;
  check_invalid(filch_pool_worker_counters(pool, 2, &counters), "the pool has no worker 2");
  check_invalid(filch_pool_worker_counters(pool, 0, NULL), "counters is NULL");
  counters.size = 1;
  check_invalid(filch_pool_worker_counters(pool, 0, &counters), "counters.size is 1");
  cr_assert_eq(counters.sleeps, 0);
  CHECK_OK(filch_pool_destroy(pool));
}

static void fail_elsewhere(void *unused, unsigned index) {
  (void)unused, (void)index;
  CHECK(*filch_last_error() == '\0');
  CHECK(filch_pool_create(NULL, NULL) == FILCH_INVALID);
}

Test(bad_input, the_message_outlasts_successes_and_other_threads_failures) {
  filch_status status = filch_spawn(NULL, NULL, NULL);
  team_join(team_start(1, fail_elsewhere, NULL));
  look_at_a_worker();
  check_invalid(status, "fn is NULL");
}

Test(bad_input, every_number_has_a_status_text) {
  cr_assert_str_eq(filch_status_text(FILCH_OK), "success");
  cr_assert_str_eq(filch_status_text(FILCH_NO_MEMORY), "out of memory");
  cr_assert_str_eq(filch_status_text((filch_status)1000), "unknown status");
  cr_assert_str_eq(filch_status_text((filch_status)-1), "unknown status");
}

Test(bad_input, every_number_has_a_status_name) {
  cr_assert_str_eq(filch_status_name(FILCH_OK), "FILCH_OK");
  cr_assert_str_eq(filch_status_name(FILCH_INHERITED), "FILCH_INHERITED");
  cr_assert_str_eq(filch_status_name((filch_status)1000), "unknown status");
  cr_assert_str_eq(filch_status_name((filch_status)-1), "unknown status");
}
