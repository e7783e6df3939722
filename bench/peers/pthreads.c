/* No runtime: a thread that answers through POSIX semaphores, or sleeps from deadline to deadline.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "bench/runner/contender.h"
#include "bench/workloads/executor/kernels.h"
#include "bench/workloads/neighbours/kernels.h"
#include "bench/workloads/workload.h"

static sem_t asked, answered;
static bool result;

static void take(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

static void *serve(void *unused) {
  for (;;) {
    take(&asked);
    result = runs_elsewhere();
    sem_post(&answered);
  }
  return NULL;
}

static bool trip(void) {
  sem_post(&asked);
  take(&answered);
  return result;
}

static int64_t busy_trips(int64_t trips, void *data) { return trips_back_to_back(trip, trips); }
static int64_t idle_trips(int64_t trips, void *data) { return trips_after_idling(trip, trips); }
static int64_t pinned_trips(int64_t trips, void *data) { return trips_on_one_cpu(trip, trips); }
static int64_t timed_trips(int64_t ms, void *data) { return trips_for(trip, ms); }

typedef struct {
  int64_t first, tasks;
  atomic_bool is_over;
} timetable;

static void *sleep_to_each_beat(void *argument) {
  timetable *self = argument;
  for (int64_t i = 0; !self->is_over; i++) {
    int64_t due = beat_time(self->first, i, self->tasks);
    struct timespec deadline = {due / 1000000000, due % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    beat();
  }
  return NULL;
}

static int64_t periodic(int64_t tasks, void *data) {
  timetable all = {begin_beats(tasks), tasks, false};
  pthread_t sleeper = bench_start_thread(sleep_to_each_beat, &all);
  measure_beats();
  all.is_over = true;
  pthread_join(sleeper, NULL);
  return tasks;
}

bench_job *contender_start(const char *workload, unsigned threads) {
  static const named_job jobs[] = {
      {"round-trip", busy_trips},
      {"round-trip-idle", idle_trips},
      {"round-trip-pinned", pinned_trips},
      {"round-trip-busy", timed_trips},
      {"periodic", periodic},
      {NULL, NULL},
  };
  sem_init(&asked, 0, 0);
  sem_init(&answered, 0, 0);
  bench_start_thread(serve, NULL);
  return find_job(jobs, workload);
}
