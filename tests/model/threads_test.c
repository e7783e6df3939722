// An executor's threads coming and going: retirement and shutdown against submitters.
#include "executor/core/backlog.h"
#include "tests/model/scenario.h"

enum { TASKS = 4 };

static filch_executor *executor;
static struct parcel parcels[TASKS];
static filch_status statuses[TASKS];
static cue has_run[TASKS];

static void announce(void *parcel) {
  deliver(parcel);
  give_cue(&has_run[(struct parcel *)parcel - parcels]);
}

static filch_status execute(size_t index) {
  return statuses[index] = filch_execute(executor, announce, pack(&parcels[index]).arg);
}

static void create(filch_executor_config config) { executor = new_executor(config); }

// Each task that was accepted has been delivered once, and no other.
static void destroy_and_count(size_t tasks) {
  end_executor(executor);
  for (size_t i = 0; i < tasks; i++) EXPECT(parcels[i].deliveries == (statuses[i] == FILCH_OK));
}

static void execute_and_await(size_t index) {
  EXPECT(execute(index) == FILCH_OK);
  await_cue(&has_run[index]);
}

static filch_executor_config fleeting(unsigned most) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = 0;
  config.max_threads = most;
  config.keep_alive_ns = 1;
  return config;
}

static void the_last_worker_retires_against_a_submit(void) {
  create(fleeting(1));
  execute_and_await(0);
  execute_and_await(1);
  destroy_and_count(2);
}
MODEL_TESTS(threads, the_last_worker_retires_against_a_submit, BOUNDED(1, 1), RANDOM(5000))

static void *execute_and_await_last_two(void *unused) {
  execute_and_await(2);
  execute_and_await(3);
  return unused;
}

static void run_two_submitters(void) {
  pthread_t other = start(execute_and_await_last_two, NULL);
  execute_and_await(0);
  execute_and_await(1);
  finish(other);
  destroy_and_count(TASKS);
}

static void workers_retire_against_two_submitters(void) {
  filch_executor_config config = fleeting(2);
  config.core_threads = model_choose(3);
  config.core_threads_time_out = true;
  create(config);
  run_two_submitters();
}
MODEL_TEST(threads, workers_retire_against_two_submitters, RANDOM(5000))

// With no queue a task needs a sleeper or a new thread, and with a small one it needs room.
static void submitters_wait_for_room(void) {
  filch_executor_config config = fleeting(1 + model_choose(2));
  config.queue_capacity = model_choose(2);
  config.policy = FILCH_POLICY_WAIT;
  if (model_choose(2)) config.keep_alive_ns = FILCH_FOREVER;
  create(config);
  run_two_submitters();
}
MODEL_TEST(threads, submitters_wait_for_room, RANDOM(6000))

static void *resize(void *unused) {
  filch_executor_config config = fleeting(1);
  EXPECT(filch_executor_reconfigure(executor, &config) == FILCH_OK);
  return unused;
}

static _Atomic unsigned exits;
static cue all_have_left;

static void count_exit(void *unused) {
  (void)unused;
  if (FETCH_ADD(&exits, 1, RELAXED) == 1) give_cue(&all_have_left);
}

static void a_resize_reaches_every_sleeper(void) {
  filch_executor_hooks hooks = FILCH_EXECUTOR_HOOKS_INIT;
  hooks.thread_exit = count_exit;
  filch_executor_config config = filch_preset_fixed(2);
  config.keep_alive_ns = FILCH_FOREVER;
  config.hooks = &hooks;
  create(config);
  EXPECT(filch_executor_prestart(executor, 2) == 2);
  pthread_t other = start(resize, NULL);
  execute_and_await(0);
  finish(other);
  await_cue(&all_have_left);
  destroy_and_count(1);
}
MODEL_TEST(threads, a_resize_reaches_every_sleeper, RANDOM(3000))

static void *execute_two(void *unused) {
  for (size_t i = 1; i < 3; i++) EXPECT(execute(i) == FILCH_OK || statuses[i] == FILCH_SHUT_DOWN);
  return unused;
}

static void deliver_dropped(void *unused, const filch_task_view *task) {
  (void)unused;
  deliver(task->arg);
}

static void shut_down_against_a_submitter(filch_executor_config config, bool now) {
  create(config);
  model_explore(false);
  EXPECT(execute(0) == FILCH_OK);
  pthread_t submitter = start(execute_two, NULL);
  model_explore(true);
  EXPECT((now ? filch_executor_shutdown_now(executor, deliver_dropped, NULL)
              : filch_executor_shutdown(executor)) == FILCH_OK);
  EXPECT(filch_executor_await_termination(executor, FILCH_FOREVER) == FILCH_OK);
  // Read before the join: a task that ran after termination would race with this.
  int deliveries = parcels[0].deliveries + parcels[1].deliveries + parcels[2].deliveries;
  finish(submitter);
  EXPECT(deliveries == 1 + !statuses[1] + !statuses[2]);
  EXPECT(execute(3) == FILCH_SHUT_DOWN);
  destroy_and_count(TASKS);
}

static void shutdown_against_a_submit(void) {
  shut_down_against_a_submitter(filch_preset_single(), false);
}
MODEL_TESTS(threads, shutdown_against_a_submit, BOUNDED(1, 1), RANDOM(3000))

static void every_kind_of_shutdown(void) {
  filch_executor_config config = model_choose(2) ? fleeting(2) : filch_preset_fixed(2);
  config.queue_capacity = (size_t[]){0, 1, FILCH_UNBOUNDED}[model_choose(3)];
  config.policy = FILCH_POLICY_WAIT;
  shut_down_against_a_submitter(config, model_choose(2));
}
MODEL_TEST(threads, every_kind_of_shutdown, RANDOM(8000))

static void *execute_if_possible(void *first) {
  for (size_t i = (size_t)first; i < (size_t)first + 2; i++) {
    if (execute(i) == FILCH_OK) await_cue(&has_run[i]);
  }
  return NULL;
}

static void an_accepted_task_runs_despite_shortages(void) {
  create(fleeting(2));
  pthread_t other = start(execute_if_possible, (void *)2);
  model_run_short(true);
  execute_if_possible(NULL);
  finish(other);
  model_run_short(false);
  destroy_and_count(TASKS);
}
MODEL_TEST(threads, an_accepted_task_runs_despite_shortages, RANDOM(3000))

static void *execute_one(void *index) {
  execute((size_t)index);
  return NULL;
}

// The worker sleeps throughout, so only the thread that skips the entry can say that there is room.
static void a_skipped_entry_admits_a_waiting_submitter(void) {
  filch_executor_config config = filch_preset_single();
  config.queue_capacity = 1;
  config.policy = FILCH_POLICY_WAIT;
  create(config);
  model_explore(false);
  execute_and_await(0);
  model_await_rest();
  pthread_t stalled = start_stalled(execute_one, (void *)1);
  pthread_t waiting = start(execute_one, (void *)2);
  model_await_rest();
  struct filch_job taken;
  if (filch_backlog_take(executor, &taken)) taken.fn(taken.arg);
  model_run_short(true);  // the push that follows the skip may fail
  end_stall();
  finish(stalled);
  finish(waiting);
  model_run_short(false);
  destroy_and_count(3);
}
MODEL_TEST(threads, a_skipped_entry_admits_a_waiting_submitter, BOUNDED(0, 0))
