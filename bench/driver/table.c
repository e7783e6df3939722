/* One table for each suite, with a row for each workload, metric, thread count and build of filch.
 * Where several peers took part, a second table has the ratio to each. Columns that would be empty
 * are left out. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "bench/driver/figures.h"
#include "bench/driver/report.h"

enum { LABEL_COLUMNS = 4 };

/* A row is a JSON array of strings, which saves managing their memory. */
#define ADD_CELL(row, ...) json_array_append_new(row, json_sprintf(__VA_ARGS__))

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
    int decimals = own.median < 10 ? 2 : own.median < 100;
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

static const char *cell_at(const json_t *rows, size_t row, size_t column) {
  const char *text = json_string_value(json_array_get(json_array_get(rows, row), column));
  return text ? text : "";
}

static int width_of(const char *utf8) {
  int width = 0;
  for (; *utf8; utf8++) width += (*utf8 & 0xc0) != 0x80;
  return width;
}

/* 0 if there is nothing under the heading. */
static int column_width(const json_t *rows, size_t column) {
  int widest = 0;
  for (size_t row = json_array_size(rows); row-- > 0;) {
    int width = width_of(cell_at(rows, row, column));
    if (width > widest && (row > 0 || widest > 0)) widest = width;
  }
  return widest;
}

static void print_rows(const json_t *rows) {
  for (size_t row = 0; row < json_array_size(rows); row++) {
    int gap = 0;
    for (size_t column = 0; column < json_array_size(json_array_get(rows, 0)); column++) {
      int width = column_width(rows, column);
      if (width == 0) continue;
      const char *text = cell_at(rows, row, column);
      int padding = width - width_of(text);
      bool flush_left = column < LABEL_COLUMNS;
      printf("%*s%s", gap + (flush_left ? 0 : padding), "", text);
      gap = 2 + (flush_left ? padding : 0);
    }
    putchar('\n');
  }
  putchar('\n');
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
    print_rows(rows);
    if (json_array_size(ratio_rows) > 1) print_rows(ratio_rows);
    json_decref(rows);
    json_decref(ratio_rows);
  }
  printf("Median of %d ± half the interquartile range. Above 1x, filch is ahead.\n",
         trials->options->samples);
}
