// Task groups. Each part is a task.
#include <pthread.h>

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/venues.h"
#include "tests/support/check.h"

enum { WAITER, STOP, INDEPENDENT, CHAINED, PACE };
enum { ITS_MAKER, ANOTHER_THREAD, NOBODY, A_THREAD_LEFT_BEHIND };
enum { FIRST_FAILS = 1, CANCELLED };

static pthread_t waiters[MAX_NODES + 1];

static bool is_left_behind(const struct node *node) { return node->choices[WAITER] >= NOBODY; }

static bool plan_group(struct node *node, const struct scene *scene, struct scene *parts) {
  bool is_part_of_task = !is_left_behind(node) && !node->choices[INDEPENDENT];
  for (unsigned i = 0; i < node->part_count; i++) {
    parts[i] = is_part_of_task ? scene_of_piece(scene) : scene_apart(scene);
    parts[i].is_in_piece = parts[i].is_in_group = true;
    // The maker's thread is then in pthread_join, which the library cannot know will never end.
    if (node->choices[WAITER] == ANOTHER_THREAD) parts[i].holder.own = NULL;
  }
  return true;
}

static struct context context_of_tasks(struct node *node) {
  struct context context = node->context;
  if (node->choices[INDEPENDENT]) {
    context = (struct context){.is_taskless = true, .mode = context.mode};
  }
  context.may_outlive_task |= is_left_behind(node);
  context.group = &node->group;
  return context;
}

static int run_task(void *arg);

static void spawn(struct node *node, unsigned part) {
  struct node *body = node->parts[part];
  body->job.fails = part == 0 && node->choices[STOP] == FIRST_FAILS;
  job_open(body, context_of_tasks(node));
  bool must_refuse = must_be_stopped(&node->group);
  filch_status status = filch_group_spawn(node->group.handle, run_task, body);
  EXPECT(status || !must_refuse, FAULT_GROUP, node, "it accepted a task after it had stopped");
  // No task keeps the pool alive for a group that is left behind.
  bool may_lose_pool = is_left_behind(node) && has_any_shutdown_begun();
  expect_status(node, status,
                (status == FILCH_CANCELLED && may_be_stopped(&node->group)) ||
                    (status == FILCH_SHUT_DOWN && may_lose_pool),
                "filch_group_spawn");
  if (status == FILCH_SHUT_DOWN) node->was_refused = true;
  if (status) job_refused(body);
}

static int run_task(void *arg) {
  struct node *body = arg, *node = body->parent;
  for (unsigned i = 1; node->choices[CHAINED] && i < node->part_count; i++) {
    if (node->parts[i - 1] == body) spawn(node, i);
  }
  if (!node->choices[PACE]) linger(node);
  int error = job_call(body, NULL);
  if (error) node->group.may_be_stopped = true;
  job_clean_up(body);
  return error;
}

static void cancel(struct group *group) {
  group->may_be_stopped = true;
  filch_group_cancel(group->handle);
  group->is_stopped = true;
}

static void *await_tasks(void *arg) {
  struct node *node = arg;
  bool must_stop = node->group.is_stopped;
  int error = 0;
  filch_status status = filch_group_wait(node->group.handle, &error);
  bool has_failed = node->choices[STOP] == FIRST_FAILS && node->parts[0]->job.ends;
  EXPECT(status || !(must_stop || has_failed), FAULT_GROUP, node, "its wait overlooked a stop");
  expect_status(node, status,
                (status == FILCH_TASK_FAILED && has_failed && error == PLANNED_ERROR) ||
                    (status == FILCH_CANCELLED && may_be_stopped(&node->group)),
                "filch_group_wait");
  for (unsigned i = 0; i < node->part_count; i++) {
    struct job *job = &node->parts[i]->job;
    EXPECT(job->cleanups == job->is_open, FAULT_ONCE, node, "its wait ended before a task did");
    EXPECT(job->ends || status || node->was_refused, FAULT_ONCE, node, "it lost a task");
  }
  return NULL;
}

static void finish(struct node *node) {
  if (node->choices[WAITER] == ITS_MAKER || node->choices[WAITER] == NOBODY) {
    await_tasks(node);
  } else {
    filch_blocking_begin();
    pthread_join(waiters[node->id], NULL);
    filch_blocking_end();
  }
  MUST(node, filch_group_destroy(node->group.handle));
}

static void run_group(struct node *node) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = job_clean_up;
  config.is_independent = node->choices[INDEPENDENT];
  node->group.outer = config.is_independent ? NULL : node->context.group;
  filch_pool *pool = borrow_pool(node);
  MUST(node, filch_group_create(pool, &config, &node->group.handle));
  for (unsigned i = 0; i < (node->choices[CHAINED] ? 1 : node->part_count); i++) spawn(node, i);
  if (node->choices[STOP] == CANCELLED) {
    linger(node);
    cancel(&node->group);
  }
  if (node->choices[WAITER] == ANOTHER_THREAD || node->choices[WAITER] == A_THREAD_LEFT_BEHIND) {
    CHECK(pthread_create(&waiters[node->id], NULL, await_tasks, node) == 0);
  }
  if (is_left_behind(node)) {
    at_end(node, finish);
  } else {
    finish(node);
  }
  return_pool(node, pool);
  for (unsigned i = 0; i < node->part_count; i++) {
    node->parts[i]->is_forgone = is_left_behind(node) || !node->parts[i]->job.ends;
  }
}

const struct feature group_feature = {
    .name = "group",
    .weight = FREQUENT,
    .parts = "ssss",
    .optional = 3,
    .uses = POOL,
    .choices =
        {
            [WAITER] = "|another thread waits|left behind|left to another thread",
            [STOP] = "|first task fails|cancelled",
            [INDEPENDENT] = "|independent",
            [CHAINED] = "|each task spawns the next",
            [PACE] = "|hurried",
        },
    .plan = plan_group,
    .run = run_group,
};

static bool plan_cancel_group(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  (void)parts;
  return scene->is_in_group;
}

static void run_cancel_group(struct node *node) {
  cancel(node->context.group);
  if (node->part_count) run_part(node, 0);
}

// Cancels the innermost group from one of its tasks. The part runs afterwards.
const struct feature cancel_group_feature = {
    .name = "cancel_group",
    .weight = COMMON,
    .parts = "s",
    .optional = 1,
    .plan = plan_cancel_group,
    .run = run_cancel_group,
};
