// Pools, jobs, loops and groups, whichever allocation, mapping or thread start is refused.
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/host/limits/sweep.h"
#include "tests/support/heap.h"

// NULL, and so the common pool, if it cannot be made.
static filch_pool *try_pool(unsigned workers) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = workers;
  filch_pool *pool = NULL;
  CHECK(TRY(filch_pool_create(&config, &pool)) == (pool != NULL));
  return pool;
}

static void sum_deeply(void *unused) {
  (void)unused;
  CHECK(FILCH_RUN(NULL, deep_sum, 1000) == 500L * 1001);
}

static void fork_and_join(filch_pool *pool) {
  CHECK(FILCH_RUN(pool, fib, 18) == 2584);
  filch_join(pool, sum_deeply, NULL, sum_deeply, NULL);
}

static void spawn_many(void *pool) {
  for (int i = 0; i < 600; i++) OWE(filch_spawn(pool, repay, NULL));
}

static void use_pool(filch_pool *pool) {
  fork_and_join(pool);
  TRY(filch_spawn(pool, spawn_many, NULL));
  spawn_many(pool);
}

SWEEP(own_pool) {
  filch_pool *pool = try_pool(2);
  if (pool) use_pool(pool);
  CHECK_OK(filch_pool_destroy(pool));
}

static void spawn_many_and_arrive(void *done) {
  spawn_many(NULL);
  latch_arrive(done);
}

SWEEP(common_pool) {
  CHECK(filch_cpu_count() >= 1 && filch_pool_workers(filch_common_pool()) == 2);
  CHECK(*filch_common_pool_sizing() != '\0');
  fork_and_join(NULL);
  struct latch done = {1};
  if (TRY(filch_spawn(NULL, spawn_many_and_arrive, &done))) latch_wait(&done);
  spawn_many(NULL);
}

static void block_until_open(void *latch) {
  filch_blocking_begin();
  latch_wait(latch);
  filch_blocking_end();
}

// The pool's one worker blocks, so the second task needs a spare, declared or found by the watch.
SWEEP(spares) {
  for (int is_declared = 0; is_declared < 2; is_declared++) {
    filch_pool *pool = try_pool(1);
    if (!pool) continue;
    CHECK_OK(filch_pool_set_spares(pool, 2, true));
    struct latch second_has_run = {1};
    TRY(filch_spawn(pool, is_declared ? block_until_open : latch_wait, &second_has_run));
    if (!TRY(filch_spawn(pool, latch_arrive, &second_has_run))) latch_arrive(&second_has_run);
    AWAIT(latch_is_open(&second_has_run) || scarcity_refusals() > 0);
    scarcity_ease();
    // With no thread to keep the watch, only a call can notice that the shortage is over.
    AWAIT(latch_is_open(&second_has_run) || (TRY(filch_spawn(pool, do_nothing, NULL)), false));
    CHECK_OK(filch_pool_destroy(pool));
  }
}

static void await_future(void *future) { CHECK_OK(filch_future_get(future, HANG_TIME, NULL)); }

static void fulfil(void *promise) { CHECK_OK(filch_promise_complete(promise, NULL)); }

SCENARIO(a_waiting_worker_gets_its_spare_once_a_thread_can_be_had) {
  filch_pool *pool = pool_of(1);
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  CHECK_OK(filch_promise_create(NULL, &promise, &future));
  scarcity_begin(THREADS, 0, true);
  CHECK_OK(filch_spawn(pool, await_future, future));
  CHECK_OK(filch_spawn(pool, fulfil, promise));
  AWAIT(scarcity_refusals() > 2);
  scarcity_end();
  CHECK_OK(filch_pool_destroy(pool));
}

enum { ITEMS = 3000 };
static long items[ITEMS];

static void number_items(size_t begin, size_t end, void *unused) {
  (void)unused;
  for (size_t i = begin; i < end; i++) items[i] = (long)(i * 7 % ITEMS);
}

static void raise_tile(const filch_area *tile, void *unused) {
  (void)unused;
  for (size_t row = tile->row_begin; row < tile->row_end; row++) {
    for (size_t i = tile->column_begin; i < tile->column_end; i++) items[row * 100 + i]++;
  }
}

static void fold(size_t begin, size_t end, void *sum, void *unused) {
  (void)unused;
  for (size_t i = begin; i < end; i++) *(long *)sum += items[i];
}

static void add(void *left, const void *right, void *unused) {
  (void)unused;
  *(long *)left += *(const long *)right;
}

static int compare(const void *a, const void *b, void *unused) {
  (void)unused;
  return (int)(*(const long *)a - *(const long *)b);
}

SWEEP(loops_and_sorts) {
  // Values this large do not fit on the stack.
  static const long zero[200];
  static long sum[LENGTH(zero)];
  const filch_reducer adder = {sizeof zero, zero, fold, add};
  const long total = ITEMS / 2L * (ITEMS + 1);
  filch_for(NULL, 0, ITEMS, number_items, NULL);
  CHECK_OK(
      filch_for_tiles(NULL, (filch_area){0, ITEMS / 100, 0, 100}, 0, 0, raise_tile, NULL, NULL));
  CHECK(!filch_reduce(NULL, 0, ITEMS, &adder, NULL, sum, NULL) && sum[0] == total);
  CHECK(!filch_scan(NULL, 0, ITEMS, &adder, fold, NULL, sum, NULL) && sum[0] == total);
  filch_sort(NULL, items, ITEMS, sizeof items[0], compare, NULL);
  for (long i = 0; i < ITEMS; i++) CHECK(items[i] == i + 1);

  CHECK_OK(filch_for_with(NULL, 0, ITEMS, number_items, NULL, NULL));
  for (size_t i = 0; i < ITEMS / 30; i++) items[i * 30] = (long)(i * 7 % (ITEMS / 30));
  filch_qsort_r(items, ITEMS / 30, 30 * sizeof items[0], compare, NULL);
  for (long i = 0; i < ITEMS / 30; i++) CHECK(items[i * 30] == i);
}

static int repay_in_group(void *unused) {
  repay(unused);
  return 0;
}

static int spawn_into(void *group) {
  for (int i = 0; i < 100; i++) OWE(filch_group_spawn(group, repay_in_group, NULL));
  return 0;
}

static int use_nested_group(void *unused) {
  filch_group *group = unused;
  if (!TRY(filch_group_create(NULL, NULL, &group))) return group != NULL;
  TRY(filch_group_spawn(group, spawn_into, group));
  spawn_into(group);
  CHECK_OK(filch_group_destroy(group));
  return 0;
}

SWEEP(groups) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = repay;
  filch_group *group = NULL;
  if (!TRY(filch_group_create(NULL, &config, &group))) return;
  TRY(filch_group_spawn(group, use_nested_group, NULL));
  CHECK_OK(filch_group_wait(group, NULL));
  spawn_into(group);
  filch_group_cancel(group);
  CHECK(filch_group_is_stopped(group));
  CHECK_OK(filch_group_destroy(group));
}

// A real limit, met by workers that have yet to make their first steal.
SCENARIO(the_address_space_is_full) {
  filch_executor_config config = filch_preset_fixed(40);
  config.stack_size = FILCH_MIN_STACK_SIZE;
  filch_executor *executor = NULL;
  CHECK_OK(filch_executor_create(&config, &executor));
  static struct latch is_full = {1};
  for (int i = 0; i < 40; i++) CHECK_OK(filch_execute(executor, latch_wait, &is_full));

  struct rlimit usual, none;
  CHECK(getrlimit(RLIMIT_AS, &usual) == 0);
  none = (struct rlimit){0, usual.rlim_max};
  CHECK(setrlimit(RLIMIT_AS, &none) == 0);
  CHECK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
  latch_arrive(&is_full);
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  AWAIT(!filch_executor_get_counters(executor, &counters) && counters.idle_threads == 40);
  CHECK(FILCH_RUN(NULL, fib, 20) == 6765);
  CHECK_OK(filch_executor_destroy(executor));

  CHECK(setrlimit(RLIMIT_AS, &usual) == 0);
  check_threads_meet(NULL, 2);
}

static void sum_widely(void *unused) {
  (void)unused;
  CHECK(FILCH_RUN(NULL, wide_sum, 50000) == 25000L * 49999);
}

SCENARIO(memory_is_given_back_at_the_limit_on_threads) {
  filch_pool *pool = pool_of(1);
  long before = heap_in_use();
  scarcity_begin(THREADS, 0, true);
  for (int burst = 0; burst < 3; burst++) {
    run_on_worker(pool, sum_widely, NULL);
    AWAIT(heap_in_use() < before + MIB);
  }
  CHECK(scarcity_refusals() > 0);
  CHECK_OK(filch_pool_destroy(pool));
}
