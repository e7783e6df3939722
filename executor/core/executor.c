#include "executor/core/executor.h"

#include <string.h>

#include "runtime/pool/phase.h"
#include "runtime/pool/threads.h"
#include "runtime/process/once.h"
#include "runtime/scheduler/lifecycle.h"

void filch_executor_init(filch_executor *executor, filch_pool *pool) {
  executor->client = filch_executor_client;
  executor->pool = pool;
  pthread_mutex_init(&executor->config_lock, NULL);
  pthread_mutex_init(&executor->room_lock, NULL);
  atomic_init(&executor->scheduled, FILCH_ACCEPTING);
  filch_pool_hold(pool);
  filch_pool_set_client(pool, &executor->client);
}

static filch_executor common;
static struct filch_once once = FILCH_ONCE_INIT;

static void start_common(void) {
  filch_pool *pool = filch_common_pool();
  common.is_common = true;
  common.config = filch_preset_fixed(filch_pool_workers(pool));
  common.config.stack_size = filch_pool_stack_size(pool);
  atomic_init(&common.capacity, FILCH_UNBOUNDED);
  filch_executor_init(&common, pool);
}

filch_executor *filch_common_executor(void) {
  filch_once(&once, start_common);
  return &common;
}

static void forget_common(void) {
  memset(&common, 0, sizeof common);
  filch_once_reset(&once);
}

FILCH_MODULE(COMMON_EXECUTOR, .in_child = forget_common, .release = forget_common)

unsigned filch_executor_prestart(filch_executor *executor, unsigned count) {
  filch_pool *pool = filch_executor_or_common(executor)->pool;
  unsigned started = 0;
  while (started < count &&
         !filch_threads_start(pool, FILCH_START_BELOW_CORE, (struct filch_job){0})) {
    started++;
  }
  return started;
}

filch_pool *filch_executor_pool(filch_executor *executor) {
  return executor ? executor->pool : filch_common_pool();
}
