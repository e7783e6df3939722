// Prints what the scheduler does for each task in pools of five sizes, as a Markdown table.
#include <stdio.h>

#include "tests/scaling/workloads.h"
#include "tests/support/check.h"

static const unsigned sizes[] = {2, 16, 64, 256, 1024};

int main(void) {
  puts("Per task, with 2 / 16 / 64 / 256 / 1,024 workers:\n");
  puts(
      "| workload | steal attempts | slots visited | wake-ups | barriers |\n|---|---|---|---|---|");
  for (const struct workload *workload = workloads; workload->name; workload++) {
    struct costs costs[LENGTH(sizes)];
    for (size_t i = 0; i < LENGTH(sizes); i++) costs[i] = measure(workload, sizes[i], 4 * sizes[i]);
    printf("| %s", workload->name);
    for (int event = 0; event < EVENTS; event++) {
      for (size_t i = 0; i < LENGTH(sizes); i++) {
        double cost = costs[i].per_task[event];
        printf(" %c %.*f", i == 0 ? '|' : '/', cost < 1 ? 2 : cost < 10, cost);
      }
    }
    puts(" |");
  }
  return 0;
}
