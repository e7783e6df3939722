#include "bench/latency/contender.h"

#include <ctype.h>
#include <err.h>
#include <filch/settings.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "bench/common/arguments.h"
#include "bench/workloads/workload.h"

static const char *const common_kinds[] = {"common", "common-no-watch", "common-declared"};

contender contender_common(const char *kind, unsigned workers) {
  return (contender){.name = json_string(kind),
                     .arguments = json_pack("[so]", kind, json_sprintf("%u", workers))};
}

contender contender_thread_per_task(void) {
  return (contender){.name = json_string("thread-per-task"),
                     .arguments = json_pack("[s]", "thread-per-task")};
}

contender contender_jdk_common(unsigned workers) {
  contender made = contender_common("common", workers);
  json_string_set(made.name, "JDK common");
  made.is_jdk = true;
  return made;
}

/* The text on one line, with single spaces. */
static json_t *tidy(const char *text, size_t length) {
  char *line = bench_allocate(length + 1, 1);
  size_t used = 0;
  for (const char *each = text; each < text + length; each++) {
    bool is_gap = *each == ' ' || iscntrl((unsigned char)*each);
    if (!is_gap) line[used++] = *each;
    if (is_gap && used > 0 && line[used - 1] != ' ') line[used++] = ' ';
  }
  if (used > 0 && line[used - 1] == ' ') used--;
  json_t *tidied = json_stringn(line, used);
  free(line);
  if (!tidied) errx(BAD_INPUT, "--pool takes text in UTF-8");
  return tidied;
}

/* By way of a real executor, which checks the settings and fills in the automatic sizes. */
static filch_executor_config resolve(const char *settings) {
  filch_executor_config config = FILCH_EXECUTOR_CONFIG_INIT;
  filch_executor *executor = NULL;
  if (filch_executor_config_parse(settings, &config) || filch_executor_create(&config, &executor) ||
      filch_executor_get_config(executor, &config) || filch_executor_destroy(executor)) {
    errx(BAD_INPUT, "--pool '%s': %s", settings, filch_last_error());
  }
  return config;
}

static contender executor_called(json_t *name, const char *settings) {
  if (!strchr(settings, '=')) {
    errx(BAD_INPUT,
         "--pool takes settings such as 'core=10, max=20', or common-no-watch or common-declared, "
         "not '%s'",
         settings);
  }
  if (json_string_length(name) == 0) errx(BAD_INPUT, "--pool has no name before its colon");
  filch_executor_config config = resolve(settings);
  char in_full[512];
  filch_executor_config_print(&config, in_full, sizeof in_full);
  return (contender){.name = name,
                     .settings = json_string(in_full),
                     .arguments = json_pack("[ss]", "executor", in_full)};
}

contender contender_parse(const char *text, unsigned workers) {
  const char *colon = strrchr(text, ':');
  json_t *name = tidy(text, colon ? (size_t)(colon - text) : strlen(text));
  if (colon) return executor_called(name, colon + 1);

  contender made = {0};
  for (size_t i = 0; i < sizeof common_kinds / sizeof *common_kinds; i++) {
    if (strcasecmp(json_string_value(name), common_kinds[i]) != 0) continue;
    made = contender_common(common_kinds[i], workers);
  }
  if (strcasecmp(json_string_value(name), "thread-per-task") == 0) {
    made = contender_thread_per_task();
  }
  if (!made.name) return executor_called(name, text);
  json_decref(name);
  return made;
}

bool contender_jdk_twin(const contender *executor, contender *twin) {
  static const char *const policies[] = {[FILCH_POLICY_ABORT] = "abort",
                                         [FILCH_POLICY_CALLER_RUNS] = "caller-runs",
                                         [FILCH_POLICY_DISCARD] = "discard",
                                         [FILCH_POLICY_DISCARD_OLDEST] = "discard-oldest"};
  filch_executor_config config = resolve(json_string_value(executor->settings));
  if (config.policy > FILCH_POLICY_DISCARD_OLDEST || config.grow_before_queueing ||
      config.max_spares > 0) {
    return false;
  }
  size_t capacity = config.queue_capacity < INT32_MAX ? config.queue_capacity : INT32_MAX;
  *twin = (contender){.name = json_sprintf("JDK %s", contender_name(executor)),
                      .settings = json_incref(executor->settings),
                      .arguments = json_pack(
                          "[sooooss]", "executor", json_sprintf("%u", config.core_threads),
                          json_sprintf("%u", config.max_threads), json_sprintf("%zu", capacity),
                          json_sprintf("%" PRId64, config.keep_alive_ns),
                          config.core_threads_time_out ? "true" : "false", policies[config.policy]),
                      .is_jdk = true};
  return true;
}

void contender_release(contender *self) {
  json_decref(self->name);
  json_decref(self->settings);
  json_decref(self->arguments);
}
