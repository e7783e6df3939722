/*
 * The one way in which a call waits for another thread: it spins briefly, and then sleeps at an
 * eventcount. A sleeper observes its deadline and its cancel flag, and declares that it is blocked.
 */
#ifndef FILCH_RUNTIME_POOL_WAIT_H
#define FILCH_RUNTIME_POOL_WAIT_H

#include <filch/pool.h>

#include "runtime/sync/spin.h"
#include "runtime/sync/waitlist.h"

struct filch_wait {
  /* Whoever makes it true notifies `eventcount`. It is not asked again once it has said yes. */
  bool (*is_ready)(void *arg);
  void *arg;
  struct filch_eventcount *eventcount;
  int64_t timeout_ns;
  bool is_interruptible;

  /* The rest is optional. */

  /* Asked in place of `is_ready` before the first sleep. */
  bool (*poll)(void *arg, struct filch_spin *spin);

  /* It waits for forks or group tasks that other threads of this pool are running. */
  filch_pool *joins_in;

  /* Another event after which `is_ready` is asked again. */
  struct filch_waitlist *also;
  const void *also_key;

  /* Only the first in this line sleeps at `eventcount`, so one item does not wake every taker. */
  struct filch_waitlist *line;

  /* The callbacks that queue up behind the caller must stay there. */
  bool keeps_callbacks;

  /* Asked while that pool is starved; see filch_pool_is_starved. A yes ends the wait. */
  bool (*last_resort)(void *arg);
  filch_pool *last_resort_in;
};

/* FILCH_OK, _TIMED_OUT, _INTERRUPTED, or _WOULD_DEADLOCK for a last resort. Sets no message. */
filch_status filch_wait(const struct filch_wait *wait);

/* For as long as it takes, whatever becomes of the caller's flag. */
static inline void filch_wait_until(bool (*is_ready)(void *), void *arg,
                                    struct filch_eventcount *eventcount) {
  filch_wait(&(struct filch_wait){
      .is_ready = is_ready, .arg = arg, .eventcount = eventcount, .timeout_ns = FILCH_FOREVER});
}

/* An arena's `wait`. */
struct filch_joiner;
void filch_wait_in_join(struct filch_joiner *joiner);

/*
 * Set by a layer whose callbacks queue up on the thread that is to run them. It passes them on to
 * another thread, since the sleeper may be waiting for one. If it returns true it has kept some,
 * and is called again should the sleep prove long.
 */
extern bool (*filch_release_callbacks)(const struct filch_wait *wait, bool is_long);

#endif
