/*
 * Waiting for room in a full executor. An insider is a waiter that the executor's workers may be
 * waiting for in turn. If all of them are, no room can come, and one insider is told so.
 */
#include "executor/core/admission.h"
#include "executor/future/listener.h"
#include "runtime/pool/blocking.h"
#include "runtime/pool/external.h"
#include "runtime/pool/wait.h"

struct attempt {
  struct filch_list_node node;
  filch_executor *executor;
  struct filch_job job;
  struct filch_task *task; /* NULL for a plain one */
  filch_status status;
  bool is_revoked;

  /* The rest is for an insider, which is listed in `insiders`. */
  bool is_insider;
  const struct filch_context *context;
  const struct filch_worker *thread;
};

/* Under `room_lock`. So are its offers, and so an insider that is listed has found no room. */
static void unlist(struct attempt *attempt) {
  assert(attempt->is_insider);
  filch_list_remove(&attempt->executor->insiders, &attempt->node);
  attempt->is_insider = false;
}

static bool offer_again(struct attempt *attempt) {
  attempt->is_revoked = filch_job_is_spent(attempt->job);
  if (!attempt->is_revoked) attempt->status = filch_offer_job(attempt->executor, attempt->job);
  return attempt->is_revoked || attempt->status != FILCH_REJECTED;
}

static bool try_again(void *context) {
  struct attempt *attempt = context;
  if (!attempt->is_insider) return offer_again(attempt);
  pthread_mutex_lock(&attempt->executor->room_lock);
  bool is_over = offer_again(attempt);
  if (is_over) unlist(attempt);
  pthread_mutex_unlock(&attempt->executor->room_lock);
  return is_over;
}

/* Whether the worker cannot take another task before some insider has found room. */
static bool is_tied(const filch_executor *executor, const struct filch_worker *worker) {
  const filch_group *group = filch_worker_awaited_group(worker);
  for (const struct filch_list_node *node = executor->insiders.first; node; node = node->next) {
    const struct attempt *insider = (const struct attempt *)node;
    if (insider->thread == worker || filch_worker_under(insider->context) == worker ||
        (group && filch_context_holds_up(insider->context, group))) {
      return true;
    }
  }
  return false;
}

/* 0 unless each worker is tied or asleep in a join. Else a sum that changes if a joiner wakes. */
static uint64_t survey_workers(const filch_executor *executor, bool *has_joiners) {
  uint64_t sum = 1;
  unsigned stuck = 0;
  const struct filch_worker *worker;
  FILCH_FOR_EACH_WORKER(worker, executor->pool) {
    bool tied = is_tied(executor, worker);
    uint32_t ticket = tied ? 0 : filch_worker_join_ticket(worker);
    stuck += tied || ticket;
    *has_joiners |= ticket;
    sum += ticket;
  }
  return stuck >= filch_pool_thread_count(executor->pool) ? sum : 0;
}

/* A joiner waits for a tied worker in the end, unless an external thread has stolen its fork. */
static bool are_all_stuck(const filch_executor *executor) {
  bool has_joiners = false;
  uint64_t sum = survey_workers(executor, &has_joiners);
  return sum && (!has_joiners || (!filch_externals_are_inside(executor->pool) &&
                                  survey_workers(executor, &has_joiners) == sum));
}

static bool is_stage(const struct attempt *attempt) {
  return attempt->task && attempt->task->future.kind->notify;
}

static bool is_hopeless(void *context) {
  struct attempt *attempt = context;
  /* The workers may be waiting for a stage that has its turn after this one. */
  if (is_stage(attempt) && filch_listeners_are_held_back()) return true;
  if (!attempt->is_insider) return false;
  pthread_mutex_lock(&attempt->executor->room_lock);
  bool is_over = are_all_stuck(attempt->executor);
  if (is_over) {
    offer_again(attempt); /* the last worker to get stuck made room first */
    unlist(attempt);
  }
  pthread_mutex_unlock(&attempt->executor->room_lock);
  return is_over;
}

static void list_if_insider(struct attempt *attempt) {
  filch_executor *executor = attempt->executor;
  attempt->thread = filch_current_worker;
  attempt->context = filch_current_context;
  attempt->is_insider = filch_worker_pool(attempt->thread) == executor->pool ||
                        filch_worker_pool(filch_worker_under(attempt->context)) == executor->pool ||
                        filch_caller_is_under_a_group();
  if (!attempt->is_insider) return;
  pthread_mutex_lock(&executor->room_lock);
  filch_list_append(&executor->insiders, &attempt->node);
  pthread_mutex_unlock(&executor->room_lock);
}

filch_status filch_await_room(filch_executor *executor, struct filch_job job, int64_t timeout_ns) {
  filch_pool *pool = executor->pool;
  struct attempt attempt = {
      .executor = executor, .job = job, .task = filch_task_in(job), .status = FILCH_REJECTED};
  struct filch_wait wait = {.is_ready = try_again,
                            .arg = &attempt,
                            .eventcount = filch_injector_room(pool),
                            .timeout_ns = timeout_ns,
                            .is_interruptible = true,
                            .line = &executor->room_line,
                            .keeps_callbacks = is_stage(&attempt)}; /* so stages keep their order */
  if (attempt.task) {
    FETCH_OR(&attempt.task->future.state, FUTURE_AWAITED, SEQ_CST); /* so that a revoker wakes it */
    wait.also = filch_waitlist_at(attempt.task);
    wait.also_key = attempt.task;
  }
  if (timeout_ns == FILCH_FOREVER) {
    list_if_insider(&attempt);
    if (attempt.is_insider || is_stage(&attempt)) wait.last_resort = is_hopeless;
    wait.last_resort_in = pool;
  }
  filch_status waited = filch_wait(&wait);
  if (attempt.is_insider) {
    pthread_mutex_lock(&executor->room_lock);
    unlist(&attempt);
    pthread_mutex_unlock(&executor->room_lock);
  }
  if (!attempt.is_revoked) return attempt.status == FILCH_REJECTED ? waited : attempt.status;
  filch_task_release(attempt.task);
  return FILCH_OK;
}
