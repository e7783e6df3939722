/* One table for each suite, with a row for each workload, metric, thread count and build of filch.
 * Where several peers took part, a second table has the ratio to each. Columns that would be empty
 * are left out. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "bench/common/columns.h"
#include "bench/common/values.h"
#include "bench/driver/figures.h"
#include "bench/driver/report.h"

enum { LABEL_COLUMNS = 4 };

static void add_text(json_t *row, const char *text) { ADD_CELL(row, "%s", text); }

static void add_figure(json_t *row, const trial *in, const entry *of, const char *metric) {
  if (!of || of->state == ENTRY_ABSENT) {
    add_text(row, "");
  } else if (of->state == ENTRY_CAPPED) {
    ADD_CELL(row, "capped at %g s", in->options->cap_seconds);
  } else if (of->state != ENTRY_OK) {
    add_text(row, state_names[of->state]);
  } else {
    figure own = figure_of(of, metric);
    int decimals = decimals_for(own.median);
    ADD_CELL(row, "%.*f ±%2.0f%%", decimals, own.median, 100 * own.spread);
  }
}

static void add_ratio(json_t *row, double ratio) {
  if (isnan(ratio)) {
    add_text(row, "");
  } else {
    ADD_CELL(row, "%.2fx", ratio);
  }
}

static json_t *make_heading(const bench_options *options) {
  json_t *row = json_pack("[ssssss]", "workload", "metric", "threads", "build", "serial", "filch");
  for (size_t i = 0; i < options->runner_count; i++) {
    if (options->runners[i].role == ROLE_PEER) add_text(row, options->runners[i].name);
  }
  add_text(row, "vs serial");
  add_text(row, "vs best peer");
  return row;
}

static json_t *make_labels(const trial *in, const entry *filch, const char *metric) {
  json_t *row = json_array();
  ADD_CELL(row, "%s(%" PRId64 ")", in->workload->name, in->size);
  add_text(row, metric);
  ADD_CELL(row, "%u", filch->threads);
  add_text(row, filch->runner->name);
  return row;
}

static json_t *make_row(const trial *in, const entry *filch, const char *metric) {
  json_t *row = make_labels(in, filch, metric);
  const entry *serial = serial_baseline(in, filch);
  add_figure(row, in, serial, metric);
  add_figure(row, in, filch, metric);
  for (const entry *each = in->entries; each < in->entries + in->entry_count; each++) {
    if (is_rival(filch, each)) add_figure(row, in, each, metric);
  }
  add_ratio(row, advantage(filch, serial, metric));
  add_ratio(row, advantage(filch, best_peer(in, filch, metric), metric));
  return row;
}

static json_t *make_ratio_heading(const bench_options *options) {
  json_t *row = json_pack("[ssss]", "workload", "metric", "threads", "build");
  for (size_t i = 0; i < options->runner_count; i++) {
    if (options->runners[i].role == ROLE_PEER) ADD_CELL(row, "vs %s", options->runners[i].name);
  }
  return row;
}

static void add_ratio_row(json_t *rows, const trial *in, const entry *filch, const char *metric) {
  json_t *row = make_labels(in, filch, metric);
  int ratios = 0;
  for (const entry *each = in->entries; each < in->entries + in->entry_count; each++) {
    if (!is_rival(filch, each)) continue;
    double ratio = advantage(filch, each, metric);
    add_ratio(row, ratio);
    ratios += !isnan(ratio);
  }
  if (ratios > 1) json_array_append(rows, row);
  json_decref(row);
}

static void add_rows(json_t *rows, json_t *ratio_rows, const trial *in, const char *metric) {
  for (size_t i = 0; i < in->thread_count; i++) {
    for (const entry *each = in->entries; each < in->entries + in->entry_count; each++) {
      if (each->runner->role != ROLE_FILCH || each->threads != in->threads[i]) continue;
      json_array_append_new(rows, make_row(in, each, metric));
      add_ratio_row(ratio_rows, in, each, metric);
    }
  }
}

void print_tables(const trial *trials, size_t count) {
  for (size_t next = 0; next < count;) {
    const char *suite = trials[next].workload->suite;
    json_t *rows = json_pack("[o]", make_heading(trials->options));
    json_t *ratio_rows = json_pack("[o]", make_ratio_heading(trials->options));
    for (; next < count && strcmp(trials[next].workload->suite, suite) == 0; next++) {
      const char *const *metrics = trials[next].workload->metrics;
      for (int i = 0; i < MAX_METRICS && metrics[i]; i++) {
        add_rows(rows, ratio_rows, &trials[next], metrics[i]);
      }
    }
    print_columns(rows, LABEL_COLUMNS);
    if (json_array_size(ratio_rows) > 1) print_columns(ratio_rows, LABEL_COLUMNS);
    json_decref(rows);
    json_decref(ratio_rows);
  }
  printf("Median of %d ± half the interquartile range. Above 1x, filch is ahead.\n",
         trials->options->samples);
}
