/* Snapshots of pools. */
#ifndef FILCH_EXECUTOR_MONITOR_METRICS_H
#define FILCH_EXECUTOR_MONITOR_METRICS_H

#include <filch/metrics.h>

struct filch_snapshots {
  filch_metrics *all; /* for the caller to free */
  size_t count;
};

/* Of every pool. Sets the caller's message on failure. */
filch_status filch_metrics_collect(struct filch_snapshots *snapshots);

#endif
