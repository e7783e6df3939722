/* The process's shared pool, and how it is sized. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/pool.h"

#define BLANKS " \t\r\n"

static filch_pool common;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static char sizing[200];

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
  workers = filch_pool_default_workers(&common);
  size_t used = (size_t)snprintf(sizing, sizeof sizing, "workers: %u, from a CPU count of %u",
                                 workers, common.cpus);
  if (setting) {
    snprintf(sizing + used, sizeof sizing - used,
             "; FILCH_PARALLELISM was ignored: \"%.32s\" is not a whole number from 1 to %u",
             setting, FILCH_MAX_WORKERS);
  }
  return workers;
}

static void start(void) {
  filch_pool_init(&common, "filch-common", 0);
  common.crew.is_permanent = true;
  struct filch_crew_limits limits = filch_pool_fixed_size(choose_workers());
  filch_crew_set_limits(&common, &limits);
  atomic_init(&common.spares.watch, FILCH_WATCH_DORMANT);
  filch_registry_add(&common);
  filch_crew_hire_core(&common); /* any that fail to start are tried again as tasks come in */
}

filch_pool *filch_common_pool(void) {
  pthread_once(&once, start);
  return &common;
}

const char *filch_common_pool_sizing(void) {
  filch_common_pool();
  return sizing;
}

bool filch_pool_is_common(const filch_pool *pool) { return pool == &common; }
