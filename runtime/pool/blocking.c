/* Each count is sequentially consistent: it rises, and then its writer looks for waiting work. */
#include "runtime/pool/blocking.h"

#include <filch/blocking.h>

#include "runtime/pool/spares.h"
#include "runtime/pool/supply.h"
#include "runtime/pool/threads.h"
#include "runtime/rcu/rcu.h"

void filch_blocking_begin(void) {
  struct filch_worker *worker = filch_current_worker;
  if (!worker) return;
  unsigned depth = LOAD(&worker->blocking_depth, RELAXED);
  STORE(&worker->blocking_depth, depth + 1, RELAXED);
  if (depth > 0) return;
  filch_pool *pool = worker->slot.pool;
  FETCH_ADD(&pool->spares.declared, 1, SEQ_CST);
  filch_spares_top_up(pool);
  /* The spare that it counts on may be one that was started for a lender. */
  filch_supply_recheck_all(pool);
}

void filch_blocking_end_all(struct filch_worker *worker) {
  struct filch_spares *spares = &worker->slot.pool->spares;
  STORE(&worker->blocking_depth, 0, RELAXED);
  if (FETCH_SUB(&spares->declared, 1, SEQ_CST) >= LOAD(&spares->count, RELAXED)) {
    filch_spares_keep(spares, FILCH_SPARE_LINGER);
  }
}

void filch_blocking_end(void) {
  struct filch_worker *worker = filch_current_worker;
  unsigned depth = worker ? LOAD(&worker->blocking_depth, RELAXED) : 0;
  if (depth == 1) filch_blocking_end_all(worker);
  if (depth > 1) STORE(&worker->blocking_depth, depth - 1, RELAXED);
}

/* A lender gets a spare only once work is waiting, so producers must know that there is one. */
static void begin_lending(filch_pool *pool, _Atomic unsigned *count) {
  FETCH_ADD(count, 1, SEQ_CST);
  FETCH_ADD(&pool->reserves, FILCH_RESERVE_LENDER, SEQ_CST);
  filch_supply_recheck_all(pool);
}

static void end_lending(filch_pool *pool, _Atomic unsigned *count) {
  if (LOAD(&pool->spares.count, RELAXED)) filch_spares_keep(&pool->spares, FILCH_LENT_LINGER);
  FETCH_SUB(&pool->reserves, FILCH_RESERVE_LENDER, SEQ_CST);
  FETCH_SUB(count, 1, SEQ_CST);
}

/* The common pool is one worker short because callers take part, which a sleeping one does not. */
static bool may_lend_cpu(void) {
  const filch_pool *common = &filch_the_common_pool;
  return filch_once_is_done(&filch_common_pool_once) && !filch_process_is_finalising() &&
         LOAD(&common->threads.core, RELAXED) < filch_cpus_seen();
}

void filch_blocked_begin(struct filch_blocked *blocked, const filch_pool *joins_in,
                         bool is_untimed) {
  struct filch_worker *worker = filch_current_worker;
  filch_pool *pool = worker ? worker->slot.pool : &filch_the_common_pool;
  *blocked = (struct filch_blocked){
      .is_declared = true,
      .is_untimed = worker && is_untimed,
      .is_own_join = worker && joins_in == pool && !LOAD(&worker->blocking_depth, RELAXED),
      .lends_cpu = !worker && joins_in != pool && may_lend_cpu()};
  if (blocked->lends_cpu) begin_lending(pool, &pool->spares.host_sleepers);
  if (blocked->is_own_join) {
    begin_lending(pool, &pool->spares.joiners);
  } else {
    filch_blocking_begin();
  }
  if (blocked->is_untimed) {
    FETCH_ADD(&pool->spares.untimed_sleepers, 1, SEQ_CST);
    filch_pool_check_starvation(pool);
  }
}

void filch_blocked_end(const struct filch_blocked *blocked) {
  if (!blocked->is_declared) return;
  struct filch_worker *worker = filch_current_worker;
  filch_pool *pool = worker ? worker->slot.pool : &filch_the_common_pool;
  if (blocked->is_untimed) FETCH_SUB(&pool->spares.untimed_sleepers, 1, SEQ_CST);
  if (blocked->lends_cpu) end_lending(pool, &pool->spares.host_sleepers);
  if (worker)
    STORE(&worker->join_eventcount, NULL, SEQ_CST); /* before the eventcount's group may be freed */
  if (blocked->is_own_join) {
    end_lending(pool, &pool->spares.joiners);
  } else {
    filch_blocking_end();
  }
}

void filch_blocked_note_join(const filch_pool *joins_in, struct filch_eventcount *eventcount,
                             uint32_t ticket) {
  struct filch_worker *worker = filch_current_worker;
  if (!worker || worker->slot.pool != joins_in) return;
  STORE(&worker->join_ticket, ticket, RELAXED);
  STORE(&worker->join_eventcount, eventcount, RELEASE); /* to filch_worker_join_ticket */
}

uint32_t filch_worker_join_ticket(const struct filch_worker *worker) {
  filch_rcu_enter();
  const struct filch_eventcount *eventcount = LOAD(&worker->join_eventcount, SEQ_CST);
  uint32_t ticket = LOAD(&worker->join_ticket, RELAXED);
  bool is_asleep = eventcount &&
                   LOAD(&eventcount->word, SEQ_CST) == ticket; /* against filch_eventcount_notify */
  filch_rcu_leave();
  return is_asleep ? ticket : 0;
}

bool filch_blocked_retry(void) {
  return filch_current_worker && filch_spares_retry(filch_current_worker->slot.pool);
}

bool filch_pool_would_starve(const filch_pool *pool) {
  return LOAD(&pool->spares.untimed_sleepers, SEQ_CST) + 1 >= LOAD(&pool->threads.size, SEQ_CST) &&
         filch_threads_are_enough(pool, FILCH_START_BELOW_CORE) &&
         !LOAD(&pool->spares.cap, RELAXED);
}
