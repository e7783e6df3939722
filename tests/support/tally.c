#include "tests/support/tally.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/check.h"

atomic_uint *tally_create(size_t jobs) {
  atomic_uint *tally = calloc(jobs, sizeof *tally);
  CHECK(tally != NULL);
  return tally;
}

void tally_mark(void *counter) {
  atomic_fetch_add_explicit((atomic_uint *)counter, 1, memory_order_relaxed);
}

void tally_finish(atomic_uint *tally, size_t jobs) {
  size_t job = 0;
  while (job < jobs && tally[job] == 1) job++;
  unsigned runs = job < jobs ? tally[job] : 1;
  free(tally);
  cr_assert_eq(runs, 1, "job %zu of %zu ran %u times", job, jobs, runs);
}
