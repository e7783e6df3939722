/* Charts as PNG files, drawn by gnuplot. A failure exits with a message. */
#ifndef BENCH_GNUPLOT_H
#define BENCH_GNUPLOT_H

#include <stdio.h>

#define PLOT_FOLDER "bench-plots"

typedef struct {
  FILE *script;
  char path[128];
} gnuplot;

/* Starts the script for PLOT_FOLDER/SUITE-SUBJECT-CHART.png. */
gnuplot gnuplot_open(const char *suite, const char *subject, const char *chart, int width,
                     int height);

/* Writes a string literal. Every byte is escaped, so none can be taken for a command. */
void gnuplot_text(FILE *script, const char *text);

void gnuplot_close(gnuplot *plot);

#endif
