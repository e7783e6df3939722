/* What autoscaling and alarms share: sampling on the clock thread, acting on the callback pool. */
#ifndef FILCH_EXECUTOR_MONITOR_MONITOR_H
#define FILCH_EXECUTOR_MONITOR_MONITOR_H

#include <filch/monitor.h>

#include "executor/core/executor.h"
#include "runtime/pool/threads.h"
#include "runtime/time/timers.h"

#define FILCH_MONITOR_LOOKS 8

/* What the looks of one interval saw. */
struct filch_reading {
  unsigned busy[FILCH_MONITOR_LOOKS];
  size_t deepest_queue;
  uint64_t rejections;
  int64_t began, ended;
};

/* Its calls never overlap. */
struct filch_monitor_kind {
  size_t size; /* of a struct that begins with the monitor */
  /* On the clock thread, after each interval. Whether to act. */
  bool (*assess)(struct filch_monitor *monitor, const struct filch_reading *reading);
  /* On the callback pool. */
  void (*act)(struct filch_monitor *monitor);
};

struct filch_monitor {
  struct filch_timer timer;
  const struct filch_monitor_kind *kind;
  filch_executor *executor; /* pinned */
  int64_t interval_ns;
  _Atomic unsigned holders; /* the executor's field, and the timer or the callback pool */
  _Atomic bool is_stopped;  /* set by whoever takes it out of that field */
  _Atomic bool is_acting;   /* written by the callback pool */
  bool is_paused;           /* until the executor has a thread again; under the clock's lock */

  /* For whichever of the timer and the callback pool has it. */
  struct filch_reading reading;
  unsigned looks;
  uint64_t rejected_before;
};

/* These two set the caller's message on failure. */
filch_status filch_monitor_check_times(int64_t interval_ns, const char *field, int64_t duration);
/* Puts a copy of `model`, of which `kind` and `interval_ns` are set, in place of `*field`. */
filch_status filch_monitor_start(filch_executor *executor, struct filch_monitor **field,
                                 const struct filch_monitor *model);

/* Empties the field. Waits for an action under way, unless that is the caller. */
void filch_monitor_stop(filch_executor *executor, struct filch_monitor **field);

/* In percent and rounded down, had the executor had these sizes. Takes no lock. */
unsigned filch_monitor_utilisation(const struct filch_monitor *monitor, unsigned core,
                                   unsigned max);

#endif
