// Fork/join, with and without the macros, and spawns.
#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/venues.h"

enum { PACE };
enum { LINGERING, HURRIED, MEETING };
#define PACES "|hurried|two pieces meet"

// A piece that blocks until another begins needs a pool that always finds a thread.
static bool plan_forks(struct node *node, const struct scene *scene, struct scene *parts) {
  return plan_pieces(node, scene, parts) && (node->choices[PACE] != MEETING || node->venue);
}

static uint64_t run_piece(struct node *node, unsigned part) {
  if (node->choices[PACE] == LINGERING) linger(node);
  if (node->choices[PACE] == MEETING && part < 2) {
    node->arrivals++;
    block_until(&node->arrivals, 2);
  }
  return run_part(node, part);
}

FILCH_TASK(uint64_t, fork_from, (struct node *, node), (unsigned, part)) {
  if (part + 1 == node->part_count) return run_piece(node, part);
  FILCH_FORK(rest, fork_from, node, part + 1);
  uint64_t value = run_piece(node, part);
  return value + 3 * FILCH_JOIN(rest);
}

static void run_fork(struct node *node) {
  filch_pool *pool = borrow_pool(node);
  uint64_t value = FILCH_RUN(pool, fork_from, node, 0), serial = 0;
  return_pool(node, pool);
  for (unsigned i = node->part_count; i-- > 0;) serial = node->parts[i]->serial_value + 3 * serial;
  EXPECT(value == serial, FAULT_RESULT, node, "its result is not the serial one");
}

const struct feature fork_feature = {
    .name = "fork",
    .weight = COMMON,
    .parts = "ssss",
    .optional = 2,
    .uses = POOL,
    .choices = {PACES},
    .plan = plan_forks,
    .run = run_fork,
};

// A nested join passes on the mode of the piece around it, and not a later one.
static bool plan_join(struct node *node, const struct scene *scene, struct scene *parts) {
  return plan_forks(node, scene, parts) && !scene->has_changed_mode;
}

static void run_left(void *node) { run_piece(node, 0); }

static void run_right(void *node) { run_piece(node, 1); }

static void run_join(struct node *node) {
  filch_pool *pool = borrow_pool(node);
  filch_join(pool, run_left, node, run_right, node);
  return_pool(node, pool);
}

const struct feature join_feature = {
    .name = "join",
    .weight = COMMON,
    .parts = "ss",
    .uses = POOL,
    .choices = {PACES},
    .plan = plan_join,
    .run = run_join,
};

static bool plan_spawn(struct node *node, const struct scene *scene, struct scene *parts) {
  parts[0] = scene_apart(scene);
  return !node->choices[0] || node->venue;
}

static void run_spawned(void *body) {
  job_call(body, NULL);
  job_clean_up(body);
}

static void run_spawn(struct node *node) {
  struct node *body = node->parts[0];
  body->is_forgone = true;
  job_open(body, (struct context){.is_taskless = !node->venue});
  filch_pool *pool = borrow_pool(node);
  filch_status status = filch_spawn(pool, run_spawned, body);
  return_pool(node, pool);
  expect_status(node, status, status == FILCH_SHUT_DOWN && !pool && has_any_shutdown_begun(),
                "filch_spawn");
  if (status) job_refused(body);
  if (node->choices[0]) block_until(&body->job.cleanups, 1);
}

const struct feature spawn_feature = {
    .name = "spawn",
    .weight = COMMON,
    .parts = "s",
    .uses = POOL,
    .choices = {"|blocks until it has run"},
    .plan = plan_spawn,
    .run = run_spawn,
};
