#include "bench/common/values.h"
#include "bench/latency/report.h"

static json_t *describe_latencies(const latencies *of) {
  json_t *described = json_object();
  for (int i = 0; i < PERCENTILES; i++) {
    json_object_set_new(described, reported_percentiles[i].name,
                        json_real(latency_at(of, reported_percentiles[i].fraction)));
  }
  return described;
}

static json_t *describe_run(const run *of) {
  const summary *figures = &of->summary;
  json_t *described = json_pack(
      "{sO sO* sI sI sI sf sf sI sf s{sI sf}}", "name", of->pool.name, "settings",
      of->pool.settings, "completed", (json_int_t)figures->completed, "rejected",
      (json_int_t)figures->rejected, "unfinished", (json_int_t)figures->unfinished, "finished_ms",
      figures->finished_ms, "per_second", figures->per_second, "peak_threads",
      (json_int_t)of->cost.peak_threads, "cpu_ms", in_ms(of->cost.cpu), "generator", "late",
      (json_int_t)figures->late, "worst_lag_ms", figures->worst_lag_ms);
  for (task_class kind = 0; kind < TASK_CLASSES; kind++) {
    if (figures->end_to_end[kind].count == 0) continue;
    json_object_set_new(
        described, class_names[kind],
        json_pack("{sI so so}", "tasks", (json_int_t)figures->end_to_end[kind].count,
                  "queue_wait_ms", describe_latencies(&figures->queue_wait[kind]), "end_to_end_ms",
                  describe_latencies(&figures->end_to_end[kind])));
  }
  return described;
}

static json_t *describe_comparison(const comparison *of) {
  json_t *pools = json_array();
  for (size_t i = 0; i < of->run_count; i++) {
    json_array_append_new(pools, describe_run(&of->runs[i]));
  }
  const load *given = of->load;
  return json_pack("{ss sI sf sf sf sf sf si so sO so}", "name", given->name, "tasks",
                   (json_int_t)of->schedule.plan.task_count, "rate", given->rate, "duration_ms",
                   in_ms(given->duration), "cpu_ms", in_ms(given->cpu), "block_ms",
                   in_ms(given->block), "blocking_percent", given->blocking_percent, "workers",
                   (int)of->workers, "pools", pools, "best", best_run(of, false)->pool.name,
                   "verdict", verdict(of));
}

void print_comparisons_as_json(const comparison *all, size_t count) {
  json_t *loads = json_array();
  for (size_t i = 0; i < count; i++) json_array_append_new(loads, describe_comparison(&all[i]));
  print_report(json_pack("{so}", "loads", loads));
}
