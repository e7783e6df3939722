#include "bench/latency/summary.h"

#include <math.h>
#include <stdlib.h>

#include "bench/common/values.h"
#include "bench/workloads/workload.h"

const char *const class_names[TASK_CLASSES] = {"short", "blocking"};

const percentile reported_percentiles[PERCENTILES] = {
    {"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

int64_t at_the_latest(int64_t moment, const plan *run) {
  return moment == NEVER || moment > run->cut_off ? run->cut_off : moment;
}

static void add(latencies *to, double ms) { to->ms[to->count++] = ms; }

static void count_task(summary *self, const plan *run, const task *given, const outcome *seen) {
  int64_t lag = at_the_latest(seen->offered, run) - given->due;
  self->late += lag > LATENESS;
  self->worst_lag_ms = fmax(self->worst_lag_ms, in_ms(lag));
  if (seen->rejected) {
    self->rejected++;
    return;
  }
  int64_t ended = at_the_latest(seen->ended, run);
  *(ended == seen->ended ? &self->completed : &self->unfinished) += 1;
  self->finished_ms = fmax(self->finished_ms, in_ms(ended));
  task_class kind = class_of(given);
  add(&self->queue_wait[kind], in_ms(at_the_latest(seen->started, run) - given->due));
  add(&self->end_to_end[kind], in_ms(ended - given->due));
}

summary summarise(const schedule *played, const outcome *outcomes) {
  size_t count = (size_t)played->plan.task_count;
  summary self = {0};
  for (int kind = 0; kind < TASK_CLASSES; kind++) {
    self.queue_wait[kind].ms = bench_allocate(count, sizeof(double));
    self.end_to_end[kind].ms = bench_allocate(count, sizeof(double));
  }
  for (size_t i = 0; i < count; i++) {
    count_task(&self, &played->plan, &played->tasks[i], &outcomes[i]);
  }
  for (int kind = 0; kind < TASK_CLASSES; kind++) {
    sort_values(self.queue_wait[kind].ms, self.queue_wait[kind].count);
    sort_values(self.end_to_end[kind].ms, self.end_to_end[kind].count);
  }
  double span_ms = fmax(self.finished_ms, in_ms(played->tasks[count - 1].due));
  self.per_second = self.completed ? 1000 * (double)self.completed / span_ms : 0;
  return self;
}

void summary_release(summary *self) {
  for (int kind = 0; kind < TASK_CLASSES; kind++) {
    free(self->queue_wait[kind].ms);
    free(self->end_to_end[kind].ms);
  }
}

double latency_at(const latencies *of, double fraction) {
  if (of->count == 0) return NAN;
  /* The margin keeps a rounding error in the product from adding a rank. */
  double rank = ceil(fraction * (double)of->count - 1e-6);
  return of->ms[(size_t)fmax(rank, 1) - 1];
}
