/*
 * Autoscaling and alarms. Each looks at its executor eight times an interval, from when it is set
 * until shutdown. An executor with neither has no such wake-ups.
 *
 * Utilisation is the mean over an interval of the busy threads, as a percentage of those that can
 * run before a task has to wait: the core, or the maximum if the executor has no queue or grows
 * before queueing.
 */
#ifndef FILCH_MONITOR_H
#define FILCH_MONITOR_H

#include <filch/executor.h>

#define FILCH_MIN_MONITOR_INTERVAL_NS INT64_C(1000000)

/** Start from `FILCH_AUTOSCALE_CONFIG_INIT`. Only `ceiling` is required. */
typedef struct filch_autoscale_config {
  size_t size;           /**< of this struct, so that it can grow */
  unsigned ceiling;      /**< neither size is raised beyond it */
  unsigned step;         /**< threads added to the core and the maximum at a time. Default: 1 */
  unsigned busy_percent; /**< an interval at or above this utilisation adds a step. Default: 80 */
  unsigned calm_percent; /**< calm is at most this, measured on the starting sizes. Default: 50 */
  int64_t interval_ns;   /**< default: 1 s */
  int64_t calm_ns; /**< this long calm, with no rejection, restores those sizes. Default: 60 s */
} filch_autoscale_config;

#define FILCH_AUTOSCALE_CONFIG_INIT \
  { sizeof(filch_autoscale_config), 0, 1, 80, 50, INT64_C(1000000000), INT64_C(60000000000) }

/**
 * Turns autoscaling on, or changes it. A NULL `config` turns it off and restores the starting
 * sizes. A size that is changed by reconfiguring becomes the starting one. Any thread; may block.
 * @return `FILCH_INVALID`, also for the common executor; `FILCH_SHUT_DOWN`, `FILCH_NO_MEMORY` or
 * `FILCH_NO_THREAD`. Nothing changes then.
 */
FILCH_API filch_status filch_executor_set_autoscale(filch_executor *executor,
                                                    const filch_autoscale_config *config);

typedef enum filch_alarm_kind {
  FILCH_ALARM_UTILISATION,
  FILCH_ALARM_QUEUE_DEPTH,
  FILCH_ALARM_REJECTIONS,
} filch_alarm_kind;

/** Covers all the intervals that reached the limit since the last alarm of its kind. */
typedef struct filch_alarm {
  filch_alarm_kind kind;
  filch_executor *executor; /**< as it was given to `filch_executor_set_alarms` */
  uint64_t value;           /**< the highest percentage or depth, or the sum of the rejections */
  uint64_t limit;
  uint64_t intervals;
} filch_alarm;

/** Start from `FILCH_ALARM_CONFIG_INIT`. `notify` and a limit are required. A limit of 0 is off. */
typedef struct filch_alarm_config {
  size_t size; /**< of this struct, so that it can grow */
  /** On a thread of the library's, one call at a time. It may reconfigure, but not destroy. */
  void (*notify)(void *user, const filch_alarm *alarm);
  void *user;
  unsigned utilisation_percent;
  size_t queue_depth;  /**< at any one look */
  uint64_t rejections; /**< within one interval */
  int64_t interval_ns; /**< default: 1 s */
  int64_t quiet_ns;    /**< the least time between two alarms of one kind. Default: 60 s */
} filch_alarm_config;

#define FILCH_ALARM_CONFIG_INIT \
  { sizeof(filch_alarm_config), NULL, NULL, 0, 0, 0, INT64_C(1000000000), INT64_C(60000000000) }

/**
 * Replaces the executor's alarms. A NULL `config` means none. Any thread. Like destroying the
 * executor, it waits for a call to the old `notify`, unless it is made from there.
 * @return `FILCH_INVALID`, `FILCH_SHUT_DOWN`, `FILCH_NO_MEMORY` or `FILCH_NO_THREAD`. Nothing
 * changes then.
 */
FILCH_API filch_status filch_executor_set_alarms(filch_executor *executor,
                                                 const filch_alarm_config *config);

#endif
