// Continuations. A stage's first parts are its sources, and its last is what its function does.
#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/tasks.h"
#include "tests/programs/features/venues.h"

enum { INLINE, FAILS };
#define STAGE_CHOICES "|inline", "|fails"

static bool plan_stage(struct node *node, const struct scene *scene, struct scene *parts) {
  const struct node *executor = node->venue;
  struct scene *body = &parts[node->part_count - 1];
  bool runs_on_settler = node->choices[INLINE] || runs_on_caller(executor);
  *body = runs_on_settler ? scene_on_any_thread(scene) : scene_of_task(scene, executor);
  if (node->feature == &compose_feature) {
    parts[1] = *body;
    parts[1].wait = scene->wait;
    parts[1].waiter = scene->waiter;
  }
  if (node->choices[INLINE]) return true;
  if (waits_for_room(executor)) {
    // Else one worker could wait for room for the stage while another waits for the stage.
    if (scene->holder.own == executor && !has_one_thread(executor)) return false;
    parts[0].use.feeds = executor;
    if (node->feature == &combine_feature) parts[1].use.feeds = executor;
  }
  return may_start_on(executor, scene);
}

// Whoever settles a future may be asked to run its stages, so that is no breach of its lock.
static struct whereabouts leave_whereabouts(void) {
  struct whereabouts outer = here;
  here = (struct whereabouts){0};
  return outer;
}

static int run_body(struct node *body, void **result) {
  struct whereabouts outer = leave_whereabouts();
  int error = job_call(body, result);
  here = outer;
  return error;
}

static void check_input(struct node *body, unsigned source, filch_outcome outcome) {
  check_outcome(body->parent->parts[source], outcome);
}

static int map_value(void *body, void *value, void **result) {
  check_input(body, 0, (filch_outcome){.value = value});
  return run_body(body, result);
}

static int map_values(void *body, void *left, void *right, void **result) {
  check_input(body, 1, (filch_outcome){.value = right});
  return map_value(body, left, result);
}

static int map_outcome(void *body, filch_outcome outcome, void **result) {
  check_input(body, 0, outcome);
  return run_body(body, result);
}

static int map_failure(void *body, filch_outcome failure, void **result) {
  EXPECT(failure.status, FAULT_RESULT, body, "it was run to recover from a success");
  return map_outcome(body, failure, result);
}

static int see_outcome(void *body, filch_outcome outcome) {
  return map_outcome(body, outcome, NULL);
}

static int map_to_future(void *arg, void *value, filch_future **inner) {
  struct node *body = arg;
  check_input(body, 0, (filch_outcome){.value = value});
  struct whereabouts outer = leave_whereabouts();
  job_begin(body);
  *inner = start_future(body->parent->parts[1], body->context);
  run_step(body);
  job_end(body);
  here = outer;
  return 0;
}

static filch_status add_stage(struct node *node, filch_future **chain, filch_future *right,
                              const filch_stage_options *options) {
  const struct feature *feature = node->feature;
  void *body = body_of(node);
  if (feature == &then_feature) return filch_future_then(chain, map_value, body, options);
  if (feature == &compose_feature) return filch_future_compose(chain, map_to_future, body, options);
  if (feature == &recover_feature) return filch_future_recover(chain, map_failure, body, options);
  if (feature == &handle_feature) return filch_future_handle(chain, map_outcome, body, options);
  if (feature == &observe_feature) return filch_future_observe(chain, see_outcome, body, options);
  return filch_future_combine(chain, right, map_values, body, options);
}

static filch_future *start_stage(struct node *node) {
  filch_future *chain = start_future(node->parts[0], node->context);
  filch_future *right = NULL;
  if (node->feature == &combine_feature) right = start_future(node->parts[1], node->context);
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = node->choices[INLINE];
  options.cleanup = job_clean_up;
  bool makes_values = node->feature != &compose_feature && node->feature != &observe_feature;
  if (makes_values) options.destroy_result = box_destroy;
  if (borrow_executor(node, &options.executor)) {
    job_callable(body_of(node), options.run_inline ? NULL : node->venue, node->choices[FAILS]);
    MUST(node, add_stage(node, &chain, right, &options));
    return_executor(node);
  } else {
    filch_future_release(chain);
    chain = refusal(node);
  }
  filch_future_release(right);
  return chain;
}

static bool stage_may_give(struct node *node, filch_outcome outcome) {
  if (node->choices[INLINE]) return job_may_give(body_of(node), outcome);
  return task_may_give(node, outcome);
}

static bool is_passed_on(struct node *node, filch_outcome outcome) {
  return !body_of(node)->job.starts && some_part_may_give(node, outcome);
}

static bool then_may_give(struct node *node, filch_outcome outcome) {
  return stage_may_give(node, outcome) || (outcome.status && is_passed_on(node, outcome));
}

const struct feature then_feature = {
    .name = "then",
    .weight = FREQUENT,
    .parts = "fs",
    .uses = EXECUTOR,
    .choices = {STAGE_CHOICES},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = then_may_give,
};

const struct feature combine_feature = {
    .name = "combine",
    .weight = 2 * COMMON,
    .parts = "ffs",
    .uses = EXECUTOR,
    .choices = {STAGE_CHOICES},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = then_may_give,
};

static bool recover_may_give(struct node *node, filch_outcome outcome) {
  return stage_may_give(node, outcome) || (!outcome.status && is_passed_on(node, outcome));
}

const struct feature recover_feature = {
    .name = "recover",
    .weight = 2 * COMMON,
    .parts = "fs",
    .uses = EXECUTOR,
    .choices = {STAGE_CHOICES},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = recover_may_give,
};

const struct feature handle_feature = {
    .name = "handle",
    .weight = 2 * COMMON,
    .parts = "fs",
    .uses = EXECUTOR,
    .choices = {STAGE_CHOICES},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = stage_may_give,
};

static bool observe_may_give(struct node *node, filch_outcome outcome) {
  struct job *job = &body_of(node)->job;
  if (outcome.status && stage_may_give(node, outcome)) return true;
  return job->ends && (outcome.status || !job->fails) && some_part_may_give(node, outcome);
}

const struct feature observe_feature = {
    .name = "observe",
    .weight = COMMON,
    .parts = "fs",
    .uses = EXECUTOR,
    .choices = {STAGE_CHOICES},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = observe_may_give,
};

static bool compose_may_give(struct node *node, filch_outcome outcome) {
  if (body_of(node)->job.starts) return may_give(node->parts[1], outcome);
  return outcome.status && (may_give(node->parts[0], outcome) ||
                            (!node->choices[INLINE] && may_turn_away(node->venue, outcome.status)));
}

// Its function starts the second part, runs the third, and returns the second.
const struct feature compose_feature = {
    .name = "compose",
    .weight = 2 * COMMON,
    .parts = "ffs",
    .uses = EXECUTOR,
    .choices = {"|inline"},
    .plan = plan_stage,
    .start = start_stage,
    .may_give = compose_may_give,
};

// The last stage's cleanup is what tells the ledger of the end, so that must not be revoked.
static bool plan_series(struct node *node, const struct scene *scene, struct scene *parts) {
  for (unsigned i = 1; i < node->part_count; i++) parts[i] = scene_on_any_thread(scene);
  return !scene->use.may_revoke;
}

static int map_in_series(void *arg, void *value, void **result) {
  struct node *body = arg, **part = body->parent->parts + 1;
  if (body == *part) return map_value(body, value, result);
  while (part[1] != body) part++;
  EXPECT(is_box_of(*part, value), FAULT_RESULT, body, "its input is not the last stage's result");
  return run_body(body, result);
}

static int see_series_end(void *node, filch_outcome outcome) {
  check_outcome(node, outcome);
  return 0;
}

static void end_series(void *node) {
  (void)node;
  repay();
}

static filch_future *start_series(struct node *node) {
  filch_future *chain = start_future(node->parts[0], node->context);
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  options.destroy_result = box_destroy;
  owe();
  for (unsigned i = 1; i < node->part_count; i++) {
    MUST(node, filch_future_then(&chain, map_in_series, node->parts[i], &options));
  }
  options.cleanup = end_series;
  options.destroy_result = NULL;
  MUST(node, filch_future_observe(&chain, see_series_end, node, &options));
  return chain;
}

static bool series_may_give(struct node *node, filch_outcome outcome) {
  if (node->parts[1]->job.starts) return job_may_give(body_of(node), outcome);
  return outcome.status && may_give(node->parts[0], outcome);
}

// Inline stages in a row and without cleanups, which the library may merge into one future.
const struct feature series_feature = {
    .name = "series",
    .weight = COMMON,
    .parts = "fsss",
    .optional = 2,
    .plan = plan_series,
    .start = start_series,
    .may_give = series_may_give,
};
