/* The flag that asks a running task to stop. Each of the task's pieces points to it. */
#ifndef FILCH_RUNTIME_CONTEXT_FLAG_H
#define FILCH_RUNTIME_CONTEXT_FLAG_H

#include "runtime/sync/waitlist.h"

/* The bits of a task's word that mean something here. The others are its owner's. */
enum {
  FILCH_FLAG_RAISED = 1 << 0,
  FILCH_FLAG_TIMED = 1 << 1, /* a timeout is going to raise it */
};

/* What the tasks of one executor share. It is part of that executor's pool. */
struct filch_home {
  _Atomic bool is_interrupted;    /* set by a shutdown; it raises all their flags */
  struct filch_waitlist sleepers; /* the waits that `is_interrupted` ends */
  _Atomic size_t pins;            /* each keeps its memory alive */
  void (*free)(struct filch_home *home);
};

static inline void filch_home_pin(struct filch_home *home) { FETCH_ADD(&home->pins, 1, RELAXED); }

static inline void filch_home_unpin(struct filch_home *home) {
  if (FETCH_SUB(&home->pins, 1, ACQ_REL) == 1) home->free(home); /* after every other use */
}

static inline void filch_home_interrupt(struct filch_home *home) {
  STORE(&home->is_interrupted, true, SEQ_CST); /* against waiters, who subscribe and then look */
  filch_waitlist_wake(&home->sleepers, NULL);
}

/* For one run of one task, on the stack of the thread that runs it. */
struct filch_flag {
  /* Whoever raises it there then wakes the waitlist at that address. NULL without a future. */
  const _Atomic uint64_t *word;
  struct filch_home *home; /* NULL unless it is a task of an executor that can shut down */
  _Atomic(struct filch_shared_flag *) shared; /* set by the first piece to make a group */
};

/* Any of these flags may be NULL, and is then never raised. */
bool filch_flag_is_raised(const struct filch_flag *flag);
bool filch_flag_is_timed(const struct filch_flag *flag);

/* NULL if the task has none, or has ended. */
struct filch_home *filch_flag_home(const struct filch_flag *flag);

/* Fills in, but does not subscribe, the subscribers that notify `eventcount` of a raised flag. */
#define FILCH_FLAG_SOURCES 3
void filch_flag_sources(const struct filch_flag *flag, struct filch_eventcount *eventcount,
                        struct filch_subscriber subscribers[FILCH_FLAG_SOURCES]);

/*
 * A group may outlive the task that made it, so it reads a copy of that task's flag on the heap.
 * The copy follows the flag until the task ends, and is lowered from then on.
 */

/* Gives a reference to the copy, or NULL if the flag cannot be raised. False without memory. */
bool filch_flag_share(struct filch_flag *flag, struct filch_shared_flag **shared);
void filch_shared_flag_hold(struct filch_shared_flag *shared);
void filch_shared_flag_release(struct filch_shared_flag *shared);

void filch_flag_unshare(struct filch_flag *flag);

/* For the task's own thread, once all its pieces have been joined. */
static inline void filch_flag_end(struct filch_flag *flag) {
  if (UNLIKELY(LOAD(&flag->shared, RELAXED))) filch_flag_unshare(flag);
}

#endif
