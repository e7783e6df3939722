// What a child can do with the library, and with the objects of its parent.
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

static struct {
  filch_pool *common, *pool;
  filch_executor *executor;
  filch_group *group;
  filch_promise *promise;
  filch_future *promised, *queued;
  filch_completion_queue *completions;
  int descriptor;
  struct latch release;
  atomic_int *runs;  // shared with the children, so that a run in any of them counts
} parent = {.release = {1}};

static int count_run(void *unused, void **result) {
  (void)unused, (void)result;
  ++*parent.runs;
  return 0;
}

static int count_group_run(void *unused) { return count_run(unused, NULL); }
static void count_plain_run(void *unused) { count_run(unused, NULL); }

static void share_the_count(void) {
  parent.runs =
      mmap(NULL, sizeof *parent.runs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(parent.runs != MAP_FAILED);
}

static void hold_worker(void *started) {
  latch_arrive(started);
  while (!latch_is_open(&parent.release)) sleep_for(10 * MILLISECOND);
}

// Leaves three tasks waiting behind held workers.
static void make_objects(void) {
  share_the_count();
  parent.common = filch_common_pool();
  parent.pool = pool_of(1);
  parent.executor = executor_of(1);
  compute_in(parent.pool);
  struct latch started = {2};
  CHECK(filch_spawn(parent.pool, hold_worker, &started) == FILCH_OK);
  CHECK(filch_execute(parent.executor, hold_worker, &started) == FILCH_OK);
  latch_wait(&started);
  CHECK(filch_spawn(parent.pool, count_plain_run, NULL) == FILCH_OK);
  CHECK(filch_submit(parent.executor, count_run, NULL, &parent.queued) == FILCH_OK);
  CHECK(filch_group_create(parent.pool, NULL, &parent.group) == FILCH_OK);
  CHECK(filch_group_spawn(parent.group, count_group_run, NULL) == FILCH_OK);
  CHECK(filch_promise_create(NULL, &parent.promise, &parent.promised) == FILCH_OK);
  CHECK(filch_future_timeout(parent.promised, 3600 * SECOND) == FILCH_OK);
  CHECK(filch_completion_queue_create(&parent.completions) == FILCH_OK);
  CHECK(filch_completion_queue_add(parent.completions, parent.promised) == FILCH_OK);
  CHECK(filch_completion_queue_descriptor(parent.completions, &parent.descriptor) == FILCH_OK);
}

static void finish_objects(void) {
  CHECK(*parent.runs == 0);
  CHECK(poll(&(struct pollfd){.fd = parent.descriptor, .events = POLLIN}, 1, 0) == 0);
  latch_arrive(&parent.release);
  CHECK(filch_promise_complete(parent.promise, NULL) == FILCH_OK);
  CHECK(filch_future_get(parent.queued, HANG_TIME, NULL) == FILCH_OK);
  CHECK(filch_group_destroy(parent.group) == FILCH_OK);
  CHECK(filch_pool_destroy(parent.pool) == FILCH_OK);
  CHECK(filch_executor_destroy(parent.executor) == FILCH_OK);
  CHECK(*parent.runs == 3);
}

#define REFUSED(call) CHECK((call) == FILCH_INHERITED)

static void try_inherited_pool(void) {
  filch_pool *pool = parent.pool;
  filch_group *group = NULL;
  filch_metrics metrics = FILCH_METRICS_INIT;
  filch_worker_counters counters = FILCH_WORKER_COUNTERS_INIT;
  compute_in(pool);
  REFUSED(filch_spawn(pool, count_plain_run, NULL));
  REFUSED(filch_group_create(pool, NULL, &group));
  REFUSED(filch_group_spawn(parent.group, count_group_run, NULL));
  REFUSED(filch_group_wait(parent.group, NULL));
  REFUSED(filch_group_destroy(parent.group));
  REFUSED(filch_pool_set_spares(pool, 1, true));
  REFUSED(filch_pool_metrics(pool, &metrics));
  REFUSED(filch_pool_worker_counters(pool, 0, &counters));
  REFUSED(filch_pool_destroy(pool));
}

static void try_inherited_executor(void) {
  filch_executor *executor = parent.executor;
  filch_callable task = {.fn = count_run};
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  REFUSED(filch_execute(executor, count_plain_run, NULL));
  REFUSED(filch_submit_callable(executor, &task, NULL));
  REFUSED(filch_schedule(executor, &task, 0, NULL));
  REFUSED(filch_invoke_any(executor, &task, 1, FILCH_FOREVER, NULL, NULL));
  REFUSED(filch_executor_get_config(executor, &config));
  REFUSED(filch_executor_reconfigure(executor, &config));
  REFUSED(filch_executor_get_counters(executor, &counters));
  REFUSED(filch_executor_set_alarms(executor, NULL));
  REFUSED(filch_executor_set_autoscale(executor, NULL));
  REFUSED(filch_executor_shutdown_now(executor, NULL, NULL));
  REFUSED(filch_executor_await_termination(executor, FILCH_FOREVER));
  REFUSED(filch_executor_destroy(executor));
  CHECK(filch_executor_prestart(executor, 1) == 0);
  CHECK(filch_executor_state_of(executor) == FILCH_EXECUTOR_TERMINATED);
}

static int pass_on(void *unused, void *value, void **result) {
  (void)unused;
  return echo(value, result);
}

static void try_inherited_futures(void) {
  REFUSED(filch_future_get(parent.queued, FILCH_FOREVER, NULL));
  REFUSED(filch_future_get(parent.promised, FILCH_FOREVER, NULL));
  REFUSED(filch_future_cancel(parent.queued, true, NULL));
  REFUSED(filch_promise_complete(parent.promise, NULL));
  filch_future *other = parent.queued;
  REFUSED(filch_future_timeout(parent.queued, 0));
  REFUSED(filch_future_then(&other, pass_on, NULL, NULL));
  REFUSED(filch_future_all_of(&parent.queued, 1, &other));
  REFUSED(filch_completion_queue_take(parent.completions, FILCH_FOREVER, &other));
  filch_completion_queue_destroy(parent.completions);
  filch_future_release(parent.queued);
  filch_future_release(parent.promised);
  filch_promise_release(parent.promise);
}

static void live_as_a_child(void) {
  try_inherited_pool();
  try_inherited_executor();
  try_inherited_futures();
  CHECK(thread_count("") == 1);
  share_a_fork(parent.common);
  use_everything();
}

SCENARIO(children_of_a_busy_parent_work) {
  make_objects();
  start_endless_load();
  for (unsigned i = rounds(250); i > 0; i--) CHECK(in_child(live_as_a_child) == 0);
  finish_objects();
}

static void breed(void) {
  static int generations;
  use_everything();
  free_a_burst_of_futures();
  try_inherited_pool();
  if (++generations < 3) CHECK(in_child(breed) == 0);
  CHECK(filch_finalise() == FILCH_OK);
  AWAIT(thread_count("") == 1);
}

SCENARIO(a_child_can_fork_and_finalise) {
  make_objects();
  CHECK(in_child(breed) == 0);
  finish_objects();
}

static void expect_one_pool(void *count, const filch_metrics *metrics) {
  CHECK(++*(int *)count == 1 && metrics->core_threads == 3 && metrics->max_spares == 5);
}

static void resize_common_pool(void) {
  CHECK(setenv("FILCH_PARALLELISM", "3", 1) == 0);
  CHECK(filch_pool_workers(parent.common) == 3);
  int count = 0;
  CHECK(filch_metrics_each(expect_one_pool, &count) == FILCH_OK && count == 1);
}

SCENARIO(a_child_sizes_its_own_common_pool) {
  CHECK(setenv("FILCH_PARALLELISM", "1", 1) == 0);
  make_objects();
  CHECK(filch_pool_set_spares(NULL, 5, true) == FILCH_OK);
  CHECK(in_child(resize_common_pool) == 0);
  finish_objects();
}

static void outlast_the_timer(void) {
  filch_future *later = NULL;
  CHECK(filch_schedule(NULL, &(filch_callable){.fn = echo}, 60 * MILLISECOND, &later) == FILCH_OK);
  CHECK(filch_future_get(later, HANG_TIME, NULL) == FILCH_OK);
}

SCENARIO(a_timer_fires_in_the_parent_alone) {
  share_the_count();
  filch_future *timer = NULL;
  CHECK(filch_schedule(NULL, &(filch_callable){.fn = count_run}, 50 * MILLISECOND, &timer) ==
        FILCH_OK);
  CHECK(in_child(outlast_the_timer) == 0);
  CHECK(filch_future_get(timer, HANG_TIME, NULL) == FILCH_OK && *parent.runs == 1);
}

static void work_and_finalise(void) {
  use_everything();
  CHECK(!filch_is_interrupted());
  CHECK(filch_finalise() == FILCH_OK);
}

static void fork_a_child(void *unused) {
  (void)unused;
  CHECK(in_child(work_and_finalise) == 0);
}

SCENARIO(a_task_forks_a_child_that_works) {
  run_on(NULL, fork_a_child, NULL);
  run_on(executor_of(1), fork_a_child, NULL);
  filch_join(pool_of(1), fork_a_child, NULL, fork_a_child, NULL);
}

static struct latch queued = {1}, reaped = {1};

static void fork_and_return(void *unused) {
  (void)unused;
  latch_wait(&queued);
  pid_t child = fork();
  if (child == 0) return;
  CHECK(status_of(child) == 0 && *parent.runs == 0);
  latch_arrive(&reaped);
}

SCENARIO(a_task_that_returns_in_the_child_ends_it) {
  share_the_count();
  filch_pool *pool = pool_of(1);
  CHECK(filch_spawn(pool, fork_and_return, NULL) == FILCH_OK);
  CHECK(filch_spawn(pool, count_plain_run, NULL) == FILCH_OK);
  latch_arrive(&queued);
  CHECK(filch_pool_destroy(pool) == FILCH_OK && *parent.runs == 1);
}

static int fork_in_group(void *unused) {
  fork_and_return(unused);
  return 0;
}

SCENARIO(a_group_task_that_returns_in_the_child_ends_it) {
  share_the_count();
  filch_group *group = NULL;
  CHECK(filch_group_create(pool_of(1), NULL, &group) == FILCH_OK);
  CHECK(filch_group_spawn(group, fork_in_group, NULL) == FILCH_OK);
  CHECK(filch_group_spawn(group, count_group_run, NULL) == FILCH_OK);
  latch_arrive(&queued);
  latch_wait(&reaped);
  CHECK(filch_group_destroy(group) == FILCH_OK && *parent.runs == 1);
}

static int fork_in_submitted_task(void *unused, void **result) {
  (void)result;
  return fork_in_group(unused);
}

static int count_stage_run(void *unused, filch_outcome outcome) {
  (void)outcome;
  return count_run(unused, NULL);
}

SCENARIO(a_submitted_task_that_returns_in_the_child_runs_no_stage_or_cleanup) {
  share_the_count();
  filch_executor *executor = executor_of(1);
  filch_future *chain = NULL;
  filch_callable task = {.fn = fork_in_submitted_task, .cleanup = count_plain_run};
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  CHECK(filch_submit_callable(executor, &task, &chain) == FILCH_OK);
  CHECK(filch_future_observe(&chain, count_stage_run, NULL, &options) == FILCH_OK);
  latch_arrive(&queued);
  CHECK(filch_executor_destroy(executor) == FILCH_OK && *parent.runs == 2);
}

static void do_no_more(void) {}

SCENARIO(the_hosts_fork_handlers_can_use_the_library) {
  CHECK(pthread_atfork(use_everything, use_everything, use_everything) == 0);
  CHECK(in_child(do_no_more) == 0);
}
