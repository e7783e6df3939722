// What a step can do with futures, and the futures that wait for several others.
#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/tasks.h"
#include "tests/support/check.h"

enum { TIMED_FIRST, TAKES };

static bool plan_get(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  parts[0] = scene_awaited(scene, UNTIMED_GET);
  return true;
}

static void get_briefly(struct node *node, filch_future *future) {
  const int64_t timeout = 200 * MICROSECOND, real_start = now_ns(), virtual_start = filch_now();
  here.wait = IN_TIMED_WAIT;
  filch_status status = filch_future_get(future, timeout, NULL);
  EXPECT(status != FILCH_TIMED_OUT || now_ns() - real_start >= timeout ||
             filch_now() - virtual_start >= timeout,
         FAULT_DEADLINE, node, "it timed out early");
}

static void destroy_taken(struct node *node) {
  owe();
  box_destroy(node->handle);
}

static void run_get(struct node *node) {
  filch_future *future = start_future(node->parts[0], node->context);
  if (node->part_count > 1) run_part(node, 1);
  if (node->choices[TIMED_FIRST]) get_briefly(node, future);
  filch_outcome outcome = {0};
  here.wait = IN_GET;
  outcome.status = (node->choices[TAKES] ? filch_future_take : filch_future_get)(
      future, FILCH_FOREVER, &outcome.value);
  here.wait = IN_NO_WAIT;
  outcome.error = filch_future_error(future);
  if (outcome.status != FILCH_INTERRUPTED || !may_be_interrupted(&node->context)) {
    check_outcome(node->parts[0], outcome);
  }
  if (node->choices[TAKES] && !outcome.status && outcome.value) {
    // A watch's callback may still be borrowing it.
    node->handle = outcome.value;
    at_end(node, destroy_taken);
    repay();
  }
  filch_future_release(future);
}

// The second part runs between the start of the future and the wait.
const struct feature get_feature = {
    .name = "get",
    .weight = 3 * FREQUENT,
    .parts = "fs",
    .optional = 1,
    .choices = {"|timed at first", "|takes the value"},
    .plan = plan_get,
    .run = run_get,
};

static bool plan_release(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  parts[0] = scene_awaited(scene, NO_WAIT);
  return true;
}

static void run_release(struct node *node) {
  filch_future_release(start_future(node->parts[0], node->context));
}

const struct feature release_feature = {
    .name = "release",
    .weight = COMMON,
    .parts = "f",
    .plan = plan_release,
    .run = run_release,
};

static bool plan_queue(struct node *node, const struct scene *scene, struct scene *parts) {
  for (unsigned i = 0; i < node->part_count; i++) parts[i] = scene_awaited(scene, PASSIVE);
  return true;
}

static void run_queue(struct node *node) {
  filch_completion_queue *queue = NULL;
  MUST(node, filch_completion_queue_create(&queue));
  for (unsigned i = 0; i < node->part_count; i++) {
    filch_future *future = start_future(node->parts[i], node->context);
    MUST(node, filch_completion_queue_add_tagged(queue, future, &node->parts[i]));
    filch_future_release(future);
  }
  bool was_taken[MAX_PARTS] = {false};
  for (unsigned left = node->part_count - node->choices[0]; left > 0; left--) {
    filch_future *future = NULL;
    void *tag = NULL;
    filch_status status = filch_completion_queue_take_tagged(queue, FILCH_FOREVER, &future, &tag);
    expect_status(node, status, status == FILCH_INTERRUPTED && may_be_interrupted(&node->context),
                  "filch_completion_queue_take_tagged");
    if (status) break;
    ptrdiff_t part = (struct node **)tag - node->parts;
    EXPECT(!was_taken[part], FAULT_ONCE, node->parts[part], "the queue handed it out twice");
    was_taken[part] = true;
    check_outcome(node->parts[part], outcome_of(future));
    filch_future_release(future);
  }
  filch_completion_queue_destroy(queue);
}

const struct feature completion_queue_feature = {
    .name = "completion_queue",
    .weight = COMMON,
    .parts = "fff",
    .optional = 2,
    .choices = {"|leaves one"},
    .plan = plan_queue,
    .run = run_queue,
};

static filch_future *start_gathering(struct node *node) {
  filch_future *inputs[MAX_PARTS], *gathered = NULL;
  unsigned count = node->part_count;
  for (unsigned i = 0; i < count; i++) {
    inputs[node->choices[0] ? count - 1 - i : i] = start_future(node->parts[i], node->context);
  }
  if (node->feature == &all_of_feature) {
    MUST(node, filch_future_all_of(inputs, count, &gathered));
  } else {
    MUST(node, filch_future_any_of(inputs, count, &gathered));
  }
  for (unsigned i = 0; i < count; i++) filch_future_release(inputs[i]);
  return gathered;
}

static bool all_of_may_give(struct node *node, filch_outcome outcome) {
  if (outcome.status) return some_part_may_give(node, outcome);
  for (unsigned i = 0; i < node->part_count; i++) {
    if (!may_give(node->parts[i], (filch_outcome){.value = ANY_VALUE})) return false;
  }
  return is_no_value(outcome.value);
}

const struct feature all_of_feature = {
    .name = "all_of",
    .weight = 2 * COMMON,
    .parts = "ffff",
    .optional = 3,
    .choices = {"|reversed"},
    .start = start_gathering,
    .may_give = all_of_may_give,
};

const struct feature any_of_feature = {
    .name = "any_of",
    .weight = COMMON,
    .parts = "fff",
    .optional = 2,
    .choices = {"|reversed"},
    .start = start_gathering,
    .may_give = some_part_may_give,
};
