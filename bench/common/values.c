#include "bench/common/values.h"

#include <err.h>
#include <stdlib.h>

static int compare_values(const void *a, const void *b) {
  double difference = *(const double *)a - *(const double *)b;
  return (difference > 0) - (difference < 0);
}

void sort_values(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_values);
}

void print_report(json_t *report) {
  if (json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0) err(1, "stdout");
  putchar('\n');
  json_decref(report);
}
