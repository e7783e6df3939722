// What a program does around its calls to the library.
#include <pthread.h>

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/support/check.h"

static void run_in_order(struct node *node) {
  for (unsigned i = 0; i < node->part_count; i++) run_part(node, i);
}

const struct feature nothing_feature = {.name = "nothing", .weight = COMMON, .run = run_in_order};

const struct feature sequence_feature = {
    .name = "sequence",
    .weight = FREQUENT,
    .parts = "ssss",
    .optional = 2,
    .run = run_in_order,
};

static void run_pause(struct node *node) {
  const int64_t duration = 300 * MICROSECOND;
  if (!node->choices[0]) {
    sleep_for(duration);
    return;
  }
  filch_status status = filch_sleep(duration);
  expect_status(node, status, status == FILCH_INTERRUPTED && may_be_interrupted(&node->context),
                "filch_sleep");
}

const struct feature pause_feature = {
    .name = "pause",
    .weight = COMMON,
    .choices = {"|in filch_sleep"},
    .run = run_pause,
};

static bool plan_await_flag(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  (void)parts;
  return scene->is_doomed;
}

static void run_await_flag(struct node *node) {
  filch_status status = filch_sleep(FILCH_FOREVER);
  EXPECT(status == FILCH_INTERRUPTED && may_be_interrupted(&node->context), FAULT_FLAG, node,
         "an endless sleep ended before its task's flag was raised");
  node->context.flag->is_raised = true;
  run_in_order(node);
}

// Few places allow it, so it weighs a lot.
const struct feature await_flag_feature = {
    .name = "await_flag",
    .weight = 3 * FREQUENT,
    .parts = "s",
    .optional = 1,
    .plan = plan_await_flag,
    .run = run_await_flag,
};

static bool plan_mode(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  parts[0].has_changed_mode = scene->is_in_piece;
  return true;
}

static void run_mode(struct node *node) {
  struct node *part = node->parts[0];
  part->context = node->context;
  part->context.mode = (UPWARD + node->choices[0]) % MODES;
  set_mode(part->context.mode);
  run_step(part);
  set_mode(node->context.mode);
}

const struct feature mode_feature = {
    .name = "mode",
    .weight = COMMON,
    .parts = "s",
    .choices = {"upward|downward|toward zero|flushing|to nearest"},
    .plan = plan_mode,
    .run = run_mode,
};

static void run_blocking(struct node *node) {
  filch_blocking_begin();
  run_part(node, 0);
  filch_blocking_end();
}

const struct feature blocking_feature = {
    .name = "blocking",
    .weight = UNUSUAL,
    .parts = "s",
    .run = run_blocking,
};

static bool plan_thread(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  parts[0] = scene_apart(scene);
  return true;
}

static void *thread_main(void *step) {
  run_step(step);
  return NULL;
}

static void run_thread(struct node *node) {
  pthread_t thread;
  node->parts[0]->context.mode = node->context.mode;  // as POSIX has it
  CHECK(pthread_create(&thread, NULL, thread_main, node->parts[0]) == 0);
  if (node->part_count > 1) run_part(node, 1);
  filch_blocking_begin();
  pthread_join(thread, NULL);
  filch_blocking_end();
}

// The first part runs on a new thread of the host's, beside the second.
const struct feature thread_feature = {
    .name = "thread",
    .weight = COMMON,
    .parts = "ss",
    .optional = 1,
    .plan = plan_thread,
    .run = run_thread,
};
