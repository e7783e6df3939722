// Faults of the kind that a library might have, to show that the checks and the shrinker work.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"

static void *volatile leaked;

static bool is_planted(enum fault fault) {
  const char *name = getenv("FILCH_PLANTED_FAULT");
  return name && strcmp(name, fault_names[fault]) == 0;
}

// Runs the part as if it were the task's, the group's or the lock's of some other node.
static void misplace(struct node *node, struct node *part) {
  static struct flag raised = {true, true, NULL};
  static struct group stopped = {NULL, NULL, true, true};
  part->context = node->context;
  if (is_planted(FAULT_FLAG)) part->context.flag = &raised;
  if (is_planted(FAULT_GROUP)) part->context.group = &stopped;
  if (is_planted(FAULT_STRANGER)) here.step = &common_pool;
  if (is_planted(FAULT_MODE)) set_mode(TO_NEAREST);
  run_step(part);
}

static void run_planted(struct node *node) {
  // Only in this mode, so that the shrinker has to keep two nodes and a choice.
  if (node->context.mode != DOWNWARD) {
    run_part(node, 0);
    return;
  }
  if (is_planted(FAULT_RESULT)) return;
  if (is_planted(FAULT_CRASH)) abort();
  if (is_planted(FAULT_MEMORY)) leaked = malloc(1);
  if (is_planted(FAULT_ONCE)) run_part(node, 0);
  while (is_planted(FAULT_HANG)) pause();
  misplace(node, node->parts[0]);
}

const struct feature planted_feature = {
    .name = "planted",
    .weight = NEVER,
    .parts = "s",
    .run = run_planted,
};
