#include "runtime/sync/spin.h"

#include "runtime/os/futex.h"

#define MAX_CREDIT 4

/* How long two threads that wake each other in turn sleep. Spinning might spare them that. */
#define SHORT_SLEEP (3 * FILCH_SPIN_TIME)

/* Some microseconds: a thread that is running needs far less for a few stores. */
#define TRIES_BEFORE_NAP CAPACITY(256, 2)

bool filch_spin_end(const struct filch_spin *spin, bool has_paid) {
  struct filch_spin_history *history = spin->history;
  if (!spin->has_spun || history->credit == 0) return has_paid;
  if (has_paid) {
    if (history->credit < MAX_CREDIT) history->credit++;
    history->backoff /= 2;
  } else if (--history->credit == 0) {
    history->skips = history->backoff;
    history->backoff = (uint8_t)(2 * history->backoff + 1); /* it stays at 255 */
  }
  return has_paid;
}

void filch_spin_note_sleep(struct filch_spin_history *history, int64_t since) {
  history->shares_cpu = filch_futex_was_woken_locally();
  if (history->shares_cpu) {
    history->credit = 0;
  } else if (filch_clock_now() - since >= SHORT_SLEEP) {
    history->skips = history->backoff = 0; /* a lull, after which the load may be of a new kind */
  } else if (history->skips > 0) {
    history->skips--;
  } else if (history->credit == 0) {
    history->credit = 1;
  }
}

void filch_nap(void) { filch_os_sleep(FILCH_SPIN_TIME); }

void filch_back_off(unsigned *tries) {
  if (++*tries < TRIES_BEFORE_NAP) {
    filch_cpu_relax();
  } else {
    filch_nap();
  }
}
