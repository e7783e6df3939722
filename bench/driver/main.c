/* Has the runners take turns at each workload, checks their answers and prints the figures. */
#include <err.h>
#include <stdlib.h>

#include "bench/driver/options.h"
#include "bench/driver/report.h"
#include "bench/driver/trial.h"

int main(int argc, const char **argv) {
  const bench_options *options = options_parse(argc, argv);
  size_t count = options->workload_count;
  trial *trials = bench_allocate(count, sizeof *trials);

  bool sound = true;
  for (size_t i = 0; i < count; i++) {
    if (!trial_run(&trials[i], options, options->workloads[i])) sound = false;
  }
  (options->json ? print_json : print_tables)(trials, count);
  if (fflush(stdout) != 0) err(1, "stdout");

  for (size_t i = 0; options->plot && i < count; i++) plot_trial(&trials[i]);
  for (size_t i = 0; i < count; i++) trial_release(&trials[i]);
  free(trials);
  return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
