// However work arrives, it gets a thread if the pool may start one.
#include <criterion/criterion.h>

#include "tests/combined/callers.h"
#include "tests/combined/pieces.h"

// Each of these returns only once `parties` threads have run its pieces at the same time.

static int parties;

static void meet_in_each_iteration(size_t begin, size_t end, void *latch) {
  for (; begin < end; begin++) latch_meet(latch);
}

static void meet_in_a_loop(void *unused) {
  (void)unused;
  filch_for(NULL, 0, (size_t)parties, meet_in_each_iteration, &(struct latch){parties});
}

static void meet_in_forks(void *unused) {
  (void)unused;
  check_threads_meet(NULL, parties);
}

static struct latch spawns_meeting, spawns_left;

static void meet_and_leave(void *unused) {
  (void)unused;
  latch_meet(&spawns_meeting);
  latch_arrive(&spawns_left);
}

static void meet_in_spawns(void *unused) {
  spawns_meeting.count = spawns_left.count = parties;
  for (int i = 1; i < parties; i++) CHECK_OK(filch_spawn(NULL, meet_and_leave, unused));
  meet_and_leave(unused);
  latch_wait(&spawns_left);
}

static int meet_task(void *latch) {
  latch_meet(latch);
  return 0;
}

static void meet_in_a_group(void *unused) {
  (void)unused;
  struct latch meeting = {parties};
  filch_group *group = group_on(NULL);
  for (int i = 0; i < parties; i++) CHECK_OK(filch_group_spawn(group, meet_task, &meeting));
  CHECK_OK(filch_group_destroy(group));
}

static void (*const meetings[])(void *) = {meet_in_a_loop, meet_in_forks, meet_in_spawns,
                                           meet_in_a_group};

static void meet_once_released(void *meeting) {
  probe_run(&probes['A']);
  meetings[*(size_t *)meeting](NULL);
}

static unsigned threads_used_by(void (*fn)(void *), filch_executor_config config) {
  filch_executor *executor = executor_from(config);
  run_as_task(executor, fn, NULL);
  unsigned threads = counters_of(executor).largest_threads;
  finish_probes(executor);
  return threads;
}

static void expect_four(void) { parties = 4; }

TestSuite(executor_pieces, .init = expect_four);

Test(executor_pieces, a_loop_starts_the_threads_of_a_new_executor) {
  cr_assert_eq(threads_used_by(meet_in_a_loop, filch_preset_fixed(4)), 4);
}

Test(executor_pieces, forks_start_the_threads_of_a_new_executor) {
  cr_assert_eq(threads_used_by(meet_in_forks, filch_preset_fixed(4)), 4);
}

Test(executor_pieces, spawns_start_the_threads_of_a_new_executor) {
  cr_assert_eq(threads_used_by(meet_in_spawns, filch_preset_fixed(4)), 4);
}

Test(executor_pieces, group_tasks_start_the_threads_of_a_new_executor) {
  cr_assert_eq(threads_used_by(meet_in_a_group, filch_preset_fixed(4)), 4);
}

Test(executor_pieces, they_start_threads_beyond_the_core) {
  for (size_t i = 0; i < LENGTH(meetings); i++) {
    cr_assert_eq(threads_used_by(meetings[i], config_sized(1, 4, FILCH_UNBOUNDED)), 4);
  }
}

static void block_briefly(size_t begin, size_t end, void *unused) {
  (void)unused;
  for (; begin < end; begin++) CHECK_OK(filch_sleep(100 * MICROSECOND));
}

static void want_many_threads(void *unused) {
  meet_in_a_loop(unused);
  filch_for(NULL, 0, 64, block_briefly, unused);
}

Test(executor_pieces, they_start_no_thread_beyond_the_maximum) {
  cr_assert_eq(threads_used_by(want_many_threads, config_sized(1, 4, FILCH_UNBOUNDED)), 4);
}

// `lose_threads` is called while one task is held, just before that task splits its work.
static void check_threads_come_back(filch_executor_config config,
                                    void (*lose_threads)(filch_executor *)) {
  for (size_t i = 0; i < LENGTH(meetings); i++) {
    filch_executor *executor = executor_from(config);
    CHECK(filch_executor_prestart(executor, 4) > 0);
    probes['A'].runs = 0;
    hold_probe('A');
    struct call task = {.fn = meet_once_released, .arg = &i};
    start_task(&task, executor);
    await_probe_start('A');
    lose_threads(executor);
    release_probe('A');
    finish_task(&task);
    cr_assert_eq(counters_of(executor).largest_threads, 4);
    finish_probes(executor);
  }
}

static void shut_down(filch_executor *executor) {
  CHECK_OK(filch_executor_shutdown(executor));
  await_asleep(WORKER_NAME);
}

Test(executor_pieces, they_get_threads_after_shutdown) {
  check_threads_come_back(config_sized(4, 4, FILCH_UNBOUNDED), shut_down);
}

enum { DRAINING_LOOPS = 200 };

static void loop_often_once_released(void *unused) {
  probe_run(&probes['A']);
  for (int i = 0; i < DRAINING_LOOPS; i++) {
    meet_in_a_loop(unused);
    sleep_for(300 * MICROSECOND);  // so that the other threads go idle
  }
}

static void count_thread(void *starts) { ++*(atomic_uint *)starts; }

Test(executor_pieces, loops_after_shutdown_do_not_each_start_a_thread) {
  parties = 2;
  atomic_uint starts = 0;
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.user = &starts;
  hooks.thread_start = count_thread;
  filch_executor_config config = config_sized(2, 2, FILCH_UNBOUNDED);
  config.hooks = &hooks;
  filch_executor *executor = executor_from(config);
  struct call task = {.fn = loop_often_once_released};
  hold_probe('A');
  start_task(&task, executor);
  await_probe_start('A');
  shut_down(executor);
  release_probe('A');
  finish_task(&task);
  finish_probes(executor);
  cr_assert_lt(starts, DRAINING_LOOPS / 4, "%u threads started", starts);
}

static void await_one_thread(filch_executor *executor) {
  AWAIT(counters_of(executor).threads == 1);
}

Test(executor_pieces, they_get_threads_after_the_core_has_timed_out) {
  filch_executor_config config = config_sized(4, 4, FILCH_UNBOUNDED);
  config.core_threads_time_out = true;
  config.keep_alive_ns = 5 * MILLISECOND;
  check_threads_come_back(config, await_one_thread);
}

static void answer(void *promise) {
  CHECK_OK(filch_promise_complete(promise, box(1)));
  filch_promise_release(promise);
}

static int answer_in_group(void *promise) {
  answer(promise);
  return 0;
}

static void ask_a_spawn(void *arg) {
  const struct pending *pending = arg;
  probe_run(&probes['A']);
  CHECK_OK(filch_spawn(NULL, answer, pending->promise));
  CHECK_OK(filch_future_get(pending->future, FILCH_FOREVER, NULL));
}

static void ask_a_group(void *arg) {
  const struct pending *pending = arg;
  probe_run(&probes['A']);
  filch_group *group = group_on(NULL);
  CHECK_OK(filch_group_spawn(group, answer_in_group, pending->promise));
  CHECK_OK(filch_future_get(pending->future, FILCH_FOREVER, NULL));
  CHECK_OK(filch_group_destroy(group));
}

static void check_is_answered_during_destroy(void (*ask)(void *)) {
  filch_executor_config config = config_sized(4, 8, FILCH_UNBOUNDED);
  config.max_spares = 4;
  config.stall_watch = true;
  filch_executor *executor = executor_from(config);
  cr_assert_eq(filch_executor_prestart(executor, 4), 4);
  struct pending pending = pending_create();
  hold_probe('A');
  CHECK_OK(filch_execute(executor, ask, &pending));
  await_probe_start('A');
  struct call destroyer = {.fn = destroy_executor, .arg = executor};
  start_thread(&destroyer);
  cr_assert_not(has_returned_at_rest(&destroyer));
  release_probe('A');
  finish_thread(&destroyer);
  cr_assert_eq(number_in(pending.future), 1);
  filch_future_release(pending.future);
}

Test(executor_pieces, a_spawn_runs_while_its_executor_is_being_destroyed) {
  check_is_answered_during_destroy(ask_a_spawn);
}

Test(executor_pieces, a_groups_task_runs_while_its_executor_is_being_destroyed) {
  check_is_answered_during_destroy(ask_a_group);
}

// Stays on its CPU, so that the library cannot take the thread for a blocked one.
static void meet_computing(struct latch *meeting) {
  if (!latch_is_open(meeting)) latch_arrive(meeting);
  for (int64_t began = now_ns(); !latch_is_open(meeting);) CHECK(now_ns() - began < HANG_TIME);
}

static void meet_computing_in_each(size_t begin, size_t end, void *latch) {
  for (; begin < end; begin++) meet_computing(latch);
}

static void meet_in_a_computing_loop(void *unused) {
  (void)unused;
  filch_for(NULL, 0, (size_t)parties, meet_computing_in_each, &(struct latch){parties});
}

static void compute(size_t begin, size_t end, void *unused) {
  (void)unused;
  spin_for((int64_t)(end - begin) * 100 * MICROSECOND);
}

static void meet_and_compute(void *unused) {
  meet_in_a_computing_loop(unused);
  filch_for(NULL, 0, 256, compute, unused);
}

static void use_two_cpus(void) {
  unsetenv("FILCH_PARALLELISM");
  confine_to_cpus(2);
  parties = 2;
}

static void skip_on_one_cpu(void) {
  if (filch_cpu_count() < 2) cr_skip_test("needs two CPUs");
}

TestSuite(cached_pieces, .init = use_two_cpus);

Test(cached_pieces, computing_pieces_get_about_a_thread_for_each_cpu) {
  skip_on_one_cpu();
  unsigned threads = threads_used_by(meet_and_compute, filch_preset_cached());
  // A thread that is asleep in a join or on a lock may be made up for.
  cr_assert(threads >= 2 && threads <= 4, "%u threads", threads);
}

Test(cached_pieces, pieces_that_block_without_saying_so_get_more_threads_than_cpus) {
  parties = 6;
  for (size_t i = 0; i < LENGTH(meetings); i++) {
    cr_assert_geq(threads_used_by(meetings[i], filch_preset_cached()), 6);
  }
}

// It computes, so only the declaration can tell the library.
static void meet_declared_in_each(size_t begin, size_t end, void *latch) {
  filch_blocking_begin();
  meet_computing_in_each(begin, end, latch);
  filch_blocking_end();
}

static void meet_in_a_declared_loop(void *unused) {
  (void)unused;
  filch_for(NULL, 0, (size_t)parties, meet_declared_in_each, &(struct latch){parties});
}

Test(cached_pieces, pieces_that_declare_their_blocking_get_more_threads_than_cpus) {
  parties = 5;
  cr_assert_geq(threads_used_by(meet_in_a_declared_loop, filch_preset_cached()), 5);
}

static void submit_three_held(void *executor) { CHECK(submit_held_probes(executor, 1, 3) == 3); }

Test(executor_tasks, those_that_do_not_fork_start_no_thread_beyond_the_core) {
  filch_executor *executor = executor_sized(2, 8, FILCH_UNBOUNDED);
  run_as_task(executor, submit_three_held, executor);
  cr_assert_eq(submit_held_probes(executor, 4, 6), 3);
  await_probe_start(2);
  await_asleep(WORKER_NAME);
  cr_assert_eq(counters_of(executor).largest_threads, 2);
  cr_assert_eq(counters_of(executor).queued, 4);
  finish_probes(executor);
}

struct rush {
  filch_executor *executor;
  struct latch start, end;
  atomic_uint accepted, rejected;
};

// Each task keeps its thread, so the submitters are mostly waiting their turn to start one.
static void submit_until_refused(void *arg, unsigned index) {
  (void)index;
  struct rush *rush = arg;
  latch_meet(&rush->start);
  filch_status status = FILCH_OK;
  for (int i = 0; i < 20 && !status; i++) {
    status = filch_execute(rush->executor, latch_wait, &rush->end);
    if (!status && ++rush->accepted == 6) CHECK_OK(filch_executor_shutdown(rush->executor));
  }
  if (status == FILCH_REJECTED) rush->rejected++;
}

Test(executor_tasks, a_cached_executor_that_is_being_shut_down_never_says_it_is_full) {
  enum { SUBMITTERS = 6 };
  for (int round = 0; round < 200; round++) {
    struct rush rush = {
        .executor = executor_from(filch_preset_cached()), .start = {SUBMITTERS}, .end = {1}};
    team_join(team_start(SUBMITTERS, submit_until_refused, &rush));
    latch_arrive(&rush.end);
    CHECK_OK(filch_executor_destroy(rush.executor));
    cr_assert_eq(rush.rejected, 0, "in round %d", round);
  }
}

static void schedule_probe(filch_executor *executor, int id) {
  filch_callable callable = probe_callable(id);
  CHECK_OK(filch_schedule(executor, &callable, MILLISECOND, &probes[id].future));
}

static void check_due_task_gets_a_second_thread(filch_executor_config config, const char *queued) {
  filch_executor *executor = executor_from(config);
  occupy_worker(executor, 'A');
  submit_probes(executor, queued);
  schedule_probe(executor, 'T');
  cr_assert_eq(status_of(probes['T'].future), FILCH_OK);
  cr_assert_eq(counters_of(executor).largest_threads, 2);
  finish_probes(executor);
}

Test(due_tasks, one_starts_a_thread_in_a_cached_executor) {
  check_due_task_gets_a_second_thread(filch_preset_cached(), "");
}

Test(due_tasks, one_starts_a_thread_below_the_core) {
  check_due_task_gets_a_second_thread(filch_preset_fixed(4), "");
}

Test(due_tasks, one_starts_a_thread_beyond_the_core_if_the_queue_is_full) {
  check_due_task_gets_a_second_thread(config_sized(1, 4, 1), "B");
}

Test(due_tasks, one_starts_no_thread_beyond_the_core_while_the_queue_has_room) {
  filch_executor *executor = executor_sized(1, 4, 2);
  occupy_worker(executor, 'A');
  schedule_probe(executor, 'T');
  AWAIT(counters_of(executor).queued == 1);
  await_asleep(WORKER_NAME);
  cr_assert_eq(counters_of(executor).largest_threads, 1);
  finish_probes(executor);
}

// The common pool has one worker here, and no stall watch that could add another.
static void use_default_common_pool(void) {
  use_two_cpus();
  CHECK_OK(filch_pool_set_spares(NULL, FILCH_DEFAULT_MAX_SPARES, false));
}

TestSuite(waiting_host, .init = use_default_common_pool);

static int meet_as_task(void *latch, void **result) {
  (void)result;
  meet_computing(latch);
  return 0;
}

Test(waiting_host, one_spare_stands_in_for_it_during_invoke_all) {
  skip_on_one_cpu();
  struct latch meeting = {2};
  filch_callable tasks[40];
  filch_future *futures[LENGTH(tasks)];
  for (size_t i = 0; i < LENGTH(tasks); i++) {
    tasks[i] = (filch_callable){.fn = meet_as_task, .arg = &meeting};
  }
  CHECK_OK(filch_invoke_all(NULL, tasks, LENGTH(tasks), FILCH_FOREVER, futures));
  for (size_t i = 0; i < LENGTH(tasks); i++) consume(futures[i]);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

Test(waiting_host, a_spare_stands_in_for_it_at_a_completion_queue) {
  skip_on_one_cpu();
  struct latch meeting = {2};
  filch_completion_queue *queue = NULL;
  CHECK_OK(filch_completion_queue_create(&queue));
  for (int i = 0; i < 2; i++) {
    filch_future *future = future_of_task(NULL, meet_as_task, &meeting);
    CHECK_OK(filch_completion_queue_add(queue, future));
    filch_future_release(future);
  }
  for (int i = 0; i < 2; i++) {
    filch_future *future = NULL;
    CHECK_OK(filch_completion_queue_take(queue, FILCH_FOREVER, &future));
    consume(future);
  }
  filch_completion_queue_destroy(queue);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

static struct latch looping = {1};

static void arrive_and_meet_computing(size_t begin, size_t end, void *latch) {
  if (begin == 0) latch_arrive(&looping);
  meet_computing_in_each(begin, end, latch);
}

static void announce_a_computing_loop(void *unused) {
  (void)unused;
  filch_for(NULL, 0, 2, arrive_and_meet_computing, &(struct latch){2});
}

Test(waiting_host, a_spare_stands_in_for_it_if_a_task_has_forked) {
  skip_on_one_cpu();
  struct call task = {.fn = announce_a_computing_loop};
  start_task(&task, NULL);
  latch_wait(&looping);
  cr_assert_eq(filch_future_get(task.future, FILCH_FOREVER, NULL), FILCH_OK);
  finish_task(&task);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

// Returns with the worker held in probe A, which `task` must run, and `host` asleep in a get.
static void put_host_to_sleep(struct call *host, struct call *task) {
  hold_probe('A');
  start_task(task, NULL);
  await_probe_start('A');
  *host = (struct call){.fn = consume, .arg = filch_future_retain(task->future)};
  start_thread(host);
  await_asleep("team");
}

static void fork_once_released(void *unused) {
  probe_run(&probes['A']);
  meet_in_a_computing_loop(unused);
}

Test(waiting_host, a_spare_stands_in_for_it_if_a_task_forks_while_it_sleeps) {
  skip_on_one_cpu();
  struct call host, task = {.fn = fork_once_released};
  put_host_to_sleep(&host, &task);
  release_probe('A');
  finish_thread(&host);
  finish_task(&task);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

Test(waiting_host, a_spare_stands_in_for_it_if_a_task_is_queued_while_it_sleeps) {
  skip_on_one_cpu();
  struct call host, task = {.fn = probe_run, .arg = &probes['A']};
  put_host_to_sleep(&host, &task);
  run_as_task(NULL, do_nothing, NULL);
  release_probe('A');
  finish_thread(&host);
  finish_task(&task);
  cr_assert_eq(counters_of(NULL).largest_threads, 2);
}

Test(waiting_host, no_spare_starts_if_no_work_waits) {
  struct call host, task = {.fn = probe_run, .arg = &probes['A']};
  put_host_to_sleep(&host, &task);
  release_probe('A');
  finish_thread(&host);
  finish_task(&task);
  cr_assert_eq(counters_of(NULL).largest_threads, 1);
}

static void get_a_new_task(void *status) {
  filch_future *future = future_of_task(NULL, succeed, NULL);
  *(filch_status *)status = filch_future_get(future, HANG_TIME, NULL);
  filch_future_release(future);
}

static void have_the_caller_steal_back(void *status) {
  run_on_thief(JOIN, NULL, get_a_new_task, status);
}

Test(waiting_worker, a_joiner_gets_a_spare_when_the_caller_that_stole_from_it_needs_one) {
  setenv("FILCH_PARALLELISM", "1", true);
  filch_status status = FILCH_INVALID;
  run_on_thief(JOIN, NULL, have_the_caller_steal_back, &status);
  cr_assert_eq(status, FILCH_OK);
}

static struct latch queued_task_ran = {1};

static void block_once_released(void *unused) {
  (void)unused;
  probe_run(&probes['A']);
  filch_blocking_begin();
  latch_wait(&queued_task_ran);
  filch_blocking_end();
}

static void queue_a_task_behind_the_spare(void *unused) {
  struct call blocker = {.fn = block_once_released, .arg = unused};
  hold_probe('A');
  start_task(&blocker, NULL);
  await_probe_start('A');
  CHECK_OK(filch_execute(NULL, latch_arrive, &queued_task_ran));
  release_probe('A');
  finish_task(&blocker);
}

static void join_a_piece_that_queues_tasks(void *unused) {
  run_on_thief(JOIN, NULL, queue_a_task_behind_the_spare, unused);
}

Test(waiting_worker, a_queued_task_gets_a_thread_when_a_joiners_spare_blocks) {
  setenv("FILCH_PARALLELISM", "1", true);
  CHECK_OK(filch_pool_set_spares(NULL, FILCH_DEFAULT_MAX_SPARES, false));
  run_on_thief(JOIN, NULL, join_a_piece_that_queues_tasks, NULL);
}

// The only worker of `home` waits for work elsewhere, and that work needs a task to run on `home`.

static filch_pool *home;
static bool asks_late;
static struct latch asking;

static void ask_home(void *unused) {
  (void)unused;
  struct pending pending = pending_create();
  if (!asks_late) CHECK_OK(filch_spawn(home, answer, pending.promise));
  latch_arrive(&asking);
  if (asks_late) {
    await_asleep(WORKER_NAME);
    CHECK_OK(filch_spawn(home, answer, pending.promise));
  }
  CHECK(number_in(pending.future) == 1);
  filch_future_release(pending.future);
}

static filch_pool *pool_elsewhere(void) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 1;
  filch_pool *pool = NULL;
  CHECK_OK(filch_pool_create(&config, &pool));
  return pool;
}

static void wait_in_executor_destroy(void *unused) {
  filch_executor *executor = executor_from(filch_preset_single());
  CHECK_OK(filch_execute(executor, ask_home, unused));
  latch_wait(&asking);
  CHECK_OK(filch_executor_destroy(executor));
}

static void wait_in_pool_destroy(void *unused) {
  filch_pool *pool = pool_elsewhere();
  CHECK_OK(filch_spawn(pool, ask_home, unused));
  latch_wait(&asking);
  CHECK_OK(filch_pool_destroy(pool));
}

static void wait_for_piece(void *kind) {
  filch_pool *pool = pool_elsewhere();
  run_on_thief(*(enum piece_kind *)kind, pool, ask_home, NULL);
  CHECK_OK(filch_pool_destroy(pool));
}

static void check_gets_a_spare(void (*wait)(void *), void *arg) {
  for (int late = 0; late < 2; late++) {
    asks_late = late;
    asking.count = 1;
    home = pool_of(1);
    run_on_worker(home, wait, arg);
    filch_metrics metrics = FILCH_METRICS_INIT;
    CHECK_OK(filch_pool_metrics(home, &metrics));
    cr_assert_geq(metrics.largest_threads, 2);
    CHECK_OK(filch_pool_destroy(home));
  }
}

Test(waiting_worker, destroying_an_executor_gets_a_spare) {
  check_gets_a_spare(wait_in_executor_destroy, NULL);
}

Test(waiting_worker, destroying_a_pool_gets_a_spare) {
  check_gets_a_spare(wait_in_pool_destroy, NULL);
}

Test(waiting_worker, waiting_for_another_pools_group_gets_a_spare) {
  check_gets_a_spare(wait_for_piece, &(enum piece_kind){GROUP});
}

Test(waiting_worker, joining_any_kind_of_piece_on_another_pool_gets_a_spare) {
  FOR_EACH_PIECE_KIND(kind) {
    if (kind != GROUP) check_gets_a_spare(wait_for_piece, &kind);
  }
}
