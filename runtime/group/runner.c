/* A runner is a worker or a waiter while it takes a group's tasks, one at a time, and runs them. */
#include <assert.h>

#include "runtime/context/user_call.h"
#include "runtime/group/group.h"
#include "runtime/os/memory.h"
#include "runtime/pool/supply.h"
#include "runtime/rcu/rcu.h"
#include "runtime/scheduler/job.h"

/* After this long, a worker goes back for other work, and a waiter for the group's older tasks. */
#define TURN MILLISECONDS
/* The clock is read after every task, or after up to this many while they are brief. */
#define MAX_UNTIMED 16
#define BRIEF_TASK MICROSECONDS
#define MIN_LOCAL_DEQUE 32
/* A worker that has caught up with a spawner stays off its cache lines for this long. */
#define BACK_OFF (4 * MICROSECONDS)

#define RUN_BEGUN ((uint64_t)1 << 32)

typedef int task_fn(void *arg);

struct runner {
  filch_group *group;
  struct filch_local_deque *local; /* NULL until one of its tasks spawns */
  struct filch_queue_reader reader;
  struct runner *outer;
  /* For its tasks. Set after the first take: until then the record may pass to another group. */
  struct filch_flag flag;
  struct filch_context context;
};

static FILCH_THREAD_LOCAL struct runner *current_runner;

static struct filch_local_deque *add_local_deque(filch_group *group) {
  struct filch_local_deque *local = filch_allocate_lines(sizeof *local);
  if (!local) return NULL;
  filch_deque_init(&local->tasks, MIN_LOCAL_DEQUE, &filch_rcu);
  filch_spin_lock(&local->lock);
  local->next = filch_group_deques(group);
  while (!CAS(&group->local_deques, &local->next, local, SEQ_CST, SEQ_CST)) {
  }
  return local;
}

static struct filch_local_deque *take_local_deque(filch_group *group) {
  for (struct filch_local_deque *local = filch_group_deques(group); local; local = local->next) {
    if (!filch_spin_is_locked(&local->lock) && filch_spin_try_lock(&local->lock)) return local;
  }
  return add_local_deque(group);
}

/* Nobody is likely to be spawning once there is a waiter. */
static void back_off(const filch_group *group) {
  struct filch_spin spin = filch_spin_begin(NULL, filch_pool_spin_limit(group->pool));
  while (!LOAD(&group->waiters, RELAXED) && filch_spin_elapsed(&spin) < BACK_OFF &&
         filch_spin_again(&spin)) {
  }
}

static void run_a_turn(void *payload, filch_frame *cursor) {
  (void)cursor;
  filch_group *group = payload;
  struct filch_slot *slot = filch_current_slot;
  filch_frame *outer_frame = LOAD(&slot->stolen_frame, RELAXED);
  STORE(&slot->stolen_frame, &group->root.frame, RELEASE); /* to forcing thieves */
  filch_slot_request_steal(slot); /* so that the first fork wakes a sleeping waiter */
  bool has_more = filch_group_run_tasks(group);
  STORE(&slot->stolen_frame, outer_frame, RELEASE); /* likewise */
  if (!has_more) back_off(group);
}

/* Clears `is_listed`, then looks for tasks; a push does the reverse. All four are seq_cst. */
static void serve(void *context) {
  filch_group *group = context;
  RACE_POINT("group unlist");
  assert(LOAD(&group->is_listed, RELAXED));
  STORE(&group->is_listed, false, SEQ_CST);
  if (filch_group_has_tasks(group)) {
    filch_job_run(group->pool, run_a_turn, group, FILCH_FIRST_FORK_PRIVATE);
  }
  if (!filch_is_inherited(group->generation)) filch_group_release(group);
}

void filch_groups_drain(filch_pool *pool, bool finishes_tasks) {
  for (struct filch_job job; filch_posted_pop(pool, &job);) {
    if (job.fn != serve) {
      job.fn(job.arg);
      continue;
    }
    filch_group *group = job.arg;
    if (finishes_tasks && filch_group_has_tasks(group)) filch_group_await(group);
    STORE(&group->is_listed, false, SEQ_CST);
    filch_group_release(group);
  }
}

/* Posts a job that asks for a worker. A group has at most one, which holds its record. */
__attribute__((noinline)) static void list(filch_group *group) {
  if (EXCHANGE(&group->is_listed, true, SEQ_CST)) return;
  filch_group_hold(group);
  group->post.job = (struct filch_job){serve, group};
  filch_post(group->pool, &group->post);
  if (UNLIKELY(filch_group_is_orphan(group))) filch_groups_drain(group->pool, false);
}

/* Call after a sequentially consistent store that makes a task visible. */
static inline void announce(filch_group *group) {
  if (!GLANCE(&group->is_listed, SEQ_CST)) list(group);
  filch_supply(group->pool, FILCH_DEMAND_PIECE);
  filch_eventcount_notify(&group->root.news);
}

bool filch_group_push(filch_group *group, task_fn *fn, void *arg) {
  struct filch_job task = {(filch_job_fn *)(void (*)(void))fn, arg};
  struct runner *runner = current_runner;
  if (runner && runner->group == group) {
    if (!runner->local) runner->local = take_local_deque(group);
    if (!runner->local || !filch_deque_push(&runner->local->tasks, task)) return false;
  } else if (filch_queue_push(&group->queue, task, FILCH_QUEUE_UNBOUNDED) != FILCH_PUSH_DONE) {
    return false;
  }
  announce(group);
  return true;
}

bool filch_group_has_tasks(const filch_group *group) {
  for (struct filch_local_deque *local = filch_group_deques(group); local; local = local->next) {
    if (!filch_deque_is_empty(&local->tasks)) return true;
  }
  return filch_queue_size(&group->queue) > 0;
}

/* Tasks are taken only during runs, so if none was under way or began, the look missed no task. */
bool filch_group_is_done(const filch_group *group) {
  uint64_t runs = LOAD(&group->runs, SEQ_CST); /* from end_run, with all that the tasks did */
  return (uint32_t)runs == 0 && !filch_group_has_tasks(group) &&
         LOAD(&group->runs, SEQ_CST) == runs;
}

static bool steal_from_local_deques(const filch_group *group, struct filch_job *task) {
  for (struct filch_local_deque *local = filch_group_deques(group); local; local = local->next) {
    if (filch_deque_is_empty(&local->tasks)) continue;
    filch_rcu_enter();
    bool stole = filch_deque_steal(&local->tasks, task);
    filch_rcu_leave();
    if (stole) return true;
  }
  return false;
}

/* Its own tasks come newest first, so that a tree of them is walked in depth and stays small. */
static inline bool take_task(struct runner *runner, struct filch_job *task) {
  struct filch_local_deque *local = runner->local;
  return (local && filch_deque_pop(&local->tasks, task)) ||
         filch_queue_take(&runner->group->queue, &runner->reader, task) ||
         steal_from_local_deques(runner->group, task);
}

static inline void run_task(const struct runner *runner, struct filch_job task) {
  struct filch_cancel_scope *scope = runner->context.scope;
  filch_float_state_set(runner->context.float_mode);
  if (UNLIKELY(filch_cancel_scope_has_stopped(scope))) {
    if (runner->group->on_drop) CALL_USER(runner->group->on_drop, task.arg);
    return;
  }
  int error = ASK_USER((task_fn *)(void (*)(void))task.fn, task.arg);
  if (UNLIKELY(error)) filch_cancel_scope_stop(scope, FILCH_TASK_FAILED, error);
}

/* `task` is the first, which has been taken. */
static bool run_for_a_turn(struct runner *runner, struct filch_job task) {
  int64_t start = filch_clock_now();
  int64_t last = start;
  for (int64_t batch = 1, left = 1;;) {
    run_task(runner, task);
    if (--left == 0) {
      int64_t now = filch_clock_now();
      filch_cpu_watch_poll(now);
      if (now - start >= TURN) return true;
      batch = now - last > batch * BRIEF_TASK ? 1 : batch < MAX_UNTIMED ? 4 * batch : batch;
      left = batch;
      last = now;
    }
    if (!take_task(runner, &task)) return false;
  }
}

static bool run_in_context(struct runner *runner, struct filch_job first) {
  filch_group *group = runner->group;
  if (!filch_is_inherited(group->generation)) { /* see abandon_runs */
    filch_bitset_enrol(&group->root.helpers, filch_current_slot->bit.index);
    /* A worker has used up the group's posted job, and this task may block: ask for another. */
    if (!LOAD(&group->is_listed, SEQ_CST) && filch_group_has_tasks(group)) announce(group);
  }

  runner->flag.home = filch_pool_home(group->pool);
  atomic_init(&runner->flag.shared, group->scope->flag);
  runner->context = filch_context_fresh(&runner->flag, group);
  runner->context.scope = group->scope;
  runner->context.float_mode = group->float_mode;
  filch_float_state own = filch_float_state_get();
  struct filch_outer_context outer = filch_context_enter(&runner->context, NULL);
  bool has_more = run_for_a_turn(runner, first);
  filch_context_leave(outer);
  filch_float_state_set(own);
  return has_more;
}

static void end_run(struct runner *runner) {
  filch_group *group = runner->group;
  const struct filch_ring *ring = runner->reader.ring;
  bool wants_trim = ring && ring->capacity > group->queue.min_ring;
  filch_queue_release_reader(&group->queue, &runner->reader);
  if (runner->local) {
    wants_trim |= filch_deque_is_oversized(&runner->local->tasks);
    filch_spin_unlock(&runner->local->lock);
  }
  if (wants_trim && !filch_is_inherited(group->generation)) filch_group_note_oversized(group);
  uint32_t under_way = (uint32_t)FETCH_SUB(&group->runs, 1, SEQ_CST); /* to filch_group_is_done */
  assert(under_way > 0);
  RACE_POINT("group run ended");
  if (under_way > 1) return;
  filch_eventcount_notify(&group->root.news);
  filch_eventcount_notify(&group->done);
}

bool filch_group_run_tasks(filch_group *group) {
  struct runner runner = {.group = group, .outer = current_runner};
  current_runner = &runner;
  FETCH_ADD(&group->runs, RUN_BEGUN + 1, SEQ_CST); /* against filch_group_is_done */
  struct filch_job first;
  bool has_more = take_task(&runner, &first) && run_in_context(&runner, first);
  current_runner = runner.outer;
  end_run(&runner);
  return has_more;
}

/* Should the task that called fork() return in the child, its runner skips the parent's tasks. */
static void abandon_runs(void) {
  for (; current_runner; current_runner = current_runner->outer) {
    current_runner->group->on_drop = NULL;
    filch_cancel_scope_stop(current_runner->group->scope, FILCH_INHERITED, 0);
  }
}

FILCH_MODULE(GROUPS, .in_child = abandon_runs)
