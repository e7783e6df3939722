/* Plays each load against several pools, and shows how long their tasks waited. */
#include <err.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "bench/latency/report.h"

static comparison comparisons[BUILT_IN_LOADS];

int main(int argc, const char **argv) {
  const latency_options *options = latency_options_parse(argc, argv);
  size_t count = options->load_count;
  for (size_t i = 0; i < count; i++)
    comparison_prepare(&comparisons[i], options, &options->loads[i]);

  /* Every runner inherits this. The default would make each arrival up to 50 us late. */
  prctl(PR_SET_TIMERSLACK, 1UL);
  for (size_t i = 0; i < count; i++) {
    comparison_play(&comparisons[i], options);
    if (options->json) continue;
    if (i > 0) putchar('\n');
    print_comparison(&comparisons[i]);
    fflush(stdout);
  }
  if (options->json) print_comparisons_as_json(comparisons, count);
  if (fflush(stdout) != 0 || ferror(stdout)) err(1, "stdout");

  for (size_t i = 0; i < count; i++) {
    if (options->plot) plot_comparison(&comparisons[i]);
    comparison_release(&comparisons[i]);
  }
  return 0;
}
