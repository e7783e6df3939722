/* A runner is a worker or a waiter while it takes a group's tasks, one at a time, and runs them. */
#include "runtime/idle.h"
#include "runtime/os/memory.h"
#include "runtime/parallel/group.h"
#include "runtime/rcu.h"

/* After this long, a worker goes back for other work, and a waiter for the group's older tasks. */
#define TURN MILLISECONDS
/* The clock is read after every task, or after up to this many while they are brief. */
#define MOST_UNTIMED 16
#define BRIEF_TASK MICROSECONDS
/* A worker that has caught up with a spawner stays off its cache lines for this long. */
#define BACK_OFF (4 * MICROSECONDS)
#define LEAST_TRAY 32

#define RUN_BEGUN ((uint64_t)1 << 32)

typedef int task_fn(void *arg);

struct runner {
  filch_group *group;
  struct filch_tray *tray; /* NULL until one of its tasks spawns */
  struct filch_queue_reader reader;
  struct runner *outer;
};

static _Thread_local struct runner *current_runner __attribute__((tls_model("initial-exec")));

filch_group *filch_group_of_thread(void) { return current_runner ? current_runner->group : NULL; }

/* Sequentially consistent like the deques, so that a look at all of them misses none. */
static struct filch_tray *first_tray(const filch_group *group) {
  return LOAD(&group->trays, SEQ_CST);
}

static struct filch_tray *add_tray(filch_group *group) {
  struct filch_tray *tray = filch_allocate_lines(sizeof *tray);
  if (!tray) return NULL;
  filch_deque_init(&tray->tasks, LEAST_TRAY, &filch_rcu);
  atomic_init(&tray->is_taken, true);
  tray->next = first_tray(group);
  while (!CAS(&group->trays, &tray->next, tray, SEQ_CST, SEQ_CST)) {
  }
  return tray;
}

static struct filch_tray *take_tray(filch_group *group) {
  for (struct filch_tray *tray = first_tray(group); tray; tray = tray->next) {
    /* From its last owner, with the deque. */
    if (!LOAD(&tray->is_taken, RELAXED) && !EXCHANGE(&tray->is_taken, true, ACQUIRE)) return tray;
  }
  return add_tray(group);
}

/* Call after a sequentially consistent store that makes a task visible. */
static inline void announce(filch_group *group) {
  if (!filch_roster_is_flagged(group->seat)) filch_roster_flag(group->seat);
  filch_idle_notify(group->pool);
  filch_gate_open(&group->news);
}

bool filch_group_push(filch_group *group, task_fn *fn, void *arg) {
  struct filch_job task = {(filch_job_fn *)(void (*)(void))fn, arg};
  struct runner *runner = current_runner;
  if (runner && runner->group == group) {
    if (!runner->tray) runner->tray = take_tray(group);
    if (!runner->tray || !filch_deque_push(&runner->tray->tasks, task)) return false;
  } else if (filch_queue_push(&group->queue, task, FILCH_QUEUE_UNBOUNDED) != FILCH_PUSH_DONE) {
    return false;
  }
  announce(group);
  return true;
}

bool filch_group_has_tasks(const filch_group *group) {
  for (const struct filch_tray *tray = first_tray(group); tray; tray = tray->next) {
    if (!filch_deque_is_empty(&tray->tasks)) return true;
  }
  return filch_queue_size(&group->queue) > 0;
}

/*
 * Tasks are taken only during runs. If none was under way or began, none slipped past the look.
 * Untested order (runs): a look that misses a task has acquired its taking, and so the run's start.
 */
bool filch_group_is_done(const filch_group *group) {
  uint64_t runs = LOAD(&group->runs, SEQ_CST); /* from end_run, with all that the tasks did */
  return (uint32_t)runs == 0 && !filch_group_has_tasks(group) &&
         LOAD(&group->runs, SEQ_CST) == runs;
}

static bool steal_from_trays(const filch_group *group, struct filch_job *task) {
  bool stole = false;
  for (struct filch_tray *tray = first_tray(group); tray && !stole; tray = tray->next) {
    if (filch_deque_is_empty(&tray->tasks)) continue;
    filch_rcu_enter();
    stole = filch_deque_steal(&tray->tasks, task);
    filch_rcu_leave();
  }
  return stole;
}

/* Its own tasks come newest first, so that a tree of them is walked in depth and stays small. */
static inline bool take_task(struct runner *runner, struct filch_job *task) {
  struct filch_tray *tray = runner->tray;
  return (tray && filch_deque_pop(&tray->tasks, task)) ||
         filch_queue_take(&runner->group->queue, &runner->reader, task) ||
         steal_from_trays(runner->group, task);
}

static inline void run_task(filch_group *group, struct filch_job task) {
  if (UNLIKELY(filch_group_has_stopped(group))) {
    if (group->on_drop) group->on_drop(task.arg);
    return;
  }
  int error = ((task_fn *)(void (*)(void))task.fn)(task.arg);
  if (UNLIKELY(error)) filch_group_stop(group, FILCH_TASK_FAILED, error);
}

/* The first task of a turn counts as slow. */
static void begin_slow_task(filch_group *group) {
  if (filch_is_inherited(group->generation)) return; /* see abandon_runs */
  /* No sooner, since only a task keeps the record from passing to another group. */
  filch_subset_enrol(&group->helpers, filch_current_lane->seat.index);
  /* The last task may be a long one, during which the group should ask for no more threads. */
  if (!filch_group_has_tasks(group)) filch_group_withdraw(group);
}

static bool run_for_a_turn(struct runner *runner) {
  struct filch_job task;
  int64_t start = filch_clock_now();
  int64_t last = start;
  for (int64_t batch = 1; last - start < TURN;) {
    for (int64_t i = 0; i < batch; i++) {
      if (!take_task(runner, &task)) return false;
      if (batch == 1) begin_slow_task(runner->group);
      run_task(runner->group, task);
    }
    int64_t now = filch_clock_now();
    batch = now - last > batch * BRIEF_TASK ? 1 : batch < MOST_UNTIMED ? 4 * batch : batch;
    last = now;
  }
  return true;
}

static void end_run(struct runner *runner) {
  filch_group *group = runner->group;
  const struct filch_ring *ring = runner->reader.ring;
  bool is_untidy = ring && ring->capacity > group->queue.least_ring;
  filch_queue_release_reader(&group->queue, &runner->reader);
  if (runner->tray) {
    is_untidy |= filch_deque_is_oversized(&runner->tray->tasks);
    STORE(&runner->tray->is_taken, false, RELEASE); /* to take_tray */
  }
  if (is_untidy) filch_idle_request_tidy(group->pool);
  bool was_last = (uint32_t)FETCH_SUB(&group->runs, 1, SEQ_CST) == 1; /* to filch_group_is_done */
  RACE_POINT("group run ended");
  if (was_last) filch_gate_open(&group->news);
}

bool filch_group_run_tasks(filch_group *group) {
  struct runner runner = {.group = group, .outer = current_runner};
  current_runner = &runner;
  FETCH_ADD(&group->runs, RUN_BEGUN + 1, SEQ_CST); /* against filch_group_is_done */
  bool has_more = run_for_a_turn(&runner);
  current_runner = runner.outer;
  end_run(&runner);
  return has_more;
}

/* This clears the flag and then looks for tasks; a push does the reverse. */
void filch_group_withdraw(filch_group *group) {
  if (!filch_roster_is_flagged(group->seat)) return;
  RACE_POINT("group withdraw");
  filch_roster_unflag(group->seat);
  if (filch_group_has_tasks(group)) announce(group);
}

/* Whether more tasks came meanwhile. Nobody is likely to be spawning once there is a waiter. */
static bool back_off(const filch_group *group) {
  struct filch_spin spin = filch_spin_begin(filch_idle_spin_style(group->pool));
  while (!LOAD(&group->waiters, RELAXED) && filch_spin_elapsed(&spin) < BACK_OFF &&
         filch_spin_again(&spin)) {
  }
  return filch_group_has_tasks(group);
}

/* Untested order (scope): as in filch_run_stolen, but no scenario rescues under a new record. */
static void serve(void *context) {
  filch_group *group = context;
  struct filch_lane *lane = filch_current_lane;
  STORE(&lane->scope, &group->root, RELEASE); /* to rescuers */
  filch_lane_raise_attention(lane);           /* so that the first fork wakes a sleeping waiter */
  bool has_more = filch_group_run_tasks(group);
  STORE(&lane->scope, NULL, RELEASE);
  if (!has_more && !back_off(group)) filch_group_withdraw(group);
}

/* Workers go round the groups, so each has its turn. */
bool filch_take_flagged_group(struct filch_worker *worker, struct filch_work *work) {
  struct filch_roster_walk walk = filch_roster_walk(&worker->lane.pool->groups, worker->next_group);
  filch_group *group = filch_roster_next(&walk);
  if (!group) return false;
  worker->next_group = group->number + 1;
  *work = (struct filch_work){FILCH_WORK_SPAWNED, {serve, group}};
  return true;
}

/* Should the task that called fork() return in the child, its runner skips the parent's tasks. */
static void abandon_runs(void) {
  for (; current_runner; current_runner = current_runner->outer) {
    current_runner->group->on_drop = NULL;
    filch_group_stop(current_runner->group, FILCH_INHERITED, 0);
  }
}

FILCH_MODULE(GROUPS, .in_child = abandon_runs)
