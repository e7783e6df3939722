#include "runtime/rcu/counted_readers.h"

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"

#define STRIPES CAPACITY(32, 1)
/* A section is over in microseconds, unless its thread has been preempted. */
#define POLL_GAP MILLISECONDS

/* Sections count in the present phase, so that the other one drains however busy they are. */
static struct { alignas(2 * CACHE_LINE) _Atomic unsigned open[2]; } stripes[STRIPES];
static _Atomic unsigned phase;

static _Thread_local struct {
  _Atomic unsigned *stripe;
  unsigned phase, depth;
} reader __attribute__((tls_model("initial-exec")));

void filch_readers_enter(void) {
  static _Atomic unsigned threads_seen;
  if (reader.depth++ > 0) return;
  if (UNLIKELY(!reader.stripe)) {
    reader.stripe = stripes[FETCH_ADD(&threads_seen, 1, RELAXED) % STRIPES].open;
  }
  reader.phase = LOAD(&phase, RELAXED);
  FETCH_ADD(&reader.stripe[reader.phase], 1, ACQUIRE); /* from drain */
}

void filch_readers_leave(void) {
  if (--reader.depth == 0) FETCH_SUB(&reader.stripe[reader.phase], 1, RELEASE); /* to drain */
}

bool filch_readers_is_inside(void) { return reader.depth > 0; }

/* It writes the count, so a section that it does not see acquires all that was unlinked before. */
static void drain(_Atomic unsigned *open) {
  while (FETCH_ADD(open, 0, ACQ_REL) != 0) filch_os_sleep(POLL_GAP);
}

/* A reader may have read the phase long ago, so both are drained. */
void filch_readers_await(void) {
  for (int round = 0; round < 2; round++) {
    unsigned past = LOAD(&phase, RELAXED);
    STORE(&phase, !past, RELAXED);
    for (size_t i = 0; i < STRIPES; i++) drain(&stripes[i].open[past]);
  }
}

void filch_readers_forget(void) {
  for (size_t i = 0; i < STRIPES; i++) {
    for (int each = 0; each < 2; each++) STORE(&stripes[i].open[each], 0, RELAXED);
  }
}
