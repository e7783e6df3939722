// The one wait: its line, and the last resorts of a helper and of a submitter.
#include "runtime/pool/wait.h"

#include "executor/core/executor.h"
#include "tests/model/scenario.h"

static _Atomic unsigned tokens;
static struct filch_eventcount eventcount;
static struct filch_waitlist line;

static void give_token(void) {
  FETCH_ADD(&tokens, 1, SEQ_CST);
  filch_eventcount_notify(&eventcount);
}

static bool take_token(void *unused) {
  (void)unused;
  unsigned count = LOAD(&tokens, SEQ_CST);
  while (count > 0 && !CAS(&tokens, &count, count - 1, SEQ_CST, SEQ_CST)) {
  }
  return count > 0;
}

static filch_status await_token(int64_t timeout) {
  return filch_wait(&(struct filch_wait){
      .is_ready = take_token, .eventcount = &eventcount, .timeout_ns = timeout, .line = &line});
}

static void *keep_a_token(void *unused) {
  EXPECT(await_token(FILCH_FOREVER) == FILCH_OK);
  return unused;
}

static void *borrow_a_token(void *unused) {
  if (await_token(MILLISECONDS) == FILCH_OK) give_token();
  return unused;
}

// The first in line may be woken for the token and time out all the same.
static void the_first_in_line_times_out(void) {
  model_set_cpus(1);
  model_explore(false);
  pthread_t impatient = start(borrow_a_token, NULL);
  model_await_rest();
  model_explore(true);
  pthread_t patient = start(keep_a_token, NULL);
  give_token();
  finish(patient);
  finish(impatient);
}
MODEL_TEST(wait, the_first_in_line_times_out, BOUNDED(2, 1))

static void a_line_loses_no_wake_up(void) {
  model_set_cpus(1);
  pthread_t takers[] = {start(borrow_a_token, NULL), start(keep_a_token, NULL),
                        start(borrow_a_token, NULL), start(keep_a_token, NULL)};
  for (size_t i = 0; i < 2; i++) {
    if (model_choose(2)) model_await_rest();
    give_token();
  }
  for (size_t i = 0; i < 4; i++) finish(takers[i]);
  EXPECT(LOAD(&tokens, RELAXED) == 0);
}
MODEL_TEST(wait, a_line_loses_no_wake_up, RANDOM(6000))

static filch_executor *executor;
static filch_promise *promise;
static filch_future *promised, *trigger;
static cue is_done;

static void execute(void (*task)(void *), void *arg) {
  EXPECT(filch_execute(executor, task, arg) == FILCH_OK);
}

static int keep_promise(void *unused, void **result) {
  (void)unused, (void)result;
  EXPECT(filch_promise_complete(promise, NULL) == FILCH_OK);
  return 0;
}

static int keep_promise_in_stage(void *unused, void *value, void **result) {
  (void)value;
  return keep_promise(unused, result);
}

static void await_promise(void *unused) {
  (void)unused;
  EXPECT(filch_future_get(promised, FILCH_FOREVER, NULL) == FILCH_OK);
}

// The path goes to the promise, which only the other input can keep.
static void await_promise_and_keeper(void *unused) {
  filch_future *inputs[] = {promised, trigger, promised}, *all = NULL;
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.executor = executor;
  EXPECT((trigger ? filch_future_then(&inputs[1], keep_promise_in_stage, unused, &options)
                  : filch_submit(executor, keep_promise, unused, &inputs[1])) == FILCH_OK);
  EXPECT(filch_future_all_of(inputs, 3, &all) == FILCH_OK);
  EXPECT(filch_future_get(all, FILCH_FOREVER, NULL) == FILCH_OK);
  filch_future_release(all);
  filch_future_release(inputs[1]);
  give_cue(&is_done);
}

// The executor starves as the helper or the other worker begins to wait. The keeper is queued
// already, or is a stage that is queued at any time.
static void a_helper_on_a_starved_executor(void) {
  model_set_cpus(1);
  unsigned workers = 1 + model_choose(2);
  executor = new_executor(filch_preset_fixed(workers));
  filch_promise *release = NULL;
  EXPECT(filch_promise_create(NULL, &promise, &promised) == FILCH_OK);
  if (model_choose(2)) EXPECT(filch_promise_create(NULL, &release, &trigger) == FILCH_OK);
  if (workers == 2) execute(await_promise, NULL);
  execute(await_promise_and_keeper, NULL);
  if (model_choose(2)) model_await_rest();
  if (release) EXPECT(filch_promise_complete(release, NULL) == FILCH_OK);
  await_cue(&is_done);
  end_executor(executor);
  filch_promise_release(release);
  filch_promise_release(promise);
  filch_future_release(promised);
}
MODEL_TEST(wait, a_helper_on_a_starved_executor, RANDOM(6000))

static void create_with_room_for_one(void) {
  model_set_cpus(1);
  filch_executor_config config = filch_preset_fixed(2);
  config.queue_capacity = 1;
  config.policy = FILCH_POLICY_WAIT;
  executor = new_executor(config);
}

static void do_nothing(void *unused) { (void)unused; }

// The second has to wait for the other worker.
static void submit_two(void *unused) {
  execute(do_nothing, unused);
  execute(do_nothing, unused);
  give_cue(&is_done);
}

static void room_comes_from_a_worker_that_awaits_a_promise(void) {
  create_with_room_for_one();
  EXPECT(filch_promise_create(NULL, &promise, &promised) == FILCH_OK);
  execute(await_promise, NULL);
  execute(submit_two, NULL);
  if (model_choose(2)) model_await_rest();
  keep_promise(NULL, NULL);
  await_cue(&is_done);
  end_executor(executor);
  filch_promise_release(promise);
  filch_future_release(promised);
}
MODEL_TEST(wait, room_comes_from_a_worker_that_awaits_a_promise, RANDOM(1500))

static cue is_stolen;

static void outlast_the_joiners_patience(void *unused) {
  (void)unused;
  give_cue(&is_stolen);
  filch_sleep(3 * MILLISECONDS);
}

static void fork_and_join(void *fork) {
  filch_join(NULL, wait_for_cue, (void *)&is_stolen, *(void (**)(void *))fork, NULL);
}

// The thief goes on to wait for room, while the joiner that it has woken still counts as asleep.
static void room_comes_from_a_joiner_that_was_woken(void) {
  create_with_room_for_one();
  void (*fork)(void *) = outlast_the_joiners_patience;
  execute(fork_and_join, (void *)&fork);
  await_cue(&is_stolen);
  execute(submit_two, NULL);
  await_cue(&is_done);
  end_executor(executor);
}
MODEL_TEST(wait, room_comes_from_a_joiner_that_was_woken, RANDOM(2500))

static cue may_submit;

static int keep_the_joiner_waiting(void *unused) {
  give_cue(&may_submit);
  outlast_the_joiners_patience(unused);
  return 0;
}

static void join_group(void *group) {
  await_cue(&is_stolen);
  EXPECT(filch_group_wait(group, NULL) == FILCH_OK);
}

static void submit_two_on_cue(void *unused) {
  await_cue(&may_submit);
  submit_two(unused);
}

static void room_comes_from_the_joiner_of_an_external(void) {
  create_with_room_for_one();
  filch_group *group = new_group(executor->pool);
  execute(join_group, group);
  execute(submit_two_on_cue, NULL);
  EXPECT(filch_group_spawn(group, keep_the_joiner_waiting, NULL) == FILCH_OK);
  EXPECT(filch_group_wait(group, NULL) == FILCH_OK);
  await_cue(&is_done);
  end_executor(executor);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
}
MODEL_TEST(wait, room_comes_from_the_joiner_of_an_external, RANDOM(2000))

static _Atomic unsigned refusals;

static void submit_until_refused(void *has_ended) {
  await_cue(&may_submit);
  filch_status status = FILCH_OK;
  for (size_t i = 0; i < 2 && !status; i++) status = filch_execute(executor, do_nothing, NULL);
  EXPECT(status == FILCH_OK || status == FILCH_WOULD_DEADLOCK);
  if (status) FETCH_ADD(&refusals, 1, RELAXED);
  give_cue(has_ended);
}

// One of them must give up, and that makes room for the other.
static void only_one_of_two_workers_gives_up(void) {
  create_with_room_for_one();
  static cue has_ended[2];
  for (size_t i = 0; i < 2; i++) execute(submit_until_refused, (void *)&has_ended[i]);
  give_cue(&may_submit);
  for (size_t i = 0; i < 2; i++) await_cue(&has_ended[i]);
  end_executor(executor);
  EXPECT(LOAD(&refusals, RELAXED) == 1);
}
MODEL_TEST(wait, only_one_of_two_workers_gives_up, RANDOM(3000))

static void submit_in_vain(void *unused) {
  give_cue(&is_stolen);
  execute(do_nothing, unused);
  EXPECT(filch_execute(executor, do_nothing, unused) == FILCH_WOULD_DEADLOCK);
  give_cue(&is_done);
}

static void a_thief_gives_up_once_its_joiner_sleeps(void) {
  create_with_room_for_one();
  void (*fork)(void *) = submit_in_vain;
  execute(fork_and_join, (void *)&fork);
  await_cue(&is_done);
  end_executor(executor);
}
MODEL_TEST(wait, a_thief_gives_up_once_its_joiner_sleeps, RANDOM(2000))
