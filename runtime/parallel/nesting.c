/* Which group a thread works for, and how a stop reaches the groups nested in it. */
#include "runtime/parallel/group.h"
#include "runtime/status.h"

/* How many groups have stopped. While it stands still, nobody has to look at their ancestors. */
static _Atomic uint64_t stops;

/* A verdict has the reason in its high half, and the task's error in its low. */
static uint64_t verdict_of(filch_status reason, int error) {
  return (uint64_t)reason << 32 | (uint32_t)error;
}

void filch_group_scope(void *payload, filch_frame *cursor) {
  (void)payload, (void)cursor;
  __builtin_trap();
}

filch_group *filch_group_current(void) {
  for (const struct filch_lane *lane = filch_current_lane; lane; lane = lane->outer) {
    for (const filch_frame *scope = LOAD(&lane->scope, RELAXED); scope;
         scope = LOAD(&scope->parent, RELAXED)) {
      if (LOAD(&scope->run, RELAXED) == filch_group_scope) return filch_group_of_scope(scope);
    }
  }
  return filch_group_of_thread(); /* a waiter that had no memory for frames */
}

void filch_group_nest(filch_group *group, filch_group *parent) {
  STORE(&group->stops_seen, LOAD(&stops, ACQUIRE), RELAXED); /* from filch_group_stop */
  bool stopped = parent && filch_group_has_stopped(parent);
  STORE(&group->verdict, stopped ? verdict_of(FILCH_CANCELLED, 0) : 0, RELAXED);
  group->parent = parent;
  if (parent) filch_group_hold(parent);
}

bool filch_group_encloses_caller(const filch_group *group) {
  const filch_group *inner = filch_group_current();
  if (inner != group && !filch_group_is_shared(group)) return false; /* nothing is nested in it */
  while (inner && inner != group) inner = inner->parent;
  return inner != NULL;
}

/*
 * Untested order (verdict): a stop that loses passes on the winner's writes, which no scenario
 * reads that way.
 */
static void record(filch_group *group, uint64_t verdict) {
  uint64_t none = 0;
  CAS(&group->verdict, &none, verdict, ACQ_REL, ACQUIRE); /* to filch_group_has_stopped */
}

/* Untested order (stops): release alone would do, but stops are too rare for that to pay. */
void filch_group_stop(filch_group *group, filch_status reason, int error) {
  record(group, verdict_of(reason, error));
  FETCH_ADD(&stops, 1, ACQ_REL); /* releases the verdict to nested groups */
}

bool filch_group_ancestor_has_stopped(filch_group *group) {
  uint64_t now = LOAD(&stops, ACQUIRE); /* from filch_group_stop */
  if (LIKELY(LOAD(&group->stops_seen, RELAXED) == now)) return false;
  for (const filch_group *outer = group->parent; outer; outer = outer->parent) {
    if (LOAD(&outer->verdict, ACQUIRE)) {
      record(group, verdict_of(FILCH_CANCELLED, 0));
      return true;
    }
    if (LOAD(&outer->stops_seen, RELAXED) == now) break;
  }
  STORE(&group->stops_seen, now, RELAXED);
  return false;
}

filch_status filch_group_verdict(filch_group *group, int *error) {
  if (!filch_group_has_stopped(group)) return FILCH_OK;
  uint64_t verdict = LOAD(&group->verdict, RELAXED);
  *error = (int)(uint32_t)verdict;
  return filch_fail((filch_status)(verdict >> 32));
}
