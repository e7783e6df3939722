#include "runtime/pool/pool.h"
#include "runtime/base/status.h"

filch_pool filch_the_common_pool;
struct filch_once filch_common_pool_once = FILCH_ONCE_INIT;

static _Atomic uint64_t pools_made;

void filch_pool_renew_serial(filch_pool *pool) {
  /* Against a group, which posts itself to the pool and then reads the serial. */
  STORE(&pool->serial, FETCH_ADD(&pools_made, 1, RELAXED) + 1, SEQ_CST);
}

void filch_pool_pin(filch_pool *pool) {
  if (!filch_pool_is_common(pool)) filch_home_pin(&pool->home);
}

bool filch_pool_try_pin(filch_pool *pool) {
  if (filch_pool_is_common(pool)) return true;
  size_t pins = LOAD(&pool->home.pins, RELAXED);
  while (pins > 0 && !CAS(&pool->home.pins, &pins, pins + 1, RELAXED, RELAXED)) {
  }
  return pins > 0;
}

void filch_pool_unpin(filch_pool *pool) {
  if (!filch_pool_is_common(pool)) filch_home_unpin(&pool->home);
}

filch_status filch_pool_check_own(const filch_pool *pool) {
  return filch_pool_is_inherited(pool) ? filch_fail(FILCH_INHERITED) : FILCH_OK;
}

_Thread_local struct filch_worker *filch_current_worker __attribute__((tls_model("initial-exec")));

const struct filch_worker *filch_worker_under(const struct filch_context *context) {
  while (context && context->outer) context = context->outer;
  return context && context->is_workers ? CONTAINER_OF(context, struct filch_worker, context)
                                        : NULL;
}
