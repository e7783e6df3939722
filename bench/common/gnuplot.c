#include "bench/common/gnuplot.h"

#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

gnuplot gnuplot_open(const char *suite, const char *subject, const char *chart, int width,
                     int height) {
  if (mkdir(PLOT_FOLDER, 0777) != 0 && errno != EEXIST) err(1, PLOT_FOLDER);
  gnuplot plot = {.script = tmpfile()};
  if (!plot.script) err(1, "a file for gnuplot's script");
  snprintf(plot.path, sizeof plot.path, PLOT_FOLDER "/%s-%s-%s.png", suite, subject, chart);
  fprintf(plot.script,
          "set encoding utf8\nset terminal pngcairo noenhanced size %d,%d font 'sans,11'\n"
          "set key outside right top Left reverse\nset output '%s'\n",
          width, height, plot.path);
  return plot;
}

void gnuplot_text(FILE *script, const char *text) {
  fputc('"', script);
  for (; *text; text++) fprintf(script, "\\%03o", (unsigned char)*text);
  fputc('"', script);
}

void gnuplot_close(gnuplot *plot) {
  rewind(plot->script);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(plot->script), STDIN_FILENO);
  char program[] = "gnuplot";
  pid_t child = 0;
  errno = posix_spawnp(&child, program, &actions, NULL, (char *[]){program, NULL}, environ);
  if (errno) err(1, "gnuplot");
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0)
    errx(1, "gnuplot could not draw %s", plot->path);
  posix_spawn_file_actions_destroy(&actions);
  fclose(plot->script);
  fprintf(stderr, "Wrote %s\n", plot->path);
}
