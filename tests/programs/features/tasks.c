// Submitting and cancelling, and promises.
#include "tests/programs/features/tasks.h"

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/venues.h"
#include "tests/support/check.h"

bool task_may_give(struct node *node, filch_outcome outcome) {
  struct node *body = body_of(node);
  return job_may_give(body, outcome) ||
         (may_turn_away(node->venue, outcome.status) && !body->job.starts);
}

bool some_part_may_give(struct node *node, filch_outcome outcome) {
  for (unsigned i = 0; i < node->part_count; i++) {
    if (sort_of(node->parts[i]->feature) == FUTURE && may_give(node->parts[i], outcome))
      return true;
  }
  return false;
}

filch_future *end_submission(struct node *node, filch_status status, filch_future *future) {
  return_executor(node);
  check_submission(node, status);
  if (!status) return future;
  job_refused(body_of(node));
  return refusal(node);
}

struct job *job_behind(struct node *future) {
  while (future->feature->wraps) future = future->parts[0];
  // A promise's body belongs to the task that keeps it.
  if (!future->feature->uses || future->feature == &promise_feature) return NULL;
  return &body_of(future)->job;
}

// Only a hook sees a task without a cleanup being dropped. So destroying its executor is what waits
// for it, or the ledger if that is the common one.
static void audit_bare(struct node *node) {
  const struct job *job = &body_of(node)->job;
  bool may_be_lost = !reports_drops(node->venue) &&
                     (node->venue->as_venue.stops || may_turn_away(node->venue, FILCH_DISCARDED));
  EXPECT(job->ends + job->drops == 1 || (may_be_lost && !job->ends), FAULT_ONCE, node,
         "its task was accepted, ran %u times and was reported as dropped %u times", job->ends,
         job->drops);
}

static void open_bare(struct node *node) {
  struct node *body = body_of(node);
  body->job.flag.executor = node->venue;
  body->context = (struct context){.flag = &body->job.flag};
  if (!node->venue) owe();
}

static int call_bare(void *arg, void **result) {
  struct node *body = arg;
  int error = job_call(body, result);
  if (!body->parent->venue) repay();
  return error;
}

static bool was_bare_accepted(struct node *node, filch_status status) {
  return_executor(node);
  check_submission(node, status);
  EXPECT(!status || !body_of(node)->job.drops, FAULT_ONCE, node,
         "it was refused, yet reported as dropped");
  if (status) body_of(node)->job.must_not_run = true;
  if (!status && node->venue) at_end(node, audit_bare);
  return !status;
}

static bool plan_execute(struct node *node, const struct scene *scene, struct scene *parts) {
  parts[0] = scene_of_task(scene, node->venue);
  return may_submit_to(node->venue, scene);
}

static void execute_bare(void *body) { call_bare(body, NULL); }

static void run_execute(struct node *node) {
  filch_executor *executor = NULL;
  body_of(node)->is_forgone = true;
  if (!borrow_executor(node, &executor)) return;
  open_bare(node);
  was_bare_accepted(node, filch_execute(executor, execute_bare, body_of(node)));
}

const struct feature execute_feature = {
    .name = "execute",
    .weight = FREQUENT,
    .parts = "s",
    .uses = EXECUTOR,
    .plan = plan_execute,
    .run = run_execute,
};

enum { FAILS = 1, BARE };

static bool plan_submit(struct node *node, const struct scene *scene, struct scene *parts) {
  const struct node *fed = scene->use.feeds;
  // Either way it is settled by a thread that may wait for room there.
  if (fed && node->venue != fed && (node->venue || scene->holder.own == fed)) return false;
  if (node->choices[0] == BARE && scene->use.may_revoke) return false;
  parts[0] = scene_of_task(scene, node->venue);
  parts[0].is_doomed = scene->use.will_interrupt && !runs_on_caller(node->venue);
  return may_start_on(node->venue, scene);
}

static filch_future *start_submit(struct node *node) {
  filch_executor *executor = NULL;
  filch_future *future = NULL;
  if (!borrow_executor(node, &executor)) return refusal(node);
  if (node->choices[0] == BARE) {
    filch_callable task = {call_bare, body_of(node), NULL, box_destroy};
    open_bare(node);
    bool is_accepted = was_bare_accepted(node, filch_submit_callable(executor, &task, &future));
    return is_accepted ? future : refusal(node);
  }
  filch_callable task = job_callable(body_of(node), node->venue, node->choices[0] == FAILS);
  filch_status status = filch_submit_callable(executor, &task, &future);
  return end_submission(node, status, future);
}

const struct feature submit_feature = {
    .name = "submit",
    .weight = 3 * FREQUENT,
    .parts = "s",
    .uses = EXECUTOR,
    .choices = {"|fails|no cleanup"},
    .plan = plan_submit,
    .start = start_submit,
    .may_give = task_may_give,
};

static filch_future *start_ready(struct node *node) {
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  MUST(node, filch_promise_create(box_destroy, &promise, &future));
  MUST(node, filch_promise_complete(promise, box_fill(node, node->serial_value)));
  filch_promise_release(promise);
  return future;
}

static bool ready_may_give(struct node *node, filch_outcome outcome) {
  return !outcome.status && is_box_of(node, outcome.value);
}

const struct feature ready_feature = {
    .name = "ready",
    .weight = UNUSUAL,
    .start = start_ready,
    .may_give = ready_may_give,
};

enum { KEEPING, PAIRING };
enum { BROKEN = 1, ABANDONED };
enum { ALONE, TASK_FIRST, PROMISE_FIRST };

// A get cannot know which task will keep a promise, unless it is waiting for that task too.
static bool plan_promise(struct node *node, const struct scene *scene, struct scene *parts) {
  parts[0] = scene_of_task(scene, node->venue);
  enum wait wait = scene->wait && node->choices[PAIRING] == ALONE ? PASSIVE : scene->wait;
  return may_submit_to(node->venue, scene) && may_wait_for(node->venue, wait, scene->waiter);
}

static int keep_promise(void *arg, void **result) {
  struct node *body = arg, *node = body->parent;
  void *box = NULL;
  *result = NULL;
  int error = job_call(body, node->choices[KEEPING] == ABANDONED ? NULL : &box);
  if (!error && !box) return 0;
  filch_status status =
      error ? filch_promise_fail(node->handle, error) : filch_promise_complete(node->handle, box);
  expect_status(node, status, status == FILCH_ALREADY_SETTLED && node->parent->feature->wraps,
                "settling the promise");
  if (status && box) box_destroy(box);
  return 0;
}

static void release_promise(void *arg) {
  struct node *body = arg;
  filch_promise_release(body->parent->handle);
  job_clean_up(body);
}

static filch_future *start_promise(struct node *node) {
  filch_executor *executor = NULL;
  if (!borrow_executor(node, &executor)) return refusal(node);
  filch_promise *promise = NULL;
  filch_future *promised = NULL, *keeper = NULL, *both = NULL;
  MUST(node, filch_promise_create(box_destroy, &promise, &promised));
  node->handle = promise;
  job_callable(body_of(node), node->venue, node->choices[KEEPING] == BROKEN);
  filch_callable task = {keep_promise, body_of(node), release_promise, NULL};
  filch_status status = filch_submit_callable(executor, &task, &keeper);
  keeper = end_submission(node, status, keeper);
  if (status) {
    filch_promise_release(promise);
    filch_future_release(promised);
    return keeper;
  }
  if (node->choices[PAIRING] != ALONE) {
    filch_future *inputs[] = {keeper, promised, keeper};
    MUST(node, filch_future_all_of(inputs + (node->choices[PAIRING] == PROMISE_FIRST), 2, &both));
    filch_future_release(promised);
  }
  filch_future_release(keeper);
  return both ? both : promised;
}

static bool promise_may_give(struct node *node, filch_outcome outcome) {
  if (outcome.status == FILCH_ABANDONED) {
    return node->choices[KEEPING] == ABANDONED || may_turn_away(node->venue, FILCH_SHUT_DOWN) ||
           may_turn_away(node->venue, FILCH_DISCARDED);
  }
  if (node->choices[PAIRING] == ALONE) return job_may_give(body_of(node), outcome);
  if (!outcome.status && !outcome.value) outcome.value = ANY_VALUE;
  return task_may_give(node, outcome);
}

// The part runs in a task, which then settles the promise.
const struct feature promise_feature = {
    .name = "promise",
    .weight = 2 * COMMON,
    .parts = "s",
    .uses = EXECUTOR,
    .choices = {"|fails|abandoned", "|all-of its task and it|all-of it and its task"},
    .plan = plan_promise,
    .start = start_promise,
    .may_give = promise_may_give,
};

void plan_revocation(struct scene *part, bool will_interrupt) {
  part->wait = NO_WAIT;
  part->use = (struct use){.may_revoke = true, .will_interrupt = will_interrupt};
}

enum { GENTLE, HASTY };

static bool plan_cancel(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)scene;
  plan_revocation(&parts[0], !node->choices[GENTLE]);
  return true;
}

static filch_future *start_cancel(struct node *node) {
  struct job *job = job_behind(node->parts[0]);
  bool interrupts = !node->choices[GENTLE];
  filch_future *future = start_future(node->parts[0], node->context);
  for (int nap = 0; nap < 8 && job && !job->starts && !node->choices[HASTY]; nap++) {
    sleep_for(20 * MICROSECOND);
  }
  if (job && interrupts) job->flag.may_be_raised = true;
  filch_body_state body = FILCH_BODY_NEVER_RUNS;
  filch_status status = filch_future_cancel(future, interrupts, &body);
  expect_status(node, status, status == FILCH_ALREADY_SETTLED, "filch_future_cancel");
  if (status) return future;
  EXPECT(filch_future_state_of(future) == FILCH_FUTURE_CANCELLED, FAULT_STATUS, node,
         "the future is not cancelled");
  if (job && body == FILCH_BODY_RUNNING && interrupts) job->flag.is_raised = true;
  if (job && body == FILCH_BODY_NEVER_RUNS && !job->ends) job->must_not_run = true;
  return future;
}

static bool cancel_may_give(struct node *node, filch_outcome outcome) {
  return outcome.status == FILCH_CANCELLED || some_part_may_give(node, outcome);
}

const struct feature cancel_feature = {
    .name = "cancel",
    .weight = FREQUENT,
    .parts = "f",
    .choices = {"|no interrupt", "|at once"},
    .plan = plan_cancel,
    .start = start_cancel,
    .may_give = cancel_may_give,
    .wraps = true,
};
