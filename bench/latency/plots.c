/* A comparison as two pictures: latency by percentile, and what each thread did when. */
#include <math.h>
#include <stdlib.h>

#include "bench/common/gnuplot.h"
#include "bench/latency/report.h"
#include "bench/workloads/workload.h"

enum { WIDTH = 1000, CURVE_POINTS = 200, PANEL_HEIGHT = 170 };

static void write_title(FILE *script, const comparison *of, const char *subject) {
  json_t *title =
      json_sprintf("%s\n%s; common pool of %u", subject, load_describe(of->load).text, of->workers);
  gnuplot_text(script, json_string_value(title));
  json_decref(title);
}

/* x is 1 / (1 - fraction), which on a log axis gives each further nine the same room. */
static void write_curve(FILE *script, const latencies *of) {
  for (int i = 0; of->count && i <= CURVE_POINTS; i++) {
    double x = pow(2 * (double)of->count, (double)i / CURVE_POINTS);
    fprintf(script, "%g %g\n", x, latency_at(of, 1 - 1 / x));
  }
  fputs("e\n", script);
}

static void write_curve_style(FILE *script, const run *of, size_t index) {
  size_t rejected = of->summary.rejected;
  const char *name = contender_name(&of->pool);
  json_t *label = rejected ? json_sprintf("%s (%zu rejected)", name, rejected) : json_string(name);
  fprintf(script, "'-' with lines linetype %zu linewidth 2.5 dashtype %d title ", index + 1,
          of->pool.is_jdk ? 2 : 1);
  gnuplot_text(script, json_string_value(label));
  fputs(", ", script);
  json_decref(label);
}

static void plot_percentiles(const comparison *of) {
  task_class judged = comparison_judged(of);
  gnuplot plot = gnuplot_open("latency", of->load->name, "percentiles", WIDTH, 560);
  fputs("set title ", plot.script);
  write_title(plot.script, of,
              judged == SHORT_TASKS ? "Latency of short tasks" : "Latency of blocking tasks");
  fputs(
      "\nset logscale xy\nset grid\nset autoscale xfix\nset format y '%g'\n"
      "set xtics ('0' 1, '50' 2, '90' 10, '99' 100, '99.9' 1e3, '99.99' 1e4, '99.999' 1e5)\n"
      "set xlabel 'percentile'\nset ylabel 'arrival to end, ms'\nplot ",
      plot.script);
  for (size_t i = 0; i < of->run_count; i++) write_curve_style(plot.script, &of->runs[i], i);
  fputc('\n', plot.script);
  for (size_t i = 0; i < of->run_count; i++) {
    write_curve(plot.script, &of->runs[i].summary.end_to_end[judged]);
  }
  gnuplot_close(&plot);
}

/* A task that started, and the span from its thread's first start to its last end. */
typedef struct {
  int64_t thread, started, ended, thread_started, thread_ended;
  task_class kind;
} bar;

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_thread(const void *first, const void *second) {
  const bar *a = first, *b = second;
  return a->thread != b->thread ? compare(a->thread, b->thread) : compare(a->started, b->started);
}

static int by_thread_start(const void *first, const void *second) {
  const bar *a = first, *b = second;
  int order = compare(a->thread_started, b->thread_started);
  return order ? order : by_thread(a, b);
}

/* Leaves each thread's bars together, and the threads in the order in which they began. */
static size_t collect_bars(const schedule *played, const outcome *outcomes, bar *bars) {
  size_t count = 0;
  for (int64_t i = 0; i < played->plan.task_count; i++) {
    if (outcomes[i].started == NEVER) continue;
    bars[count++] = (bar){.thread = outcomes[i].thread,
                          .started = outcomes[i].started,
                          .ended = at_the_latest(outcomes[i].ended, &played->plan),
                          .kind = class_of(&played->tasks[i])};
  }
  qsort(bars, count, sizeof *bars, by_thread);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && bars[end].thread == bars[first].thread) end++;
    for (size_t i = first; i < end; i++) {
      bars[i].thread_started = bars[first].started;
      bars[i].thread_ended = bars[end - 1].ended;
    }
  }
  qsort(bars, count, sizeof *bars, by_thread_start);
  return count;
}

/* A thread takes the lowest row whose last thread is done, or a thread per task would need
 * thousands. Returns the number of rows. */
static size_t write_bars(FILE *script, const comparison *in, const run *of) {
  size_t capacity = (size_t)in->schedule.plan.task_count;
  bar *bars = bench_allocate(capacity, sizeof *bars);
  int64_t *taken_until = bench_allocate(capacity, sizeof *taken_until);
  size_t count = collect_bars(&in->schedule, of->outcomes, bars);
  size_t rows = 0, row = 0;
  fprintf(script, "$bars%td << END\n", of - in->runs);
  for (const bar *each = bars; each < bars + count; each++) {
    if (each == bars || each->thread != each[-1].thread) {
      for (row = 0; row < rows && taken_until[row] > each->thread_started;) row++;
      if (row == rows) rows++;
      taken_until[row] = each->thread_ended;
    }
    fprintf(script, "%.3f %.3f %zu %d\n", in_ms(each->started), in_ms(each->ended), row + 1,
            (int)each->kind);
  }
  fputs("END\n", script);
  free(bars);
  free(taken_until);
  return rows;
}

static void plot_timeline(const comparison *of) {
  int height = PANEL_HEIGHT * (int)of->run_count + 80;
  gnuplot plot = gnuplot_open("latency", of->load->name, "timeline", WIDTH, height);
  size_t rows[MAX_RUNS];
  double end_ms = 0.001;
  for (size_t i = 0; i < of->run_count; i++) {
    rows[i] = write_bars(plot.script, of, &of->runs[i]);
    end_ms = fmax(end_ms, of->runs[i].summary.finished_ms);
  }
  fprintf(plot.script,
          "set xrange [0:%g]\nset format x '%%g ms'\nset ylabel 'thread'\nunset key\n"
          "set lmargin 9\nset rmargin 5\nset multiplot layout %zu,1 title ",
          1.01 * end_ms, of->run_count);
  write_title(plot.script, of, "Tasks on each thread: short in blue, blocking in orange");
  for (size_t i = 0; i < of->run_count; i++) {
    fputs("\nset title offset 0,-0.7 ", plot.script);
    gnuplot_text(plot.script, contender_name(&of->runs[i].pool));
    /* The outline keeps a task visible that is narrower than a pixel. */
    fprintf(plot.script,
            "\nset yrange [0.3:%zu.7]\nset ytics %zu\n"
            "plot $bars%zu using 1:3:1:2:($3-0.3):($3+0.3):($4>0 ? 0xe69f00 : 0x0072b2) "
            "with boxxyerror linecolor rgb variable fillstyle solid 0.6",
            rows[i], rows[i] / 5 + 1, i);
  }
  fputs("\nunset multiplot\n", plot.script);
  gnuplot_close(&plot);
}

void plot_comparison(const comparison *of) {
  plot_percentiles(of);
  plot_timeline(of);
}
