// Runs a scenario over and over, until the search is complete or an execution fails.
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/model/checker/heap.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/search.h"
#include "tests/model/checker/system.h"
#include "tests/model/checker/threads.h"
#include "tests/model/checker/weaken.h"
#include "tests/support/random.h"

static void (*scenario)(void);
static unsigned long executions, most_executions, most_steps;

static void run_fibre(int fibre) {
  if (fibre > 0) threads_serve(fibre);
  report_reset();
  heap_reset();
  system_reset();
  search_begin_execution();
  threads_execute(scenario);
  // The library's threads that never end may own memory for good.
  if (!report_text() && !threads_remain()) heap_check_leaks();
  shadow_reset();
}

static bool goes_on(void) {
  if (++executions == most_executions || (most_steps && search_steps_explored() >= most_steps))
    return false;
  return !report_text() && search_advance() && !report_text();
}

const char *model_find_failure(void (*given)(void), struct model_search search) {
  static const struct relacy_driver driver = {run_fibre, search_reads_older, goes_on};
  if (!weaken_select(search.weakening)) {
    cr_assert_fail("the library has no weakening named %s", search.weakening);
  }
  scenario = given;
  executions = 0;
  search_begin(&search);
  relacy_run(&driver);
  return report_text();
}

// 0 if there is none.
static unsigned long limit_in(const char *variable) {
  const char *text = getenv(variable);
  if (!text) return 0;
  char *rest = NULL;
  long limit = strtol(text, &rest, 10);
  cr_assert(limit > 0 && !*rest, "%s is \"%s\", not a positive whole number", variable, text);
  return (unsigned long)limit;
}

void model_check(void (*given)(void), struct model_search search) {
  const char *list = getenv("FILCH_MODEL_LIST");
  most_executions = limit_in("FILCH_MODEL_EXECUTIONS");
  most_steps = limit_in("FILCH_MODEL_STEPS");
  search.executions = scaled(search.executions);
  if (scaled(1) >= 10) search.preemptions++;
  search.weakening = getenv("FILCH_MODEL_WEAKEN");
  const char *failure = model_find_failure(given, search);
  if (list) weaken_list(list, criterion_current_suite->name, criterion_current_test->name);
  if (failure) model_print_steps();
  if (failure) fprintf(stderr, "execution %lu: %s\n", executions, failure);
  cr_assert_null(failure);
  cr_log_info("%lu executions", executions);
}
