// What the tests of metrics share.
#ifndef FILCH_TESTS_SUPPORT_SNAPSHOTS_H
#define FILCH_TESTS_SUPPORT_SNAPSHOTS_H

#include "tests/support/futures.h"

static inline filch_metrics metrics_of(filch_executor *executor) {
  filch_metrics metrics = FILCH_METRICS_INIT;
  CHECK_OK(filch_executor_metrics(executor, &metrics));
  return metrics;
}

static inline filch_metrics metrics_of_pool(const filch_pool *pool) {
  filch_metrics metrics = FILCH_METRICS_INIT;
  CHECK_OK(filch_pool_metrics(pool, &metrics));
  return metrics;
}

static inline filch_executor *executor_named(const char *name) {
  filch_executor_config config = filch_preset_single();
  config.name = name;
  return executor_from(config);
}

#endif
