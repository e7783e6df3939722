/* What happens while an alarm must keep quiet is saved up for the next one, so nothing is lost. */
#include "executor/monitor/monitor.h"
#include "runtime/base/sized_struct.h"

#define KINDS (FILCH_ALARM_REJECTIONS + 1)

struct alarms {
  struct filch_monitor monitor;
  filch_alarm_config config;
  filch_alarm saved[KINDS];
  int64_t quiet_until[KINDS];
};

static void note(filch_alarm *alarm, uint64_t value) {
  if (alarm->limit == 0 || value < alarm->limit) return;
  if (alarm->kind == FILCH_ALARM_REJECTIONS) value += alarm->value;
  if (value > alarm->value) alarm->value = value;
  alarm->intervals++;
}

static bool is_due(const struct alarms *alarms, size_t kind) {
  return alarms->saved[kind].intervals > 0 && filch_now() >= alarms->quiet_until[kind];
}

static bool assess(struct filch_monitor *monitor, const struct filch_reading *reading) {
  struct alarms *alarms = (struct alarms *)monitor;
  struct filch_thread_limits limits = filch_pool_limits(monitor->executor->pool);
  note(&alarms->saved[FILCH_ALARM_UTILISATION],
       filch_monitor_utilisation(monitor, limits.core, limits.max));
  note(&alarms->saved[FILCH_ALARM_QUEUE_DEPTH], reading->deepest_queue);
  note(&alarms->saved[FILCH_ALARM_REJECTIONS], reading->rejections);
  size_t kind = 0;
  while (kind < KINDS && !is_due(alarms, kind)) kind++;
  return kind < KINDS;
}

static void act(struct filch_monitor *monitor) {
  struct alarms *alarms = (struct alarms *)monitor;
  /* One call may turn off those that would follow it. */
  for (size_t kind = 0; kind < KINDS && !LOAD(&monitor->is_stopped, RELAXED); kind++) {
    if (!is_due(alarms, kind)) continue;
    filch_alarm *alarm = &alarms->saved[kind];
    alarms->quiet_until[kind] = filch_clock_add(filch_now(), alarms->config.quiet_ns);
    alarms->config.notify(alarms->config.user, alarm);
    alarm->value = alarm->intervals = 0;
  }
}

static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_alarm_config, FILCH_ALARM_CONFIG_INIT, quiet_ns);

static filch_status check(const filch_alarm_config *config) {
  if (!config->notify) return filch_fail_null("config.notify");
  if (config->utilisation_percent > 100) {
    return INVALID("config.utilisation_percent is %u, above 100", config->utilisation_percent);
  }
  if (!config->utilisation_percent && !config->queue_depth && !config->rejections) {
    return INVALID("config sets none of utilisation_percent, queue_depth and rejections");
  }
  return filch_monitor_check_times(config->interval_ns, "quiet_ns", config->quiet_ns);
}

filch_status filch_executor_set_alarms(filch_executor *executor, const filch_alarm_config *config) {
  static const struct filch_monitor_kind kind = {sizeof(struct alarms), assess, act};
  filch_alarm_config room;
  if (config && !(config = filch_sized_view(&sized_config, config, &room))) return FILCH_INVALID;
  filch_status status = config ? check(config) : FILCH_OK;
  if (status) return status;
  filch_executor *monitored = executor; /* an alarm names it as it was given */
  if (filch_executor_resolve(&monitored)) return FILCH_INHERITED;
  if (!config) {
    filch_monitor_stop(monitored, &monitored->alarms);
    return FILCH_OK;
  }
  struct alarms model = {
      .monitor = {.kind = &kind, .interval_ns = config->interval_ns},
      .config = *config,
      .saved = {{FILCH_ALARM_UTILISATION, executor, .limit = config->utilisation_percent},
                {FILCH_ALARM_QUEUE_DEPTH, executor, .limit = config->queue_depth},
                {FILCH_ALARM_REJECTIONS, executor, .limit = config->rejections}}};
  return filch_monitor_start(monitored, &monitored->alarms, &model.monitor);
}
