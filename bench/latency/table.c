/* A comparison as text: a row for each pool, then warnings, then the verdict. */
#include <inttypes.h>
#include <math.h>

#include "bench/common/columns.h"
#include "bench/common/values.h"
#include "bench/latency/report.h"

static void add_percentiles(json_t *row, const latencies *of) {
  for (int i = 0; i < PERCENTILES; i++) {
    double ms = latency_at(of, reported_percentiles[i].fraction);
    json_array_append_new(
        row, isnan(ms) ? json_string("-") : json_sprintf("%.*f", decimals_for(ms), ms));
  }
}

static json_t *make_heading(task_class kind) {
  json_t *row = json_array();
  ADD_CELL(row, "%s tasks, ms", class_names[kind]);
  for (int i = 0; i < 2 * PERCENTILES; i++) {
    const char *measure = i == 0 ? "wait " : i == PERCENTILES ? "end-to-end " : "";
    ADD_CELL(row, "%s%s", measure, reported_percentiles[i % PERCENTILES].name);
  }
  return row;
}

static void print_latencies(const comparison *of, task_class kind) {
  json_t *rows = json_pack("[o]", make_heading(kind));
  for (const run *each = of->runs; each < of->runs + of->run_count; each++) {
    json_t *row = json_pack("[O]", each->pool.name);
    add_percentiles(row, &each->summary.queue_wait[kind]);
    add_percentiles(row, &each->summary.end_to_end[kind]);
    json_array_append_new(rows, row);
  }
  print_columns(rows, 1);
  json_decref(rows);
}

static void print_totals(const comparison *of) {
  json_t *rows = json_pack("[[ssssss]]", "all tasks", "per second", "rejected", "peak threads",
                           "CPU ms", "offered late");
  for (const run *each = of->runs; each < of->runs + of->run_count; each++) {
    json_t *row = json_pack("[O]", each->pool.name);
    ADD_CELL(row, "%.*f", decimals_for(each->summary.per_second), each->summary.per_second);
    ADD_CELL(row, "%zu", each->summary.rejected);
    ADD_CELL(row, "%" PRId64, each->cost.peak_threads);
    ADD_CELL(row, "%.0f", in_ms(each->cost.cpu));
    ADD_CELL(row, "%zu", each->summary.late);
    json_array_append_new(rows, row);
  }
  print_columns(rows, 1);
  json_decref(rows);
}

static void print_warnings(const comparison *in, const run *of) {
  const summary *figures = &of->summary;
  const plan *played = &in->schedule.plan;
  /* Fewer would not reach the p99. */
  if (100 * figures->late >= (size_t)played->task_count) {
    printf("The generator fell behind for \"%s\", by up to %.1f ms. That counts as waiting.\n",
           contender_name(&of->pool), figures->worst_lag_ms);
  }
  if (figures->unfinished) {
    printf("\"%s\" left %zu unfinished after %.1f s, so its true latencies are higher.\n",
           contender_name(&of->pool), figures->unfinished, in_ms(played->cut_off) / 1000);
  }
}

void print_comparison(const comparison *of) {
  printf("== %s: %s; common pool of %u\n\n", of->load->name, load_describe(of->load).text,
         of->workers);
  for (task_class kind = 0; kind < TASK_CLASSES; kind++) {
    if (comparison_has(of, kind)) print_latencies(of, kind);
  }
  print_totals(of);
  for (size_t i = 0; i < of->run_count; i++) print_warnings(of, &of->runs[i]);
  json_t *sentence = verdict(of);
  puts(json_string_value(sentence));
  json_decref(sentence);
}
