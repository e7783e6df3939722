/*
 * Whether a group has stopped, and which group it is nested in. Either of two nested groups may be
 * destroyed first, so this is kept apart from the group and lasts while inner scopes point to it.
 */
#ifndef FILCH_RUNTIME_CONTEXT_CANCEL_SCOPE_H
#define FILCH_RUNTIME_CONTEXT_CANCEL_SCOPE_H

#include <filch/base.h>
#include "deque/reclaimer.h"
#include "runtime/context/flag.h"

struct filch_cancel_scope {
  struct filch_rcu_head rcu;

  /* Read for every task. Any thread writes the first two, and only closing changes the others. */
  _Atomic uint64_t verdict;                    /* 0 until it stops */
  _Atomic uint64_t stops_seen;                 /* no ancestor had stopped at this count of stops */
  _Atomic(struct filch_cancel_scope *) parent; /* changes once, as the scope is closed */
  struct filch_shared_flag *flag; /* of the task that made the outermost scope, which holds it */
  _Atomic bool has_outlived_group;

  alignas(CACHE_LINE) _Atomic size_t holders; /* its group and its children count themselves */
};

/*
 * Opens a scope, nested in the calling code's unless it `is_independent`. It reuses `*scope`, or
 * allocates one if that is NULL. False if there is no memory.
 */
bool filch_cancel_scope_open(struct filch_cancel_scope **scope, bool is_independent);

/* Its group is gone. True if the memory is still the caller's, to open again or to free. */
bool filch_cancel_scope_close(struct filch_cancel_scope *scope);

/* Only the first reason counts. */
void filch_cancel_scope_stop(struct filch_cancel_scope *scope, filch_status reason, int error);

bool filch_cancel_scope_ancestor_has_stopped(struct filch_cancel_scope *scope);

static inline bool filch_cancel_scope_has_stopped(struct filch_cancel_scope *scope) {
  return LOAD(&scope->verdict, ACQUIRE) || /* from filch_cancel_scope_stop */
         (LOAD(&scope->parent, RELAXED) && filch_cancel_scope_ancestor_has_stopped(scope));
}

/* What a wait for its group returns. */
filch_status filch_cancel_scope_verdict(struct filch_cancel_scope *scope, int *error);

/* Whether the calling code is in the scope, or in one that is nested in it. */
bool filch_cancel_scope_encloses_caller(const struct filch_cancel_scope *scope);

#endif
