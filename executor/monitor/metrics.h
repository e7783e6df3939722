/* Snapshots of pools. */
#ifndef FILCH_EXECUTOR_MONITOR_METRICS_H
#define FILCH_EXECUTOR_MONITOR_METRICS_H

#include <filch/metrics.h>

/* Of every pool, for the caller to free. Sets the message on failure. */
filch_status filch_metrics_collect(filch_metrics **all, size_t *count);

#endif
