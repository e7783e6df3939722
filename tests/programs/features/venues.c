#include "tests/programs/features/venues.h"

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/support/check.h"

#define CLOSED 0x80000000U  // in `borrowers`

// An executor's choices, and their labels.
enum { SHAPE, POLICY, TUNING, HOOKS, ENDING, RANK };
enum { SINGLE, FIXED, CACHED, ON_DEMAND, SCHEDULED, NARROW, GROWING, EAGER, QUEUELESS };
enum { WAIT_BRIEFLY = FILCH_POLICY_WAIT + 1 };  // the others are the library's numbers
enum { WITH_SPARES = 1, TIMING_OUT, CANCELLING_DELAYED };
enum { WITH_HOOKS = 1, WITH_HANDLER, WITH_DROPPED_ALONE };
enum { SHUT_DOWN_FIRST = 1, STOP_FIRST };

static atomic_bool has_shutdown_begun;

static filch_executor_config sized(unsigned core, unsigned most, size_t capacity) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  config.core_threads = core;
  config.max_threads = most;
  config.queue_capacity = capacity;
  return config;
}

static filch_executor_config shape_of(const struct node *executor) {
  const filch_executor_config shapes[] = {
      [SINGLE] = filch_preset_single(),
      [FIXED] = filch_preset_fixed(3),
      [CACHED] = filch_preset_cached(),
      [ON_DEMAND] = filch_preset_scheduled(0),
      [SCHEDULED] = filch_preset_scheduled(2),
      [NARROW] = sized(1, 1, 1),
      [GROWING] = sized(1, 2, 1),
      [EAGER] = sized(0, 2, 2),
      [QUEUELESS] = sized(1, 1, 0),
  };
  return shapes[executor->choices[SHAPE]];
}

bool can_fill(const struct node *executor) {
  return executor && executor->choices[SHAPE] >= NARROW;
}

static bool has_policy(const struct node *executor, unsigned policy) {
  return executor && executor->choices[POLICY] == policy;
}

bool is_bounded(const struct node *executor) {
  return executor && executor->choices[SHAPE] != CACHED;
}

bool has_one_thread(const struct node *executor) {
  return executor && shape_of(executor).max_threads == 1;
}

bool runs_on_caller(const struct node *executor) {
  return can_fill(executor) && has_policy(executor, FILCH_POLICY_CALLER_RUNS);
}

bool waits_for_room(const struct node *executor) {
  return can_fill(executor) && has_policy(executor, FILCH_POLICY_WAIT);
}

bool may_discard(const struct node *executor) {
  return has_policy(executor, FILCH_POLICY_DISCARD) ||
         has_policy(executor, FILCH_POLICY_DISCARD_OLDEST);
}

bool cancels_delayed_tasks(const struct node *executor) {
  return executor && executor->choices[TUNING] == CANCELLING_DELAYED;
}

bool reports_drops(const struct node *executor) { return executor && executor->choices[HOOKS]; }

bool may_turn_away(const struct node *executor, filch_status status) {
  if (!executor) return false;
  bool is_shut_down = executor->as_venue.shutdowns > 0;
  if (status == FILCH_SHUT_DOWN) return is_shut_down;
  if (status == FILCH_DISCARDED) {
    return may_discard(executor) && (can_fill(executor) || is_shut_down);
  }
  return status == FILCH_REJECTED && can_fill(executor) &&
         (has_policy(executor, FILCH_POLICY_ABORT) || has_policy(executor, WAIT_BRIEFLY));
}

static bool is_within_task_of(const struct node *node, const struct node *executor) {
  while ((node = node->parent) && node->venue != executor) {
  }
  return node != NULL;
}

void check_submission(const struct node *node, filch_status status) {
  const struct node *executor = node->venue;
  bool waits_briefly = can_fill(executor) && has_policy(executor, WAIT_BRIEFLY);
  bool has_cause = status != FILCH_DISCARDED && may_turn_away(executor, status);
  if (waits_briefly || waits_for_room(executor)) {
    has_cause |= status == FILCH_INTERRUPTED && may_be_interrupted(&node->context);
    // An inline stage may be on one of its workers too.
    has_cause |=
        status == FILCH_WOULD_DEADLOCK && (waits_briefly || is_within_task_of(node, executor));
  }
  expect_status(node, status, has_cause, "the submission");
}

bool has_any_shutdown_begun(void) { return has_shutdown_begun; }

static bool borrow(struct venue *venue) {
  unsigned seen = atomic_load_explicit(&venue->borrowers, memory_order_relaxed);
  while (!(seen & CLOSED) &&
         !atomic_compare_exchange_weak_explicit(&venue->borrowers, &seen, seen + 1,
                                                memory_order_relaxed, memory_order_relaxed)) {
  }
  return !(seen & CLOSED);
}

// Releases to `close_venue`.
static void give_back(struct venue *venue) {
  atomic_fetch_sub_explicit(&venue->borrowers, 1, memory_order_release);
}

static void close_venue(struct venue *venue) {
  venue->borrowers |= CLOSED;
  block_until(&venue->borrowers, CLOSED);
  has_shutdown_begun = true;
}

bool borrow_executor(struct node *node, filch_executor **executor) {
  *executor = node->venue ? node->venue->as_venue.handle : NULL;
  return !node->venue || borrow(&node->venue->as_venue);
}

void return_executor(struct node *node) {
  if (node->venue) give_back(&node->venue->as_venue);
}

filch_pool *borrow_pool(struct node *node) {
  if (!node->venue) return NULL;
  bool is_borrowed = node->venue != &common_pool && borrow(&node->venue->as_venue);
  return is_borrowed ? node->venue->as_venue.handle : filch_common_pool();
}

void return_pool(struct node *node, filch_pool *pool) {
  if (pool && pool == node->venue->as_venue.handle) give_back(&node->venue->as_venue);
}

static void run_pool(struct node *node) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 1 + node->choices[0];
  filch_pool *pool = NULL;
  MUST(node, filch_pool_create(&config, &pool));
  node->as_venue.handle = pool;
  for (unsigned i = 0; i < node->part_count; i++) run_part(node, i);
  close_venue(&node->as_venue);
  MUST(node, filch_pool_destroy(pool));
}

const struct feature pool_feature = {
    .name = "pool",
    .weight = UNUSUAL,
    .parts = "ss",
    .optional = 1,
    .makes = POOL,
    .choices = {"1 worker|2 workers|3 workers"},
    .run = run_pool,
};

static struct venue *venue_of(void *executor) { return &((struct node *)executor)->as_venue; }

static void add(atomic_int *count, int amount) {
  atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static void on_thread_start(void *user) { add(&venue_of(user)->threads, 1); }

static void on_thread_exit(void *user) { add(&venue_of(user)->threads, -1); }

static void on_terminated(void *user) { add(&venue_of(user)->terminations, 1); }

static void before_task(void *user, const filch_task_view *task) {
  (void)task;
  add(&venue_of(user)->running_tasks, 1);
}

static void after_task(void *user, const filch_task_view *task, int error) {
  (void)task;
  (void)error;
  add(&venue_of(user)->running_tasks, -1);
}

static filch_policy policy_of(const struct node *executor) {
  return has_policy(executor, WAIT_BRIEFLY) ? FILCH_POLICY_WAIT : executor->choices[POLICY];
}

static filch_policy on_rejected(void *user, const filch_task_view *task) {
  (void)task;
  return policy_of(user);
}

static void *capture_context(void *user) {
  add(&venue_of(user)->contexts, 1);
  owe();
  return user;
}

static void *enter_context(void *user, void *context) {
  add(&venue_of(user)->entered_contexts, 1);
  return context;
}

static void leave_context(void *user, void *previous) {
  EXPECT(previous == user, FAULT_RESULT, user, "`leave` was not given what `enter` returned");
  add(&venue_of(user)->entered_contexts, -1);
}

static void release_context(void *user, void *context) {
  EXPECT(context == user, FAULT_RESULT, user, "`release` was not given what `capture` returned");
  add(&venue_of(user)->contexts, -1);
  repay();
}

static void on_dropped(void *user, const filch_task_view *task, filch_status reason) {
  struct node *body = task->arg, *node = body->parent;
  bool is_periodic = node->feature == &periodic_feature;
  bool may_cancel = is_periodic || (node->feature == &delay_feature && cancels_delayed_tasks(user));
  filch_status cause = reason == FILCH_CANCELLED && may_cancel ? FILCH_SHUT_DOWN : reason;
  EXPECT(node->venue == user, FAULT_RESULT, node, "another executor reported it as dropped");
  EXPECT(is_periodic || !body->job.starts, FAULT_ONCE, node, "it ran, yet was reported as dropped");
  expect_status(node, reason, may_turn_away(user, cause), "the hook `dropped`");
  job_dropped(body);
}

static filch_executor_hooks hooks_for(struct node *executor) {
  // Without `capture`, a task from filch_execute is queued as it is.
  if (executor->choices[HOOKS] == WITH_DROPPED_ALONE) {
    return (filch_executor_hooks){.size = sizeof(filch_executor_hooks),
                                  .user = executor,
                                  .terminated = on_terminated,
                                  .dropped = on_dropped};
  }
  return (filch_executor_hooks){
      .size = sizeof(filch_executor_hooks),
      .user = executor,
      .thread_start = on_thread_start,
      .thread_exit = on_thread_exit,
      .terminated = on_terminated,
      .before = before_task,
      .after = after_task,
      .rejected = on_rejected,
      .capture = capture_context,
      .enter = enter_context,
      .leave = leave_context,
      .release = release_context,
      .dropped = on_dropped,
  };
}

static void audit_hooks(struct node *executor) {
  struct venue *venue = &executor->as_venue;
  EXPECT(!venue->threads && !venue->running_tasks && !venue->contexts && !venue->entered_contexts &&
             venue->terminations == 1,
         FAULT_ONCE, executor,
         "its hooks leave %d threads, %d tasks, %d captures, %d entries and %d terminations",
         venue->threads, venue->running_tasks, venue->contexts, venue->entered_contexts,
         venue->terminations);
}

static filch_executor_config config_of(const struct node *executor) {
  filch_executor_config config = shape_of(executor);
  config.grow_before_queueing = executor->choices[SHAPE] == EAGER;
  config.policy =
      executor->choices[HOOKS] == WITH_HANDLER ? FILCH_POLICY_HANDLER : policy_of(executor);
  if (has_policy(executor, WAIT_BRIEFLY)) config.wait_timeout_ns = MILLISECOND;
  config.cancel_delayed_on_shutdown = cancels_delayed_tasks(executor);
  if (executor->choices[TUNING] == WITH_SPARES) config.max_spares = 2;
  if (executor->choices[TUNING] == TIMING_OUT) {
    config.core_threads_time_out = true;
    config.keep_alive_ns = 100 * MICROSECOND;
  }
  return config;
}

static void shut_down(struct node *executor, bool stops) {
  struct venue *venue = &executor->as_venue;
  has_shutdown_begun = true;
  venue->shutdowns++;
  if (!stops) {
    MUST(executor, filch_executor_shutdown(venue->handle));
    return;
  }
  announce_stop();
  venue->stops++;
  MUST(executor, filch_executor_shutdown_now(venue->handle, NULL, NULL));
  // Of two calls at once, the second may return while the first is still raising flags.
  if (venue->stops == 1) venue->has_stopped = true;
}

static bool plan_executor(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)parts;
  node->rank = scene->holder.rank + 1 + node->choices[RANK];
  return true;
}

static void run_executor(struct node *node) {
  filch_executor_config config = config_of(node);
  filch_executor_hooks hooks = hooks_for(node);
  if (node->choices[HOOKS]) {
    config.hooks = &hooks;
    at_end(node, audit_hooks);
  }
  filch_executor *executor = NULL;
  MUST(node, filch_executor_create(&config, &executor));
  node->as_venue.handle = executor;
  for (unsigned i = 0; i < node->part_count; i++) run_part(node, i);
  if (node->choices[ENDING]) shut_down(node, node->choices[ENDING] == STOP_FIRST);
  close_venue(&node->as_venue);
  node->as_venue.shutdowns++;
  MUST(node, filch_executor_destroy(executor));
}

const struct feature executor_feature = {
    .name = "executor",
    .weight = 2 * COMMON,
    .parts = "sss",
    .optional = 2,
    .makes = EXECUTOR,
    .choices =
        {
            [SHAPE] = ("single|fixed 3|cached|scheduled 0|scheduled 2|1 thread, queue of 1|"
                       "1 to 2 threads, queue of 1|0 to 2 threads first, queue of 2|"
                       "1 thread, no queue"),
            [POLICY] = "|caller-runs|discard|discard-oldest|wait|wait 1 ms",
            [TUNING] = "|spares|threads time out|shutdown cancels delayed tasks",
            [HOOKS] = "|hooks|policy by handler|hook for drops alone",
            [ENDING] = "|ends with shutdown|ends with shutdown_now",
            [RANK] = "|rank +1|rank +2",
        },
    .plan = plan_executor,
    .run = run_executor,
};

static bool plan_shutdown(struct node *node, const struct scene *scene, struct scene *parts) {
  (void)scene;
  (void)parts;
  return node->venue != NULL;
}

static void run_shutdown(struct node *node) {
  filch_executor *executor = NULL;
  if (borrow_executor(node, &executor)) {
    shut_down(node->venue, node->choices[0]);
    return_executor(node);
  }
  if (node->part_count) run_part(node, 0);
}

// The part runs afterwards.
const struct feature shutdown_feature = {
    .name = "shutdown",
    .weight = UNUSUAL,
    .parts = "s",
    .optional = 1,
    .uses = EXECUTOR,
    .choices = {"|now"},
    .plan = plan_shutdown,
    .run = run_shutdown,
};
