/* Plays one schedule against one of filch's pools, or against a thread per task.
 *   runner common|common-no-watch|common-declared WORKERS
 *   runner executor SETTINGS
 *   runner thread-per-task */
#include <err.h>
#include <errno.h>
#include <filch/filch.h>
#include <filch/settings.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench/latency/protocol.h"
#include "bench/workloads/workload.h"

/* Beyond this a thread per task rejects, so that no load can use up the machine's threads. */
enum { MAX_OWN_THREADS = 4096 };

/* Atomic, because tasks may still be running when they are read at the cut-off. */
typedef struct {
  task task;
  _Atomic int64_t offered, started, ended, thread, rejected;
} record;

static int64_t origin;
static atomic_long unsettled;
static sem_t all_settled;

static bool declares_blocking;
static bool uses_own_threads;
static filch_executor *executor; /* NULL is the common one */
static atomic_long own_threads;
static long peak_own_threads;

static int64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static int64_t elapsed(void) { return read_clock(CLOCK_MONOTONIC) - origin; }

static struct timespec on_the_clock(int64_t moment) {
  return (struct timespec){(origin + moment) / SECOND, (origin + moment) % SECOND};
}

static void sleep_until(int64_t moment) {
  struct timespec end = on_the_clock(moment);
  while (elapsed() < moment) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

/* By the thread's own clock, so that time off the CPU does none of the work. */
static void compute(int64_t time) {
  int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + time;
  while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

static int perform(void *argument, void **result) {
  (void)result;
  record *self = argument;
  int64_t started = elapsed();
  self->thread = gettid();
  self->started = started;
  if (self->task.cpu) compute(self->task.cpu);
  if (self->task.block) {
    if (declares_blocking) filch_blocking_begin();
    sleep_until(elapsed() + self->task.block);
    if (declares_blocking) filch_blocking_end();
  }
  self->ended = elapsed();
  return 0;
}

static void settle(void *argument) {
  record *self = argument;
  self->rejected = self->started == NEVER;
  if (--unsettled == 0) sem_post(&all_settled);
}

static void *perform_on_own_thread(void *argument) {
  perform(argument, NULL);
  own_threads--;
  settle(argument);
  return NULL;
}

static bool start_own_thread(record *next) {
  pthread_t thread;
  long alive = ++own_threads;
  if (alive > MAX_OWN_THREADS || pthread_create(&thread, NULL, perform_on_own_thread, next) != 0) {
    own_threads--;
    return false;
  }
  pthread_detach(thread);
  if (alive > peak_own_threads) peak_own_threads = alive;
  return true;
}

static bool offer(record *next) {
  if (uses_own_threads) return start_own_thread(next);
  filch_callable callable = {.fn = perform, .arg = next, .cleanup = settle};
  return filch_submit_callable(executor, &callable, NULL) == FILCH_OK;
}

static long peak_threads(void) {
  if (uses_own_threads) return peak_own_threads;
  filch_executor_counters counters = FILCH_EXECUTOR_COUNTERS_INIT;
  if (filch_executor_get_counters(executor, &counters)) errx(1, "%s", filch_last_error());
  return counters.largest_threads;
}

static filch_status open_pool(const char *kind, const char *setting) {
  uses_own_threads = strcmp(kind, "thread-per-task") == 0;
  if (uses_own_threads) return FILCH_OK;
  if (strcmp(kind, "executor") == 0) {
    filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
    filch_status status = filch_executor_config_parse(setting, &config);
    return status ? status : filch_executor_create(&config, &executor);
  }
  setenv("FILCH_PARALLELISM", setting, 1);
  filch_pool *common = filch_common_pool();
  declares_blocking = strcmp(kind, "common-declared") == 0;
  if (strcmp(kind, "common-no-watch") != 0) return FILCH_OK;
  return filch_pool_set_spares(common, FILCH_DEFAULT_MAX_SPARES, false);
}

/* The generator is open-loop: it never waits for a task, and catches up when it was held up. */
static cost play(const plan *run, record *records) {
  unsettled = run->task_count;
  sem_init(&all_settled, 0, 0);
  int64_t cpu_before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  origin = read_clock(CLOCK_MONOTONIC);
  for (record *next = records; next < records + run->task_count; next++) {
    sleep_until(next->task.due);
    int64_t now = elapsed();
    if (now >= run->cut_off) break;
    next->offered = now;
    if (!offer(next)) settle(next);
  }
  struct timespec cut_off = on_the_clock(run->cut_off);
  while (sem_clockwait(&all_settled, CLOCK_MONOTONIC, &cut_off) != 0 && errno == EINTR) {
  }
  return (cost){read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, peak_threads()};
}

static void receive(void *data, size_t size) {
  if (fread(data, size, 1, stdin) != 1) errx(1, "the schedule is cut short");
}

int main(int argc, char **argv) {
  if (argc < 2) errx(2, "this program is started by tools/bench latency");
  if (open_pool(argv[1], argc > 2 ? argv[2] : "")) errx(1, "%s", filch_last_error());

  plan run;
  receive(&run, sizeof run);
  record *records = bench_allocate((size_t)run.task_count, sizeof *records);
  for (record *each = records; each < records + run.task_count; each++) {
    receive(&each->task, sizeof each->task);
    each->offered = each->started = each->ended = NEVER;
  }

  cost spent = play(&run, records);
  for (record *each = records; each < records + run.task_count; each++) {
    /* Latest first, so that a task caught running has no end without a start. */
    outcome seen = {.ended = each->ended};
    seen.started = each->started;
    seen.offered = each->offered;
    seen.thread = each->thread;
    seen.rejected = each->rejected;
    fwrite(&seen, sizeof seen, 1, stdout);
  }
  fwrite(&spent, sizeof spent, 1, stdout);
  _exit(fflush(stdout) != 0); /* without waiting for a pool that was cut off */
}
