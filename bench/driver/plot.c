/* A bar chart for each workload, of its first metric. */
#include <math.h>

#include "bench/common/gnuplot.h"
#include "bench/driver/figures.h"
#include "bench/driver/report.h"

void plot_trial(const trial *of) {
  static const int colours[ROLES] = {0x999999, 0x0072b2, 0xe69f00};
  const char *metric = of->workload->metrics[0];
  int rows = 0;
  for (size_t i = 0; i < of->entry_count; i++)
    rows += !isnan(figure_of(&of->entries[i], metric).median);
  if (rows == 0) return;

  gnuplot plot =
      gnuplot_open(of->workload->suite, of->workload->name, "bars", 900, 130 + 30 * rows);
  fprintf(plot.script,
          "set title '%s(%lld)'\nset xlabel '%s, median; lower is better'\n"
          "unset key\nset xrange [0:*]\nset yrange [%d.7:0.3]\nset print $bars\n",
          of->workload->name, (long long)of->size, metric, rows);
  int row = 0;
  for (const entry *each = of->entries; each < of->entries + of->entry_count; each++) {
    double median = figure_of(each, metric).median;
    if (isnan(median)) continue;
    json_t *label = json_sprintf("%s %s, threads: %u", role_names[each->runner->role],
                                 each->runner->name, each->threads);
    fprintf(plot.script, "set ytics %s(", row++ ? "add " : "");
    gnuplot_text(plot.script, label ? json_string_value(label) : "");
    json_decref(label);
    fprintf(plot.script, " %d)\nprint '%g %d %d'\n", row, median, row, colours[each->runner->role]);
  }
  fputs(
      "unset print\nplot $bars using 1:2:(0):1:($2-0.35):($2+0.35):3 with boxxyerror "
      "fillstyle solid linecolor rgb variable\n",
      plot.script);
  gnuplot_close(&plot);
}
