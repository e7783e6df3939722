// Memory and wake-ups follow what is alive, and not what once was or who else is waiting.
#include <criterion/criterion.h>
#include <semaphore.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"
#include "tests/support/heap.h"

static long baseline;

static void await_heap_within(long slack) { AWAIT(heap_in_use() < baseline + slack); }

// A stream of tasks passes through the queue of a stuck executor, and a few of them stay.

enum { STREAM = 100000, KEPT = 50, WINDOW = 16, CAPACITY = 100, STUCK = 127 };

static filch_executor *executor;
static int kept;

static void keep_one(void) {
  kept++;
  CHECK_OK(kept % 2 ? submit_probe(executor, kept)
                    : filch_execute(executor, probe_run, &probes[kept]));
}

static int never_run(void *unused, void **result) {
  (void)unused, (void)result;
  check_fail(__FILE__, __LINE__, "a cancelled task ran");
}

static void cancel_and_release(filch_future *future) {
  CHECK_OK(filch_future_cancel(future, false, NULL));
  filch_future_release(future);
}

enum victim { NEWEST, OLDEST, ALTERNATING };

static void cancel_a_stream(enum victim victim) {
  filch_future *window[WINDOW];
  for (int i = 0; i < WINDOW; i++) window[i] = future_of_task(executor, never_run, NULL);
  for (int i = 0, oldest = 0; i < STREAM; i++) {
    if (i % (STREAM / KEPT) == 0) keep_one();
    filch_future *future = future_of_task(executor, never_run, NULL);
    if (victim == NEWEST || (victim == ALTERNATING && i % 2)) {
      cancel_and_release(future);
    } else {
      cancel_and_release(window[oldest]);
      window[oldest] = future;
      oldest = (oldest + 1) % WINDOW;
    }
  }
  await_heap_within(2 * MIB);
  for (int i = 0; i < WINDOW; i++) cancel_and_release(window[i]);
}

static void check_kept_tasks_run_in_order(void) {
  finish_probes(executor);
  const char *order = probe_start_order();
  if (*order == STUCK) order++;
  for (int id = 1; id <= kept; id++) cr_assert_eq(order[id - 1], id);
  cr_assert_eq(order[kept], 0);
}

static void check_cancelled_tasks_leave(enum victim victim, size_t capacity) {
  executor = executor_sized(1, 1, capacity);
  occupy_worker(executor, STUCK);
  baseline = heap_in_use();
  cancel_a_stream(victim);
  cr_assert_eq(counters_of(executor).queued, KEPT);
  if (capacity != FILCH_UNBOUNDED) {
    while ((size_t)kept < capacity) keep_one();
    cr_assert_eq(filch_execute(executor, do_nothing, NULL), FILCH_REJECTED);
  }
  check_kept_tasks_run_in_order();
}

Test(bounded_queue, tasks_cancelled_at_once_leave_it) {
  check_cancelled_tasks_leave(NEWEST, CAPACITY);
}

Test(bounded_queue, tasks_cancelled_oldest_first_leave_it) {
  check_cancelled_tasks_leave(OLDEST, CAPACITY);
}

Test(bounded_queue, tasks_cancelled_at_alternate_ends_leave_it) {
  check_cancelled_tasks_leave(ALTERNATING, CAPACITY);
}

Test(unbounded_queue, tasks_cancelled_at_once_leave_it) {
  check_cancelled_tasks_leave(NEWEST, FILCH_UNBOUNDED);
}

Test(unbounded_queue, tasks_cancelled_oldest_first_leave_it) {
  check_cancelled_tasks_leave(OLDEST, FILCH_UNBOUNDED);
}

Test(unbounded_queue, tasks_cancelled_at_alternate_ends_leave_it) {
  check_cancelled_tasks_leave(ALTERNATING, FILCH_UNBOUNDED);
}

static void get_a_stream(void *unused) {
  baseline = heap_in_use();
  for (int i = 0; i < STREAM; i++) {
    if (i % (STREAM / KEPT) == 0) keep_one();
    consume(future_of_task(executor, succeed, unused));
  }
  await_heap_within(2 * MIB);
  CHECK(counters_of(executor).queued == KEPT);
}

static void check_tasks_run_in_place_leave(size_t capacity) {
  executor = executor_sized(1, 1, capacity);
  run_as_task(executor, get_a_stream, NULL);
  check_kept_tasks_run_in_order();
}

Test(bounded_queue, tasks_run_in_place_leave_it) { check_tasks_run_in_place_leave(CAPACITY); }

Test(unbounded_queue, tasks_run_in_place_leave_it) {
  check_tasks_run_in_place_leave(FILCH_UNBOUNDED);
}

static filch_pool *pool;

static void start_pool(void) {
  pool = pool_of(1);
  check_threads_meet(pool, 2);
  baseline = heap_in_use();
}

static void destroy_pool(void) { CHECK_OK(filch_pool_destroy(pool)); }

TestSuite(groups, .init = start_pool, .fini = destroy_pool);

Test(groups, a_pool_gives_back_the_memory_of_a_crowd_of_them) {
  static filch_group *crowd[30000];
  for (size_t i = 0; i < LENGTH(crowd); i++) crowd[i] = group_on(pool);
  for (size_t i = 0; i < LENGTH(crowd); i++) CHECK_OK(filch_group_destroy(crowd[i]));
  await_heap_within(256 * KIB);
}

static int make_group(void *group) {
  *(filch_group **)group = group_on(NULL);
  return 0;
}

static filch_group *group_nested_in(filch_group *outer) {
  filch_group *inner = NULL;
  CHECK_OK(filch_group_spawn(outer, make_group, &inner));
  CHECK_OK(filch_group_wait(outer, NULL));
  return inner;
}

// Each group's task makes the next, and only the last is left.
static filch_group *last_of_a_chain(filch_group *first, int length) {
  for (int i = 1; i < length; i++) {
    filch_group *next = group_nested_in(first);
    CHECK_OK(filch_group_destroy(first));
    first = next;
  }
  return first;
}

Test(groups, a_chain_keeps_no_memory_for_those_that_are_destroyed) {
  filch_group *last = last_of_a_chain(group_on(pool), 10000);
  await_heap_within(256 * KIB);
  CHECK_OK(filch_group_destroy(last));
  await_heap_within(256 * KIB);
}

Test(groups, a_stop_reaches_an_inner_one_though_those_between_are_destroyed) {
  for (int length = 2; length <= 200; length *= 10) {
    filch_group *outer = group_on(pool);
    filch_group *inner = last_of_a_chain(group_nested_in(outer), length);
    filch_group *unrelated = group_on(pool);
    cr_assert_not(filch_group_is_stopped(inner));
    filch_group_cancel(outer);
    cr_assert(filch_group_is_stopped(inner));
    cr_assert_not(filch_group_is_stopped(unrelated));
    CHECK_OK(filch_group_destroy(outer));
    cr_assert_eq(filch_group_spawn(inner, make_group, NULL), FILCH_CANCELLED);
    CHECK_OK(filch_group_destroy(inner));
    CHECK_OK(filch_group_destroy(unrelated));
  }
}

static filch_pool *pools[2];

static void descend(void *levels_left) {
  int left = *(int *)levels_left - 1;
  if (left >= 0) filch_join(pools[left % 2], descend, &left, do_nothing, NULL);
}

Test(two_pools, recursion_through_them_in_turn_keeps_little_memory) {
  for (int i = 0; i < 2; i++) pools[i] = pool_of(1);
  baseline = heap_in_use();
  descend(&(int){1000});
  await_heap_within(2 * MIB);
  for (int i = 0; i < 2; i++) CHECK_OK(filch_pool_destroy(pools[i]));
}

// Threads named "team" sleep in one wait, and items come one at a time.

enum { ITEMS = 20, FEW = 4, MANY = 64 };

static atomic_int served;

static unsigned long switches_per_item(void (*offer_item)(void)) {
  await_asleep("team");
  unsigned long before = context_switches("team");
  for (int i = 0; i < ITEMS; i++) {
    int served_before = served;
    offer_item();
    AWAIT(served > served_before);
    await_asleep("team");
  }
  return (context_switches("team") - before) / ITEMS;
}

static void check_no_herd(unsigned long (*switches_with)(unsigned threads)) {
  unsigned long few = switches_with(FEW), many = switches_with(MANY);
  // Waking them all would take MANY. A waiter also yields a few times before it sleeps.
  cr_assert_lt(many, 2 * few + MANY / 4, "%lu switches an item with many, %lu with few", many, few);
}

static filch_completion_queue *queue;

static void add_to_queue(filch_future *future) {
  CHECK_OK(filch_completion_queue_add(queue, future));
  filch_future_release(future);
}

static void complete_an_item(void) {
  struct pending item = pending_create();
  CHECK_OK(filch_completion_queue_add(queue, item.future));
  pending_complete(item, 1);
  pending_release(item);
}

static void take_until_a_failure(void *unused, unsigned index) {
  (void)unused, (void)index;
  for (bool succeeded = true; succeeded; served++) {
    filch_future *future = NULL;
    CHECK_OK(filch_completion_queue_take(queue, HANG_TIME, &future));
    succeeded = status_of(future) == FILCH_OK;
    filch_future_release(future);
  }
}

static unsigned long switches_with_takers(unsigned threads) {
  CHECK_OK(filch_completion_queue_create(&queue));
  struct team *takers = team_start(threads, take_until_a_failure, NULL);
  unsigned long switches = switches_per_item(complete_an_item);
  for (unsigned i = 0; i < threads; i++) add_to_queue(future_of_error(1));
  team_join(takers);
  filch_completion_queue_destroy(queue);
  return switches;
}

Test(herd, an_item_in_a_completion_queue_does_not_wake_every_taker) {
  check_no_herd(switches_with_takers);
}

static sem_t permits;

static void await_permit(void *unused) {
  (void)unused;
  while (sem_wait(&permits) != 0) {
  }
}

static void let_one_task_end(void) { CHECK(sem_post(&permits) == 0); }

static void submit_until_shutdown(void *unused, unsigned index) {
  (void)index;
  filch_status status = FILCH_OK;
  while (!(status = filch_execute(executor, await_permit, unused))) served++;
  CHECK(status == FILCH_SHUT_DOWN);
}

static unsigned long switches_with_submitters(unsigned threads) {
  enum { WORKERS = 2, ROOM = 4 };
  CHECK(sem_init(&permits, 0, 0) == 0);
  served = 0;
  executor = executor_with_policy(WORKERS, ROOM, FILCH_POLICY_WAIT);
  struct team *submitters = team_start(threads, submit_until_shutdown, NULL);
  AWAIT(served == WORKERS + ROOM);
  unsigned long switches = switches_per_item(let_one_task_end);
  CHECK_OK(filch_executor_shutdown(executor));
  team_join(submitters);
  for (int i = 0; i < WORKERS + ROOM; i++) let_one_task_end();
  finish_probes(executor);
  sem_destroy(&permits);
  return switches;
}

Test(herd, room_for_one_task_does_not_wake_every_submitter) {
  check_no_herd(switches_with_submitters);
}

Test(completion_queues, a_destroyed_one_keeps_nothing_for_a_pending_future) {
  struct pending never = pending_create();
  baseline = heap_in_use();
  for (int i = 0; i < 20000; i++) {
    filch_completion_queue *made = NULL;
    CHECK_OK(filch_completion_queue_create(&made));
    CHECK_OK(filch_completion_queue_add(made, never.future));
    filch_completion_queue_destroy(made);
  }
  await_heap_within(MIB);
  pending_release(never);
}

enum { VISITORS = 300 };

static void visit_with_the_others(void *everyone, unsigned index) {
  (void)index;
  filch_join(NULL, latch_meet, everyone, do_nothing, NULL);
}

Test(outside_threads, a_pool_keeps_little_for_a_crowd_that_has_left) {
  filch_common_pool();
  baseline = heap_in_use();
  team_join(team_start(VISITORS, visit_with_the_others, &(struct latch){VISITORS}));
  await_heap_within(2 * MIB);
}
