// Arrangements that the other features would never form, because the rules of scene.h cannot tell
// that they finish or because they need thousands of objects.
#include <stdlib.h>

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/tasks.h"
#include "tests/support/check.h"

static filch_stage_options inline_options(void (*cleanup)(void *)) {
  filch_stage_options options = FILCH_STAGE_OPTIONS_INIT;
  options.run_inline = true;
  options.cleanup = cleanup;
  return options;
}

static bool plan_on_any_thread(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)node;
  parts[0] = scene_on_any_thread(scene);
  return true;
}

static int await_sibling(void *arg, void *value, void **result) {
  struct node *node = arg;
  *result = value;
  MUST(node, filch_future_get(node->handle, FILCH_FOREVER, NULL));
  return 0;
}

static void release_handle(void *arg) {
  struct node *node = arg;
  filch_future_release(node->handle);
  repay();
}

static int run_sibling(void *body, void *value, void **result) {
  *result = value;
  struct whereabouts outer = here;
  here = (struct whereabouts){0};
  job_call(body, NULL);
  here = outer;
  return 0;
}

static void run_sibling_wait(struct node *node) {
  filch_promise *promise = NULL;
  filch_future *first = NULL;
  MUST(node, filch_promise_create(NULL, &promise, &first));
  filch_future *second = filch_future_retain(first);
  filch_stage_options waiter = inline_options(release_handle), other = inline_options(job_clean_up);
  owe();
  job_open(body_of(node), (struct context){0});
  body_of(node)->is_forgone = true;
  MUST(node, filch_future_then(&first, await_sibling, node, &waiter));
  MUST(node, filch_future_then(&second, run_sibling, body_of(node), &other));
  node->handle = second;
  MUST(node, filch_promise_complete(promise, NULL));
  filch_promise_release(promise);
  filch_future_release(first);
}

// An inline stage waits for a later one on the same future, which runs the part.
const struct feature sibling_wait_feature = {
    .name = "sibling_wait",
    .weight = 10 * RARE,
    .parts = "s",
    .plan = plan_on_any_thread,
    .run = run_sibling_wait,
};

static filch_executor *make_executor(struct node *node, filch_executor_config config) {
  filch_executor *executor = NULL;
  MUST(node, filch_executor_create(&config, &executor));
  return executor;
}

static int sleep_until_stopped(void *unused, void **result) {
  *result = unused;
  return filch_sleep(FILCH_FOREVER);
}

static int await_dropped(void *arg, filch_outcome outcome) {
  struct node *node = arg;
  filch_status status = filch_future_get(node->handle, FILCH_FOREVER, NULL);
  EXPECT(outcome.status == FILCH_SHUT_DOWN && status == FILCH_SHUT_DOWN, FAULT_STATUS, node,
         "a queued task was not dropped");
  return 0;
}

static void run_stop_under_stage(struct node *node) {
  filch_executor *executor = make_executor(node, filch_preset_single());
  filch_future *first = NULL, *second = NULL;
  MUST(node, filch_submit(executor, sleep_until_stopped, NULL, NULL));
  MUST(node, filch_submit(executor, sleep_until_stopped, NULL, &first));
  MUST(node, filch_submit(executor, sleep_until_stopped, NULL, &second));
  node->handle = second;
  filch_stage_options options = inline_options(release_handle);
  owe();
  MUST(node, filch_future_observe(&first, await_dropped, node, &options));
  MUST(node, filch_executor_shutdown_now(executor, NULL, NULL));
  filch_future_release(first);
  MUST(node, filch_executor_destroy(executor));
}

// `shutdown_now` drops a task whose inline stage waits for the next one in the queue.
const struct feature stop_under_stage_feature = {
    .name = "stop_under_stage",
    .weight = RARE,
    .run = run_stop_under_stage,
};

enum { DUE_TASKS = 4 };

static int hold_thread(void *arg, void **result) {
  struct node *node = arg;
  node->arrivals++;
  return sleep_until_stopped(NULL, result);
}

static void run_discard_among_due(struct node *node) {
  filch_executor_config config = filch_preset_single();
  config.queue_capacity = 1;
  config.policy = FILCH_POLICY_DISCARD_OLDEST;
  filch_executor *executor = make_executor(node, config);
  MUST(node, filch_submit(executor, hold_thread, node, NULL));
  block_until(&node->arrivals, 1);
  filch_future *due[DUE_TASKS];
  for (unsigned i = 0; i < DUE_TASKS; i++) {
    MUST(node, filch_schedule(executor, &(filch_callable){.fn = sleep_until_stopped}, 0, &due[i]));
  }
  sleep_for(MILLISECOND);  // for them to be queued; if they are not, fewer are dropped
  MUST(node, filch_submit(executor, sleep_until_stopped, NULL, NULL));
  unsigned dropped = 0;
  for (unsigned i = 0; i < DUE_TASKS; i++) {
    dropped += filch_future_state_of(due[i]) != FILCH_FUTURE_PENDING;
    filch_future_release(due[i]);
  }
  EXPECT(dropped <= 1, FAULT_STATUS, node, "one submission dropped %u tasks", dropped);
  MUST(node, filch_executor_shutdown_now(executor, NULL, NULL));
  MUST(node, filch_executor_destroy(executor));
}

// A submission under discard-oldest finds the queue overfilled by scheduled tasks.
const struct feature discard_among_due_feature = {
    .name = "discard_among_due",
    .weight = RARE,
    .run = run_discard_among_due,
};

enum { ROUTE, SHUTS_DOWN };
enum { BY_JOIN, BY_SPAWN, BY_GROUP };

static void meet(void *arg) {
  struct node *node = arg;
  node->arrivals++;
  while (node->arrivals < 2) sleep_for(50 * MICROSECOND);
}

static int meet_in_group(void *node) {
  meet(node);
  return 0;
}

static void need_second_thread(void *arg) {
  struct node *node = arg;
  filch_group *group = NULL;
  if (node->choices[SHUTS_DOWN]) MUST(node, filch_executor_shutdown(node->handle));
  if (node->choices[ROUTE] == BY_JOIN) {
    filch_join(NULL, meet, node, meet, node);
  } else if (node->choices[ROUTE] == BY_SPAWN) {
    MUST(node, filch_spawn(NULL, meet, node));
    meet(node);
  } else {
    MUST(node, filch_group_create(NULL, NULL, &group));
    MUST(node, filch_group_spawn(group, meet_in_group, node));
    meet(node);
    MUST(node, filch_group_destroy(group));
  }
}

static void run_fresh_executor(struct node *node) {
  node->handle = make_executor(node, filch_preset_fixed(2));
  MUST(node, filch_execute(node->handle, need_second_thread, node));
  block_until(&node->arrivals, 2);
  MUST(node, filch_executor_destroy(node->handle));
}

// The only task of a new executor of two threads makes work that must run beside it.
const struct feature fresh_executor_feature = {
    .name = "fresh_executor",
    .weight = 2 * RARE,
    .choices = {"join|spawn|group", "|after shutdown"},
    .run = run_fresh_executor,
};

enum { CHAIN_LENGTH = 2000, CHAIN_STACK = 256 << 10 };

static int await_next_link(void *arg, void **result) {
  struct node *node = arg;
  *result = NULL;
  note_progress();
  if (++node->arrivals == CHAIN_LENGTH) return 0;
  filch_future *next = NULL;
  MUST(node, filch_submit(node->handle, await_next_link, node, &next));
  MUST(node, filch_future_get(next, FILCH_FOREVER, NULL));
  filch_future_release(next);
  return 0;
}

static void run_get_chain(struct node *node) {
  filch_executor_config config = filch_preset_single();
  config.stack_size = CHAIN_STACK;
  node->handle = make_executor(node, config);
  MUST(node, filch_submit(node->handle, await_next_link, node, NULL));
  block_until(&node->arrivals, CHAIN_LENGTH);
  MUST(node, filch_executor_destroy(node->handle));
}

// More tasks wait for each other than the stack of the executor's one thread can hold.
const struct feature get_chain_feature = {
    .name = "get_chain",
    .weight = RARE,
    .run = run_get_chain,
};

enum { CROWD = 1500 };

static int do_nothing(void *unused) { return unused != NULL; }

static void run_crowd(struct node *node) {
  filch_group **groups = calloc(CROWD, sizeof(filch_group *));
  CHECK(groups != NULL);
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.is_independent = true;
  for (unsigned i = 0; i < CROWD; i++) {
    MUST(node, filch_group_create(filch_common_pool(), &config, &groups[i]));
    MUST(node, filch_group_spawn(groups[i], do_nothing, NULL));
    note_progress();
  }
  if (node->part_count) run_part(node, 0);
  for (unsigned i = 0; i < CROWD; i++) {
    MUST(node, filch_group_destroy(groups[i]));
    note_progress();
  }
  free(groups);
}

// The part runs while so many groups exist that any memory they leave behind shows at rest.
const struct feature crowd_feature = {
    .name = "crowd",
    .weight = RARE,
    .parts = "s",
    .optional = 1,
    .run = run_crowd,
};
