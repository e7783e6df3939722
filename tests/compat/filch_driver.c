// Runs the scripts on standard input on filch's executor, printing the line that Step.java defines
// after each command.
#include <filch/filch.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/check.h"

enum { MAX_TASKS = 64, MAX_LINE = 128 };

// Occupies its worker until released, interrupted or not. On its submitter it ends at once.
struct task {
  bool fails;
  bool ran_on_submitter;
  bool saw_interrupt;  // by the worker, before it posts `ended`
  atomic_uint starts;
  atomic_bool held;  // set by the worker and cleared by the driver
  sem_t released;
  sem_t ended;
  filch_future *future;
};

static struct task tasks[MAX_TASKS];  // by their numbers in the script
static filch_executor *executor;
static filch_executor_config config;
static _Thread_local bool is_submitter;

static int id_of(const struct task *task) { return (int)(task - tasks); }

static void run_task(void *arg) {
  struct task *task = arg;
  task->starts++;
  if (is_submitter) {
    task->ran_on_submitter = true;
    return;
  }
  task->held = true;
  CHECK(sem_wait(&task->released) == 0);
  task->saw_interrupt = filch_is_interrupted();
  CHECK(sem_post(&task->ended) == 0);
}

static int call_task(void *arg, void **result) {
  struct task *task = arg;
  run_task(task);
  if (task->fails) return id_of(task);
  *result = task;
  return 0;
}

// Fills `running` in the order of the tasks' numbers, and returns how many there are.
static unsigned list_running(struct task *running[MAX_TASKS]) {
  unsigned count = 0;
  for (int id = 0; id < MAX_TASKS; id++) {
    if (tasks[id].held) running[count++] = &tasks[id];
  }
  return count;
}

// Observing

static const char *status_word(filch_status status) {
  static const char *const words[] = {
      [FILCH_OK] = "ok",
      [FILCH_INVALID] = "invalid",
      [FILCH_SHUT_DOWN] = "shut-down",
      [FILCH_REJECTED] = "rejected",
      [FILCH_TIMED_OUT] = "timed-out",
      [FILCH_DISCARDED] = "discarded",
      [FILCH_ALREADY_SETTLED] = "too-late",
  };
  return status < LENGTH(words) && words[status] ? words[status] : filch_status_text(status);
}

static filch_executor_counters read_counters(void) {
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  CHECK(filch_executor_get_counters(executor, &counters) == FILCH_OK);
  return counters;
}

// Each worker is held by a task or parked on an empty queue, no task is on its way to a worker, and
// no thread is left that is due to exit.
static bool is_at_rest(void) {
  struct task *running[MAX_TASKS];
  unsigned held = list_running(running);
  filch_executor_counters now = read_counters();
  if (now.active_threads != held || now.threads != held + now.idle_threads) return false;
  if (now.submitted != now.completed + held + now.queued) return false;
  if (now.queued > 0 && (now.idle_threads > 0 || now.threads == 0)) return false;

  filch_executor_state state = filch_executor_state_of(executor);
  if (state != FILCH_EXECUTOR_RUNNING) {
    return now.idle_threads == 0 && (held > 0 || state == FILCH_EXECUTOR_TERMINATED);
  }
  unsigned may_stay = config.keep_alive_ns == 0 ? config.core_threads : config.max_threads;
  return now.idle_threads == 0 || now.threads <= may_stay;
}

static void print_outcome(filch_future *future) {
  void *value = NULL;
  filch_future_state state = filch_future_state_of(future);
  filch_status status = filch_future_get(future, 0, &value);
  if (state == FILCH_FUTURE_PENDING && status == FILCH_TIMED_OUT) {
    printf("pending");
  } else if (state == FILCH_FUTURE_CANCELLED && status == FILCH_CANCELLED) {
    printf("cancelled");
  } else if (state == FILCH_FUTURE_SUCCEEDED && status == FILCH_OK) {
    printf("value-%d", id_of(value));
  } else if (state == FILCH_FUTURE_FAILED && status == FILCH_TASK_FAILED) {
    printf("error-%d", filch_future_error(future));
  } else {
    printf("%s%s", state == FILCH_FUTURE_FAILED ? "" : "inconsistent-", status_word(status));
  }
}

// Prints the next number of a list. `printed` is an int that counts them.
static void print_id(void *printed, const struct task *task) {
  printf("%s%d", (*(int *)printed)++ > 0 ? ", " : "", id_of(task));
}

static const char *lifecycle(void) {
  if (filch_executor_await_termination(executor, 0) == FILCH_OK) return "terminated";
  return filch_executor_state_of(executor) == FILCH_EXECUTOR_RUNNING ? "open" : "terminating";
}

static void print_state(void) {
  printf(" | %s running=[", lifecycle());
  int printed = 0;
  unsigned starts = 0;
  for (int id = 0; id < MAX_TASKS; id++) {
    if (tasks[id].held) print_id(&printed, &tasks[id]);
    starts += tasks[id].starts;
  }
  filch_executor_counters now = read_counters();
  printf("] starts=%u threads=%u active=%u largest=%u queued=%zu", starts, now.threads,
         now.active_threads, now.largest_threads, now.queued);
  printf(" submitted=%ju completed=%ju rejected=%ju futures={", (uintmax_t)now.submitted,
         (uintmax_t)now.completed, (uintmax_t)now.rejected);
  printed = 0;
  for (int id = 0; id < MAX_TASKS; id++) {
    if (tasks[id].future == NULL) continue;
    print_id(&printed, &tasks[id]);
    printf("=");
    print_outcome(tasks[id].future);
  }
  printf("}\n");
}

static void settle(void) {
  int64_t began = now_ns();
  while (!is_at_rest()) {
    int64_t waited = now_ns() - began;
    if (waited > HANG_TIME) {
      printf(" HUNG with idle=%u", read_counters().idle_threads);
      print_state();
      fflush(stdout);
      _exit(EXIT_FAILURE);
    }
    // sched_yield would cost a whole time slice on a loaded machine.
    sleep_for(1 + waited / 16);
  }
}

// Reading a command's arguments, which follow the verb that `step` gave to strtok

static const char *next_word(void) {
  const char *word = strtok(NULL, " ");
  CHECK(word != NULL);
  return word;
}

static unsigned to_number(const char *word) {
  char *rest = NULL;
  unsigned long number = strtoul(word, &rest, 10);
  CHECK(*rest == '\0' && number <= UINT_MAX);
  return (unsigned)number;
}

static struct task *next_task(void) {
  unsigned id = to_number(next_word());
  CHECK(id < MAX_TASKS);
  return &tasks[id];
}

static void read_sizes(filch_executor_config *into) {
  into->core_threads = to_number(next_word());
  into->max_threads = to_number(next_word());
}

static void read_capacity(filch_executor_config *into) {
  const char *word = next_word();
  into->queue_capacity = strcmp(word, "unbounded") == 0 ? FILCH_UNBOUNDED : to_number(word);
}

static void read_policy(filch_executor_config *into) {
  static const char *const names[] = {
      [FILCH_POLICY_ABORT] = "abort",
      [FILCH_POLICY_CALLER_RUNS] = "caller-runs",
      [FILCH_POLICY_DISCARD] = "discard",
      [FILCH_POLICY_DISCARD_OLDEST] = "discard-oldest",
  };
  const char *word = next_word();
  unsigned policy = 0;
  while (policy < LENGTH(names) && strcmp(word, names[policy]) != 0) policy++;
  CHECK(policy < LENGTH(names));
  into->policy = (filch_policy)policy;
}

static void read_keep_alive(filch_executor_config *into) {
  into->keep_alive_ns = to_number(next_word()) * SECOND;
}

// The commands. Each prints its result.

static void print_status(filch_status status) { printf("%s", status_word(status)); }

static void create(void) {
  for (int id = 0; id < MAX_TASKS; id++) {
    tasks[id] = (struct task){0};
    CHECK(sem_init(&tasks[id].released, 0, 0) == 0 && sem_init(&tasks[id].ended, 0, 0) == 0);
  }
  config = (filch_executor_config)FILCH_EXECUTOR_CONFIG_INIT;
  read_sizes(&config);
  read_capacity(&config);
  read_policy(&config);
  read_keep_alive(&config);
  print_status(filch_executor_create(&config, &executor));
}

static void offer(const char *verb) {
  struct task *task = next_task();
  task->fails = strcmp(verb, "submit-failing") == 0;
  filch_status status = strcmp(verb, "execute") == 0
                            ? filch_execute(executor, run_task, task)
                            : filch_submit(executor, call_task, task, &task->future);
  printf("%s",
         status == FILCH_OK && task->ran_on_submitter ? "ran-on-caller" : status_word(status));
}

static void release(void) {
  unsigned choice = to_number(next_word());
  struct task *running[MAX_TASKS];
  unsigned count = list_running(running);
  if (count == 0) {
    printf("none");
    return;
  }
  struct task *task = running[choice % count];
  task->held = false;
  CHECK(sem_post(&task->released) == 0 && sem_wait(&task->ended) == 0);
  printf("task %d%s", id_of(task), task->saw_interrupt ? " interrupted" : "");
}

static void cancel(bool interrupt) {
  filch_future *future = next_task()->future;
  printf("%s", future ? status_word(filch_future_cancel(future, interrupt, NULL)) : "none");
}

static void reconfigure(void (*read_change)(filch_executor_config *)) {
  filch_executor_config changed = config;
  read_change(&changed);
  filch_status status = filch_executor_reconfigure(executor, &changed);
  print_status(status);
  if (status != FILCH_OK) return;
  config = changed;
  // When several idle workers are due to exit and only some may, one that stays leaves the idle
  // count for a moment to find that out, and would miss a hand-off. Waking them all again, once the
  // exits are over, makes each park with that decision behind it.
  settle();
  CHECK(filch_executor_reconfigure(executor, &config) == FILCH_OK);
}

static void print_unstarted(void *printed, const filch_task_view *task) {
  print_id(printed, task->arg);
}

static void shut_down_now(void) {
  int printed = 0;
  printf("[");
  filch_status status = filch_executor_shutdown_now(executor, print_unstarted, &printed);
  printf("] %s", status_word(status));
}

static void perform(const char *verb) {
  if (strcmp(verb, "create") == 0) {
    create();
  } else if (strcmp(verb, "execute") == 0 || strcmp(verb, "submit") == 0 ||
             strcmp(verb, "submit-failing") == 0) {
    offer(verb);
  } else if (strcmp(verb, "release") == 0) {
    release();
  } else if (strcmp(verb, "cancel") == 0) {
    cancel(false);
  } else if (strcmp(verb, "cancel-interrupting") == 0) {
    cancel(true);
  } else if (strcmp(verb, "prestart") == 0) {
    printf("%u", filch_executor_prestart(executor, to_number(next_word())));
  } else if (strcmp(verb, "resize") == 0) {
    reconfigure(read_sizes);
  } else if (strcmp(verb, "policy") == 0) {
    reconfigure(read_policy);
  } else if (strcmp(verb, "keep-alive") == 0) {
    reconfigure(read_keep_alive);
  } else if (strcmp(verb, "shutdown") == 0) {
    print_status(filch_executor_shutdown(executor));
  } else if (strcmp(verb, "shutdown-now") == 0) {
    shut_down_now();
  } else {
    CHECK(strcmp(verb, "finish") == 0);
    print_status(filch_executor_await_termination(executor, HANG_TIME));
  }
}

static void step(char *command) {
  alarm(2 * HANG_TIME / SECOND);
  printf("%s -> ", command);
  const char *verb = strtok(command, " ");
  CHECK(verb != NULL);
  perform(verb);
  settle();
  print_state();
}

static void finish(char *command) {
  struct task *running[MAX_TASKS];
  while (list_running(running) > 0) {
    step((char[]){"release 0"});
    fflush(stdout);
  }
  // Its line stays in the buffer, so that a crash below counts against this script.
  step(command);
  CHECK(filch_executor_destroy(executor) == FILCH_OK);
  for (int id = 0; id < MAX_TASKS; id++) {
    filch_future_release(tasks[id].future);
    CHECK(sem_destroy(&tasks[id].released) == 0 && sem_destroy(&tasks[id].ended) == 0);
  }
  alarm(0);
}

static void report_stuck_call(int signal_number) {
  static const char message[] = "filch_driver: a call into filch never returned\n";
  (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
  _exit(128 + signal_number);
}

int main(void) {
  is_submitter = true;
  signal(SIGALRM, report_stuck_call);
  char command[MAX_LINE];
  while (fgets(command, sizeof(command), stdin) != NULL) {
    command[strcspn(command, "\n")] = '\0';
    if (strcmp(command, "finish") == 0) {
      finish(command);
    } else {
      step(command);
    }
    fflush(stdout);
  }
  return 0;
}
