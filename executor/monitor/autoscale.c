/*
 * Autoscaling grows on the utilisation of the present sizes, but shrinks only when the load would
 * leave the starting sizes well short of growing again. That is why it does not flap.
 */
#include "executor/config/config.h"
#include "executor/monitor/monitor.h"
#include "runtime/base/sized_struct.h"
#include "runtime/scheduler/lifecycle.h"

struct scaler {
  struct filch_monitor monitor;
  filch_autoscale_config config;
  int64_t calm_for;
  bool grows; /* what the action is to do */
};

struct sizes {
  unsigned core, max;
};

static struct sizes present_sizes(const filch_executor *executor) {
  struct filch_thread_limits limits = filch_pool_limits(executor->pool);
  return (struct sizes){limits.core, limits.max};
}

static struct sizes starting_sizes(const filch_executor *executor) {
  unsigned core = LOAD(&executor->starting_core, RELAXED);
  unsigned max = LOAD(&executor->starting_max, RELAXED);
  return (struct sizes){core, max > core ? max : core};
}

static unsigned step_up(unsigned size, const filch_autoscale_config *config) {
  if (size >= config->ceiling) return size;
  return config->step < config->ceiling - size ? size + config->step : config->ceiling;
}

static struct sizes raised(struct sizes sizes, const filch_autoscale_config *config) {
  return (struct sizes){step_up(sizes.core, config), step_up(sizes.max, config)};
}

static bool differ(struct sizes a, struct sizes b) { return a.core != b.core || a.max != b.max; }

static bool assess(struct filch_monitor *monitor, const struct filch_reading *reading) {
  struct scaler *scaler = (struct scaler *)monitor;
  const filch_autoscale_config *config = &scaler->config;
  struct sizes present = present_sizes(monitor->executor);
  struct sizes starting = starting_sizes(monitor->executor);
  scaler->grows =
      filch_monitor_utilisation(monitor, present.core, present.max) >= config->busy_percent;
  bool is_calm =
      !scaler->grows && reading->rejections == 0 &&
      filch_monitor_utilisation(monitor, starting.core, starting.max) <= config->calm_percent;
  scaler->calm_for = is_calm ? scaler->calm_for + (reading->ended - reading->began) : 0;
  if (scaler->grows) return differ(present, raised(present, config));
  return is_calm && scaler->calm_for >= config->calm_ns && differ(present, starting);
}

/* One step up, or with NULL, back to the start. */
static void resize(filch_executor *executor, const filch_autoscale_config *growth) {
  pthread_mutex_lock(&executor->config_lock);
  struct sizes present = present_sizes(executor);
  struct sizes sizes = growth ? raised(present, growth) : starting_sizes(executor);
  filch_executor_config config = executor->config;
  config.core_threads = sizes.core;
  config.max_threads = sizes.max;
  if (differ(present, sizes)) filch_config_change(executor, &config);
  pthread_mutex_unlock(&executor->config_lock);
}

static void act(struct filch_monitor *monitor) {
  const struct scaler *scaler = (struct scaler *)monitor;
  resize(monitor->executor, scaler->grows ? &scaler->config : NULL);
}

static const struct filch_sized_struct sized_config =
    FILCH_SIZED_STRUCT("config", filch_autoscale_config, FILCH_AUTOSCALE_CONFIG_INIT, calm_ns);

static filch_status check(const filch_executor *executor, const filch_autoscale_config *config) {
  filch_status status = filch_check_thread_count("ceiling", config->ceiling);
  if (!status) status = filch_monitor_check_times(config->interval_ns, "calm_ns", config->calm_ns);
  if (status) return status;
  unsigned max = starting_sizes(executor).max;
  if (config->ceiling < max) {
    return INVALID("config.ceiling is %u, below the executor's maximum, which is %u",
                   config->ceiling, max);
  }
  if (config->step == 0) return INVALID("config.step is 0, and must be at least 1");
  if (config->busy_percent == 0 || config->busy_percent > 100) {
    return INVALID("config.busy_percent is %u, outside 1 to 100", config->busy_percent);
  }
  if (config->calm_percent >= config->busy_percent) {
    return INVALID("config.calm_percent is %u, and must be below config.busy_percent, which is %u",
                   config->calm_percent, config->busy_percent);
  }
  return FILCH_OK;
}

filch_status filch_executor_set_autoscale(filch_executor *executor,
                                          const filch_autoscale_config *config) {
  static const struct filch_monitor_kind kind = {sizeof(struct scaler), assess, act};
  if (!executor) return INVALID("the common executor cannot be autoscaled");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  if (!config) {
    filch_monitor_stop(executor, &executor->scaler);
    resize(executor, NULL);
    return FILCH_OK;
  }
  filch_autoscale_config room;
  config = filch_sized_view(&sized_config, config, &room);
  filch_status status = config ? check(executor, config) : FILCH_INVALID;
  if (status) return status;
  struct scaler model = {.monitor = {.kind = &kind, .interval_ns = config->interval_ns},
                         .config = *config};
  return filch_monitor_start(executor, &executor->scaler, &model.monitor);
}
