#include "executor/config/config.h"

#include <filch/settings.h>
#include <string.h>

#include "executor/schedule/schedule.h"
#include "runtime/base/sized_struct.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/threads.h"
#include "runtime/scheduler/lifecycle.h"
#include "runtime/scheduler/snapshot.h"

/* 0.1.0 already took a config that ends before `open_signals`. */
const struct filch_sized_struct filch_sized_config =
    FILCH_SIZED_STRUCT("config", filch_executor_config, FILCH_EXECUTOR_CONFIG_INIT, hooks);
static const struct filch_sized_struct sized_hooks =
    FILCH_SIZED_STRUCT("config.hooks", filch_executor_hooks, FILCH_EXECUTOR_HOOKS_INIT, release);

static filch_status check_sizes(const filch_executor_config *config) {
  unsigned core = config->core_threads, max = config->max_threads;
  filch_status status = FILCH_OK;
  if (core != FILCH_AUTO_THREADS) status = filch_check_thread_count("core_threads", core);
  if (status || max == FILCH_AUTO_THREADS) return status;
  if (max == 0) return INVALID("config.max_threads is 0, and must be at least 1");
  if (core != FILCH_AUTO_THREADS && core > max) {
    return INVALID("config.core_threads is %u, above config.max_threads, which is %u", core, max);
  }
  return filch_check_thread_count("max_threads", max);
}

static filch_status check_fields(const filch_executor_config *config) {
  filch_status status = check_sizes(config);
  if (status) return status;
  if (config->keep_alive_ns < 0) return INVALID("config.keep_alive_ns is negative");
  if (config->keep_alive_ns == 0 && config->core_threads_time_out) {
    return INVALID("config.keep_alive_ns must be above 0 with config.core_threads_time_out");
  }
  if (config->wait_timeout_ns < 0) return INVALID("config.wait_timeout_ns is negative");
  if ((unsigned)config->policy > FILCH_POLICY_HANDLER) {
    return INVALID("config.policy is %d, which is no filch_policy", (int)config->policy);
  }
  status = filch_check_thread_count("max_spares", config->max_spares);
  if (!status) status = filch_thread_config_check(&FILCH_THREAD_CONFIG_OF(config, NULL));
  if (!status) status = filch_sized_read(&sized_hooks, config->hooks, &(filch_executor_hooks){0});
  return status;
}

static filch_status check_handler(filch_policy policy, const filch_executor_hooks *hooks) {
  if (policy != FILCH_POLICY_HANDLER || (hooks && hooks->rejected)) return FILCH_OK;
  return INVALID("config.policy is FILCH_POLICY_HANDLER, but config.hooks has no `rejected`");
}

filch_status filch_config_check(const filch_executor_config *config) {
  filch_status status = check_fields(config);
  return status ? status : check_handler(config->policy, config->hooks);
}

static struct filch_thread_limits limits_of(const filch_executor_config *config, unsigned cpus) {
  unsigned core = config->core_threads, max = config->max_threads;
  if (core == FILCH_AUTO_THREADS) core = cpus < max ? cpus : max;
  if (max == FILCH_AUTO_THREADS) max = core > 0 ? core : 1;
  return (struct filch_thread_limits){
      .min = config->core_threads_time_out ? 0 : core,
      .core = core,
      .max = max,
      .keep_alive_ns = config->keep_alive_ns,
      .hands_off = config->grow_before_queueing || config->queue_capacity == 0,
      .grows_first = config->grow_before_queueing};
}

static void apply(filch_executor *executor, const filch_executor_config *config) {
  filch_pool *pool = executor->pool;
  struct filch_thread_limits limits = limits_of(config, filch_cpus_seen());
  filch_signal_set open_signals = executor->config.open_signals;
  assert(limits.core <= limits.max && limits.max > 0);
  executor->config = *config;
  executor->config.core_threads = limits.core;
  executor->config.max_threads = limits.max;
  executor->config.stack_size = filch_pool_stack_size(pool);
  executor->config.open_signals = open_signals;
  executor->config.name = NULL;
  executor->config.cpus = NULL;
  executor->config.cpu_count = 0;
  executor->config.hooks = NULL;

  /*
   * Sequentially consistent: these come before the wake of those who wait for room and before the
   * sweep, while a waiter or a timer enlists and then reads them.
   */
  STORE(&executor->capacity, config->queue_capacity, SEQ_CST);
  STORE(&executor->wait_timeout_ns, config->wait_timeout_ns, SEQ_CST);
  STORE(&executor->policy, config->policy, SEQ_CST);
  STORE(&executor->keeps_delayed, !config->cancel_delayed_on_shutdown, SEQ_CST);
  STORE(&executor->keeps_periodic, config->keep_periodic_on_shutdown, SEQ_CST);
  filch_threads_set_limits(pool, &limits);
  filch_spares_configure(pool, config->max_spares, config->stall_watch);
}

void filch_config_init(filch_executor *executor, const filch_executor_config *config) {
  filch_sized_read(&sized_hooks, config->hooks, &executor->hooks);
  executor->client.has_start_hook = executor->hooks.thread_start != NULL;
  executor->max_follows_core = config->max_threads == FILCH_AUTO_THREADS;
  executor->config.open_signals = config->open_signals;
  apply(executor, config);
  atomic_init(&executor->starting_core, executor->config.core_threads);
  atomic_init(&executor->starting_max, executor->config.max_threads);
}

static filch_status check_fixed(const filch_executor *executor,
                                const filch_executor_config *config) {
  const char *field =
      filch_thread_config_conflict(executor->pool, &FILCH_THREAD_CONFIG_OF(config, NULL));
  filch_executor_hooks hooks = executor->hooks;
  if (config->hooks) filch_sized_read(&sized_hooks, config->hooks, &hooks);
  if (memcmp(&hooks, &executor->hooks, sizeof hooks) != 0) field = "hooks";
  return field ? INVALID("config.%s cannot change once the executor exists", field) : FILCH_OK;
}

void filch_config_change(filch_executor *executor, const filch_executor_config *config) {
  filch_pool *pool = executor->pool;
  unsigned old_core = executor->config.core_threads;
  size_t queued = filch_injector_length(pool);
  apply(executor, config);
  if (config->name) filch_threads_rename(pool, config->name);
  /* As in Java, a larger core starts threads only for the tasks that are waiting. */
  unsigned core = executor->config.core_threads;
  size_t added = core > old_core ? core - old_core : 0;
  filch_executor_prestart(executor, (unsigned)(queued < added ? queued : added));
}

/*
 * A maximum that was left automatic rises with the core, unless the caller sets it. A config from
 * filch_executor_get_config holds it as a number, which is stale if that config is used again.
 */
static bool leaves_max_alone(const filch_executor *executor, const filch_executor_config *config) {
  unsigned max = config->max_threads;
  return executor->max_follows_core &&
         (max == executor->config.max_threads || (max && max == executor->superseded_max));
}

/* Under `config_lock`. A size that the user changes is the one that autoscaling comes back to. */
static filch_status check_and_change(filch_executor *executor, const filch_executor_config *given,
                                     bool names_max) {
  filch_executor_config config = *given;
  bool is_left_alone = !names_max && leaves_max_alone(executor, given);
  bool outgrows =
      given->core_threads != FILCH_AUTO_THREADS && given->core_threads > given->max_threads;
  if (is_left_alone && outgrows) config.max_threads = FILCH_AUTO_THREADS;
  filch_status status = check_fields(&config);
  if (!status) status = check_fixed(executor, &config);
  if (!status) status = check_handler(config.policy, &executor->hooks);
  if (status) return status;
  unsigned old_core = executor->config.core_threads, old_max = executor->config.max_threads;
  filch_config_change(executor, &config);
  unsigned core = executor->config.core_threads, max = executor->config.max_threads;
  if (core != old_core) STORE(&executor->starting_core, core, RELAXED);
  if (max != old_max) STORE(&executor->starting_max, max, RELAXED);

  /* It goes on following while it equals the core, as after saved settings are put back. */
  executor->max_follows_core = is_left_alone || config.max_threads == FILCH_AUTO_THREADS ||
                               (executor->max_follows_core && max == (core > 0 ? core : 1));
  executor->superseded_max = config.max_threads != given->max_threads ? given->max_threads : 0;
  return FILCH_OK;
}

static filch_status change_by_text(filch_executor *executor, const char *text) {
  filch_executor_config edited = executor->config;
  edited.max_threads = 0; /* which no text can set */
  filch_status status = filch_executor_config_parse(text, &edited);
  bool names_max = edited.max_threads != 0;
  if (!names_max) edited.max_threads = executor->config.max_threads;
  return status ? status : check_and_change(executor, &edited, names_max);
}

/* To `config` if there is one, or else to the settings in force as `text` changes them. */
static filch_status reconfigure(filch_executor *executor, const filch_executor_config *config,
                                const char *text) {
  if (!executor) return INVALID("the common executor cannot be reconfigured");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  filch_cpu_watch_poll(filch_clock_now()); /* for an automatic core */
  pthread_mutex_lock(&executor->config_lock);
  filch_status status =
      config ? check_and_change(executor, config, false) : change_by_text(executor, text);
  pthread_mutex_unlock(&executor->config_lock);

  /* After a shutdown, the new settings may keep fewer scheduled tasks. */
  if (!status && !filch_executor_is_running(executor)) filch_sweep(executor, false, NULL, NULL);
  return status;
}

filch_status filch_executor_reconfigure(filch_executor *executor,
                                        const filch_executor_config *config) {
  if (!config) return filch_fail_null("config");
  filch_executor_config whole;
  filch_status status = filch_sized_read(&filch_sized_config, config, &whole);
  return status ? status : reconfigure(executor, &whole, NULL);
}

filch_status filch_executor_apply_settings(filch_executor *executor, const char *text) {
  return reconfigure(executor, NULL, text);
}

filch_status filch_executor_get_config(filch_executor *executor, filch_executor_config *config) {
  if (!config) return filch_fail_null("config");
  if (filch_executor_resolve(&executor)) return FILCH_INHERITED;
  pthread_mutex_lock(&executor->config_lock);
  filch_executor_config whole = executor->config;
  pthread_mutex_unlock(&executor->config_lock);
  if (executor->is_common) { /* its size and spares are its pool's, and change there */
    whole.core_threads = whole.max_threads = filch_pool_workers(executor->pool);
    struct filch_snapshot now = filch_pool_snapshot(executor->pool);
    whole.max_spares = now.max_spares;
    whole.stall_watch = now.has_stall_watch;
  }
  return filch_sized_write(&filch_sized_config, config, &whole);
}
