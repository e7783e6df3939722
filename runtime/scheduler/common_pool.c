/* The pool that the whole process shares. */
#include <filch/blocking.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/pool/phase.h"
#include "runtime/pool/threads.h"
#include "runtime/scheduler/idle.h"
#include "runtime/scheduler/lifecycle.h"
#include "runtime/scheduler/registry.h"

#define BLANKS " \t\r\n"

static filch_pool *const common = &filch_the_common_pool;

static char sizing[200];

/* What the program has set outlasts a fork and finalising. */
static unsigned max_spares = FILCH_DEFAULT_MAX_SPARES;
static bool has_stall_watch = true;

/* 0 unless `text` is a number within the limits, with nothing but blanks around it. */
static unsigned parse_workers(const char *text) {
  char *rest = NULL;
  long long workers = strtoll(text, &rest, 10);
  bool is_clean = rest[strspn(rest, BLANKS)] == '\0';
  return is_clean && workers >= 1 && workers <= FILCH_MAX_WORKERS ? (unsigned)workers : 0;
}

static unsigned choose_workers(void) {
  const char *setting = secure_getenv("FILCH_PARALLELISM");
  unsigned workers = setting ? parse_workers(setting) : 0;
  if (workers) {
    snprintf(sizing, sizeof sizing, "workers: %u, from FILCH_PARALLELISM", workers);
    return workers;
  }
  common->threads.follows_cpus = true;
  unsigned cpus = filch_cpus_seen();
  workers = filch_default_workers(cpus);
  size_t used =
      (size_t)snprintf(sizing, sizeof sizing, "workers: %u, from a CPU count of %u", workers, cpus);
  if (setting) {
    snprintf(sizing + used, sizeof sizing - used,
             "; FILCH_PARALLELISM was ignored: \"%.32s\" is not a whole number from 1 to %u",
             setting, FILCH_MAX_WORKERS);
  }
  return workers;
}

static void start(void) {
  filch_pool_init(common, &(struct filch_thread_config){.name = "filch-common"});
  atomic_init(&common->threads.is_permanent, true);
  struct filch_thread_limits limits = filch_pool_fixed_size(choose_workers());
  filch_threads_set_limits(common, &limits);
  atomic_init(&common->spares.cap, max_spares);
  atomic_init(&common->spares.has_watch, has_stall_watch);
  if (has_stall_watch) FETCH_OR(&common->reserves, FILCH_RESERVE_WATCH_DORMANT, RELAXED);
  filch_registry_add(common);
  /* Any that fail to start are tried again as tasks come in. */
  if (!filch_process_is_finalising()) filch_threads_start_core(common);
}

filch_pool *filch_common_pool(void) {
  filch_once(&filch_common_pool_once, start);
  return common;
}

const char *filch_common_pool_sizing(void) {
  filch_common_pool();
  return sizing;
}

static void note_settings(void) {
  max_spares = LOAD(&common->spares.cap, RELAXED);
  has_stall_watch = LOAD(&common->spares.has_watch, RELAXED);
}

static void reset(void) {
  memset(common, 0, sizeof *common);
  filch_once_reset(&filch_common_pool_once);
}

static void abandon(void) {
  if (filch_once_is_done(&filch_common_pool_once)) note_settings();
  reset();
}

/* Even one that was never used is closed, so that a last callback cannot start its threads. */
static void stop(void) {
  filch_idle_await_quiet(filch_common_pool());
  filch_pool_close(common);
  filch_pool_await_stop(common);
}

static void release(void) {
  note_settings();
  filch_registry_remove(common);
  filch_pool_finish(common);
  reset();
}

FILCH_MODULE(COMMON_POOL, .in_child = abandon, .stop = stop, .release = release)
