#include "runtime/context/cancel_scope.h"

#include <assert.h>

#include "runtime/base/status.h"
#include "runtime/context/context.h"
#include "runtime/os/memory.h"
#include "runtime/rcu/rcu.h"

/* Counts stops in the whole process. While it is unchanged, no scope need check its ancestors. */
static _Atomic uint64_t stops;

/* A verdict has the reason in its high half, and the task's error in its low. */
static uint64_t verdict_of(filch_status reason, int error) {
  return (uint64_t)reason << 32 | (uint32_t)error;
}

/* Walking the chain needs a read section, since closing takes scopes out of it. */
static struct filch_cancel_scope *parent_of(const struct filch_cancel_scope *scope) {
  return LOAD(&scope->parent, ACQUIRE); /* from skip_closed_ancestors, with the verdict */
}

static void hold(struct filch_cancel_scope *scope) { FETCH_ADD(&scope->holders, 1, RELAXED); }

bool filch_cancel_scope_open(struct filch_cancel_scope **scope, bool is_independent) {
  if (!*scope) *scope = filch_allocate_lines(sizeof **scope);
  struct filch_cancel_scope *made = *scope;
  struct filch_cancel_scope *parent = is_independent ? NULL : filch_current_cancel_scope();
  if (!made) return false;
  made->flag = parent ? parent->flag : NULL;
  if (!parent && !is_independent && !filch_flag_share(filch_current_flag(), &made->flag)) {
    return false;
  }
  STORE(&made->stops_seen, LOAD(&stops, ACQUIRE), RELAXED); /* from filch_cancel_scope_stop */
  bool stopped = parent && filch_cancel_scope_has_stopped(parent);
  STORE(&made->verdict, stopped ? verdict_of(FILCH_CANCELLED, 0) : 0, RELAXED);
  STORE(&made->parent, parent, RELAXED);
  STORE(&made->holders, 1, RELAXED);
  if (parent) hold(parent);
  return true;
}

static void record(struct filch_cancel_scope *scope, uint64_t verdict) {
  uint64_t none = 0;
  CAS(&scope->verdict, &none, verdict, ACQ_REL, ACQUIRE); /* to filch_cancel_scope_has_stopped */
}

/* For a scope's last holder. Returns the parent, whose reference the caller must release. */
static struct filch_cancel_scope *dismantle(const struct filch_cancel_scope *scope) {
  struct filch_cancel_scope *parent = LOAD(&scope->parent, RELAXED);
  if (!parent) filch_shared_flag_release(scope->flag);
  return parent;
}

static void release(struct filch_cancel_scope *scope) {
  /* Acq_rel, so that every holder's accesses come before the last one frees it. */
  while (scope && FETCH_SUB(&scope->holders, 1, ACQ_REL) == 1) {
    struct filch_cancel_scope *parent = dismantle(scope);
    filch_rcu_defer_free(&scope->rcu);
    scope = parent;
  }
}

/*
 * A closed scope cannot stop any more, so a child may copy its verdict and point past it. Otherwise
 * groups that each make the next would leave a chain as long as their history.
 */
static void skip_closed_ancestors(struct filch_cancel_scope *scope) {
  struct filch_cancel_scope *parent = parent_of(scope), *open = parent;
  /* Both acquire from filch_cancel_scope_close, and so see a closed scope's final verdict. */
  for (; open && LOAD(&open->has_outlived_group, ACQUIRE); open = parent_of(open)) {
    if (LOAD(&open->verdict, ACQUIRE)) record(scope, verdict_of(FILCH_CANCELLED, 0));
  }
  if (open == parent) return;
  if (open) {
    hold(open);
  } else {
    filch_shared_flag_hold(scope->flag);
  }
  STORE(&scope->parent, open, RELEASE); /* to parent_of */
  release(parent);
}

bool filch_cancel_scope_close(struct filch_cancel_scope *scope) {
  size_t holders = LOAD(&scope->holders, ACQUIRE); /* from release */
  assert(holders > 0 && !LOAD(&scope->has_outlived_group, RELAXED));
  if (LIKELY(holders == 1)) {
    release(dismantle(scope));
    return true;
  }
  skip_closed_ancestors(scope);
  STORE(&scope->has_outlived_group, true, RELEASE); /* to skip_closed_ancestors */
  release(scope);
  return false;
}

void filch_cancel_scope_stop(struct filch_cancel_scope *scope, filch_status reason, int error) {
  assert(reason != FILCH_OK);
  record(scope, verdict_of(reason, error));
  FETCH_ADD(&stops, 1, ACQ_REL); /* releases the verdict to nested scopes */
}

bool filch_cancel_scope_ancestor_has_stopped(struct filch_cancel_scope *scope) {
  uint64_t now = LOAD(&stops, ACQUIRE); /* from filch_cancel_scope_stop */
  if (LIKELY(LOAD(&scope->stops_seen, RELAXED) == now)) return false;
  bool has_stopped = false;
  filch_rcu_enter();
  for (const struct filch_cancel_scope *outer = parent_of(scope), *next; outer; outer = next) {
    next = parent_of(outer); /* first, since `outer` takes over the verdicts of those it skips */
    has_stopped = LOAD(&outer->verdict, ACQUIRE); /* from record */
    if (has_stopped || LOAD(&outer->stops_seen, RELAXED) == now) break;
  }
  filch_rcu_leave();
  if (has_stopped) {
    record(scope, verdict_of(FILCH_CANCELLED, 0));
  } else {
    STORE(&scope->stops_seen, now, RELAXED);
  }
  return has_stopped;
}

filch_status filch_cancel_scope_verdict(struct filch_cancel_scope *scope, int *error) {
  if (!filch_cancel_scope_has_stopped(scope)) return FILCH_OK;
  uint64_t verdict = LOAD(&scope->verdict, RELAXED);
  *error = (int)(uint32_t)verdict;
  return filch_fail((filch_status)(verdict >> 32));
}

bool filch_cancel_scope_encloses_caller(const struct filch_cancel_scope *scope) {
  const struct filch_cancel_scope *inner = filch_current_cancel_scope();
  if (inner == scope || LOAD(&scope->holders, RELAXED) == 1) return inner == scope;
  filch_rcu_enter();
  while (inner && inner != scope) inner = parent_of(inner);
  filch_rcu_leave();
  return inner != NULL;
}
