// Timeouts, watches, and delayed and periodic tasks. None may come early by the library's clock.
#include "tests/programs/engine/clock.h"
#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/tasks.h"
#include "tests/programs/features/venues.h"
#include "tests/support/check.h"

enum { DURATION };
#define DURATIONS "1 ms|3 ms|0 ms"

// Also notes when the node may be due.
static int64_t start_timing(struct node *node) {
  static const int64_t durations[] = {MILLISECOND, 3 * MILLISECOND, 0};
  node->earliest = filch_now() + durations[node->choices[DURATION]];
  return durations[node->choices[DURATION]];
}

static void check_is_due(const struct node *node, int64_t earliest) {
  EXPECT(filch_now() >= earliest, FAULT_DEADLINE, node, "it came early");
}

enum { WITH_FALLBACK = 1 };

// A cancel from further out might settle the future first, and raise no flag.
static bool plan_timeout(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  plan_revocation(&parts[0], !scene->use.may_revoke);
  return true;
}

static filch_future *start_timeout(struct node *node) {
  filch_future *future = start_future(node->parts[0], node->context);
  struct job *job = job_behind(node->parts[0]);
  if (job) job->flag.may_be_raised = true;
  int64_t timeout = start_timing(node);
  if (node->choices[WITH_FALLBACK]) {
    void *fallback = box_fill(node, node->serial_value);
    MUST(node, filch_future_timeout_or(future, timeout, fallback, box_destroy));
  } else {
    MUST(node, filch_future_timeout(future, timeout));
  }
  expect_settled_within(node, future, timeout);
  return future;
}

static bool timeout_may_give(struct node *node, filch_outcome outcome) {
  if (some_part_may_give(node, outcome)) return true;
  bool has_expired = node->choices[WITH_FALLBACK]
                         ? !outcome.status && is_box_of(node, outcome.value)
                         : outcome.status == FILCH_EXPIRED;
  return has_expired && filch_now() >= node->earliest;
}

const struct feature timeout_feature = {
    .name = "timeout",
    .weight = 2 * COMMON,
    .parts = "f",
    .choices = {DURATIONS, "|with a fallback"},
    .plan = plan_timeout,
    .start = start_timeout,
    .may_give = timeout_may_give,
    .wraps = true,
};

enum { UNTIMED = 1, FAILS };

static bool plan_watch(struct node *node, const struct scene *scene, struct scene *parts) {
  parts[0] = scene_of_task(scene, node->venue);
  if (node->choices[UNTIMED]) return may_start_on(node->venue, scene);
  parts[0].is_doomed = !scene->use.may_revoke && !runs_on_caller(node->venue);
  return true;
}

static bool watch_may_give(struct node *node, filch_outcome outcome) {
  if (outcome.status != FILCH_EXPIRED || node->choices[UNTIMED])
    return task_may_give(node, outcome);
  return filch_now() >= node->earliest;
}

static void on_timeout(void *arg) {
  struct node *node = arg;
  node->arrivals++;
}

static void on_error(void *arg, filch_outcome failure) {
  EXPECT(failure.status && failure.status != FILCH_EXPIRED, FAULT_STATUS, arg,
         "on_error was given \"%s\"", filch_status_text(failure.status));
  on_timeout(arg);
}

static void on_completion(void *arg, filch_outcome outcome) {
  struct node *node = arg;
  check_callback(body_of(node), "on_completion");
  // A cancel or timeout from further out is known only to the nodes there.
  if (!node->parent->feature->wraps) check_outcome(node, outcome);
  EXPECT(node->arrivals == (outcome.status != FILCH_OK), FAULT_ONCE, node,
         "%u callbacks came before on_completion", node->arrivals);
  node->arrivals += 2;  // so that a second call fails too
  repay();
}

static filch_future *start_watch(struct node *node) {
  filch_executor *executor = NULL;
  filch_future *future = NULL;
  if (!borrow_executor(node, &executor)) return refusal(node);
  filch_callable task = job_callable(body_of(node), node->venue, node->choices[FAILS]);
  filch_watch watch = {sizeof watch, FILCH_FOREVER, node, on_timeout, on_error, on_completion};
  bool is_timed = !node->choices[UNTIMED];
  if (is_timed) {
    watch.timeout_ns = start_timing(node);
    body_of(node)->job.flag.may_be_raised = true;
  }
  owe();
  filch_status status = filch_submit_watched(executor, &task, &watch, &future);
  if (status) repay();
  if (!status && is_timed) expect_settled_within(node, future, watch.timeout_ns);
  bool may_give_up = is_timed && (status == FILCH_TIMED_OUT || status == FILCH_REJECTED ||
                                  status == FILCH_WOULD_DEADLOCK);
  if (!may_give_up || !can_fill(node->venue)) return end_submission(node, status, future);
  return_executor(node);
  job_refused(body_of(node));
  return refusal(node);
}

const struct feature watch_feature = {
    .name = "watch",
    .weight = 2 * COMMON,
    .parts = "s",
    .uses = EXECUTOR,
    .choices = {DURATIONS, "|but untimed", "|fails"},
    .plan = plan_watch,
    .start = start_watch,
    .may_give = watch_may_give,
};

// Scheduling never waits for room.
static bool plan_delay(struct node *node, const struct scene *scene, struct scene *parts) {
  parts[0] = scene_of_task(scene, node->venue);
  return may_wait_for(node->venue, scene->wait, scene->waiter);
}

static int call_when_due(void *arg, void **result) {
  struct node *body = arg;
  check_is_due(body->parent, body->parent->earliest);
  return job_call(body, result);
}

static filch_future *start_delay(struct node *node) {
  filch_executor *executor = NULL;
  filch_future *future = NULL;
  if (!borrow_executor(node, &executor)) return refusal(node);
  filch_callable task = job_callable(body_of(node), node->venue, false);
  task.fn = call_when_due;
  int64_t delay = start_timing(node);
  filch_status status = node->choices[1]
                            ? filch_schedule_at(executor, &task, node->earliest, &future)
                            : filch_schedule(executor, &task, delay, &future);
  return end_submission(node, status, future);
}

static bool is_cancelled_by_shutdown(const struct node *node, filch_outcome outcome) {
  return outcome.status == FILCH_CANCELLED && may_turn_away(node->venue, FILCH_SHUT_DOWN);
}

static bool delay_may_give(struct node *node, filch_outcome outcome) {
  return task_may_give(node, outcome) ||
         (cancels_delayed_tasks(node->venue) && is_cancelled_by_shutdown(node, outcome));
}

const struct feature delay_feature = {
    .name = "delay",
    .weight = 2 * COMMON,
    .parts = "s",
    .uses = EXECUTOR,
    .choices = {DURATIONS, "|by deadline"},
    .plan = plan_delay,
    .start = start_delay,
    .may_give = delay_may_give,
};

enum { CADENCE = 1 };
#define PERIOD MILLISECOND

static bool plan_periodic(struct node *node, const struct scene *scene, struct scene *parts) {
  for (unsigned i = 0; i < node->part_count; i++) parts[i] = scene_of_task(scene, node->venue);
  return may_wait_for(node->venue, scene->wait ? PASSIVE : NO_WAIT, scene->waiter);
}

static int run_next_part(void *arg, uint64_t missed) {
  (void)missed;
  struct node *last = arg, *node = last->parent;
  job_begin(last);
  unsigned run = last->job.ends;
  EXPECT(run < node->part_count, FAULT_ONCE, node, "it ran after it had ended its series");
  check_is_due(node, node->earliest + run * PERIOD);
  node->parts[run]->context = last->context;
  run_step(node->parts[run]);
  job_end(last);
  return node->parts[run] == last ? FILCH_END_SERIES : 0;
}

static filch_future *start_periodic(struct node *node) {
  filch_executor *executor = NULL;
  filch_future *future = NULL;
  if (!borrow_executor(node, &executor)) return refusal(node);
  job_callable(body_of(node), node->venue, false);
  filch_periodic series = {.size = sizeof series,
                           .fn = run_next_part,
                           .arg = body_of(node),
                           .cleanup = job_clean_up,
                           .initial_delay_ns = start_timing(node),
                           .period_ns = PERIOD,
                           .cadence = node->choices[CADENCE]};
  filch_status status = filch_schedule_periodic(executor, &series, &future);
  return end_submission(node, status, future);
}

static bool periodic_may_give(struct node *node, filch_outcome outcome) {
  if (!outcome.status) {
    return is_no_value(outcome.value) && body_of(node)->job.ends == node->part_count;
  }
  return may_turn_away(node->venue, outcome.status) || is_cancelled_by_shutdown(node, outcome);
}

// Each run is one part, and the last ends the series.
const struct feature periodic_feature = {
    .name = "periodic",
    .weight = COMMON,
    .parts = "sss",
    .optional = 2,
    .uses = EXECUTOR,
    .choices = {DURATIONS, "|catching up|fixed delay"},
    .plan = plan_periodic,
    .start = start_periodic,
    .may_give = periodic_may_give,
};
