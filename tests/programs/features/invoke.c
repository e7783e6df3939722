// `filch_invoke_all` and `filch_invoke_any`. Each part is a task.
#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/venues.h"
#include "tests/support/check.h"

enum { TIMED, FAILURES };
enum { FIRST_FAILS = 1, ALL_FAIL };
#define INVOKE_CHOICES "|timeout of 2 ms", "|first task fails|all tasks fail"
#define TIMEOUT (2 * MILLISECOND)

static bool plan_invoke(struct node *node, const struct scene *scene, struct scene *parts) {
  for (unsigned i = 0; i < node->part_count; i++) {
    parts[i] = scene_of_task(scene, node->venue);
    parts[i].is_doomed = node->choices[TIMED] && !runs_on_caller(node->venue);
  }
  return node->choices[TIMED] || (may_submit_to(node->venue, scene) &&
                                  may_wait_for(node->venue, UNTIMED_GET, scene->holder));
}

struct invocation {
  filch_executor *executor;
  filch_callable tasks[MAX_PARTS];
  int64_t timeout, real_start, virtual_start;
};

static bool begin_invocation(struct node *node, struct invocation *call) {
  for (unsigned i = 0; i < node->part_count; i++) node->parts[i]->is_forgone = true;
  if (!borrow_executor(node, &call->executor)) return false;
  for (unsigned i = 0; i < node->part_count; i++) {
    bool fails = node->choices[FAILURES] == ALL_FAIL || (node->choices[FAILURES] && i == 0);
    call->tasks[i] = job_callable(node->parts[i], node->venue, fails);
    node->parts[i]->job.flag.may_be_raised = true;  // the call may cancel it at any time
  }
  call->timeout = node->choices[TIMED] ? TIMEOUT : FILCH_FOREVER;
  call->real_start = now_ns();
  call->virtual_start = filch_now();
  if (node->choices[TIMED] && !runs_on_caller(node->venue)) here.wait = IN_TIMED_WAIT;
  return true;
}

static bool has_timed_out(const struct invocation *call) {
  return now_ns() - call->real_start >= call->timeout ||
         filch_now() - call->virtual_start >= call->timeout;
}

static void check_failure(struct node *node, const struct invocation *call, filch_status status) {
  if (status == FILCH_INTERRUPTED && may_be_interrupted(&node->context)) return;
  if (status == FILCH_TIMED_OUT && has_timed_out(call)) return;
  // A timed call is allowed even where it could never find room.
  if (node->choices[TIMED] && waits_for_room(node->venue) &&
      (status == FILCH_WOULD_DEADLOCK || (status == FILCH_REJECTED && has_timed_out(call)))) {
    return;
  }
  check_submission(node, status);
}

static void run_invoke_all(struct node *node) {
  struct invocation call;
  filch_future *futures[MAX_PARTS];
  if (!begin_invocation(node, &call)) return;
  filch_status status =
      filch_invoke_all(call.executor, call.tasks, node->part_count, call.timeout, futures);
  here.wait = IN_NO_WAIT;
  return_executor(node);
  check_failure(node, &call, status);
  for (unsigned i = 0; !status && i < node->part_count; i++) {
    filch_outcome outcome = outcome_of(futures[i]);
    EXPECT(job_may_give(node->parts[i], outcome) || may_turn_away(node->venue, outcome.status) ||
               (outcome.status == FILCH_CANCELLED && has_timed_out(&call)),
           FAULT_STATUS, node->parts[i], "nothing accounts for its outcome, \"%s\"",
           filch_status_text(outcome.status));
    filch_future_release(futures[i]);
  }
}

const struct feature invoke_all_feature = {
    .name = "invoke_all",
    .weight = COMMON,
    .parts = "ssss",
    .optional = 3,
    .uses = EXECUTOR,
    .choices = {INVOKE_CHOICES},
    .plan = plan_invoke,
    .run = run_invoke_all,
};

// With a thread for each task, the last is sure to win, so the others may wait to be cancelled.
static bool plan_invoke_any(struct node *node, const struct scene *scene, struct scene *parts) {
  bool last_wins =
      !is_bounded(node->venue) && !may_discard(node->venue) && node->choices[FAILURES] != ALL_FAIL;
  bool is_allowed = plan_invoke(node, scene, parts);
  for (unsigned i = 0; i + 1 < node->part_count; i++) parts[i].is_doomed |= last_wins;
  return is_allowed;
}

static void run_invoke_any(struct node *node) {
  struct invocation call;
  filch_outcome outcome = {0};
  if (!begin_invocation(node, &call)) return;
  outcome.status = filch_invoke_any(call.executor, call.tasks, node->part_count, call.timeout,
                                    &outcome.value, &outcome.error);
  here.wait = IN_NO_WAIT;
  return_executor(node);
  bool is_of_a_task = false, could_succeed = false;
  for (unsigned i = 0; i < node->part_count; i++) {
    is_of_a_task |= job_may_give(node->parts[i], outcome);
    could_succeed |= job_may_give(node->parts[i], (filch_outcome){.value = ANY_VALUE});
  }
  if (outcome.status == FILCH_OK) {
    EXPECT(is_of_a_task, FAULT_RESULT, node, "its result is none of its tasks'");
    box_destroy(outcome.value);
  } else if (is_of_a_task) {
    EXPECT(!could_succeed, FAULT_RESULT, node, "it failed though a task succeeded");
  } else if (!may_turn_away(node->venue, outcome.status)) {
    check_failure(node, &call, outcome.status);
  }
}

const struct feature invoke_any_feature = {
    .name = "invoke_any",
    .weight = COMMON,
    .parts = "ssss",
    .optional = 3,
    .uses = EXECUTOR,
    .choices = {INVOKE_CHOICES},
    .plan = plan_invoke_any,
    .run = run_invoke_any,
};
