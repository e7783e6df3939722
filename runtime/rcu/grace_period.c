#include "runtime/rcu/grace_period.h"

#include <urcu/urcu-bp.h>

#include "deque/atomics/atomics.h"
#include "runtime/os/barrier.h"
#include "runtime/os/cancel_guard.h"
#include "runtime/rcu/counted_readers.h"
#include "runtime/rcu/rcu.h"
#include "runtime/rcu/registration.h"

/* Set by liburcu as it loads. If the kernel refuses the call after that, liburcu aborts. */
extern int urcu_bp_has_sys_membarrier;

static _Thread_local enum {
  COUNTED,
  UNDECIDED, /* it may register, and has had no read section yet */
  REGISTERED
} reader __attribute__((tls_model("initial-exec")));
static _Atomic unsigned has_registered;
static bool is_forsaken; /* a fork may have left liburcu's locks held */
static char sections;    /* for ThreadSanitizer, which cannot see inside liburcu */

__attribute__((cold, noinline)) static void decide(void) {
  struct filch_cancel_guard cancel_guard = filch_cancel_guard_enter();
  bool may_register = !is_forsaken && filch_barrier_works();
  reader = may_register && filch_registration_begin() ? REGISTERED : COUNTED;
  if (reader == REGISTERED) FETCH_OR(&has_registered, 1, ACQUIRE); /* from await_registered */
  filch_cancel_guard_leave(cancel_guard);
}

void filch_rcu_enter(void) {
  if (UNLIKELY(reader == UNDECIDED)) decide();
  if (reader == REGISTERED) {
    urcu_bp_read_lock();
  } else {
    filch_readers_enter();
  }
}

void filch_rcu_leave(void) {
  if (reader == REGISTERED) {
    if (__tsan_release) __tsan_release(&sections);
    urcu_bp_read_unlock();
  } else {
    filch_readers_leave();
  }
}

static void await_registered(void) {
  if (!FETCH_OR(&has_registered, 0, RELEASE)) return; /* to decide */
  if (urcu_bp_has_sys_membarrier && !filch_barrier()) {
    /* Its readers now fence for themselves, as if it had been refused from the start. */
    urcu_bp_has_sys_membarrier = 0;
    filch_barrier_slowly();
  }
  urcu_bp_synchronize_rcu();
  if (__tsan_acquire) __tsan_acquire(&sections);
}

void filch_grace_await(void) {
  struct filch_cancel_guard cancel_guard = filch_cancel_guard_enter();
  await_registered();
  filch_readers_await();
  filch_cancel_guard_leave(cancel_guard);
}

/* The host may have a section of liburcu's open, and asking about that would register the thread.
 */
bool filch_grace_may_await(void) {
  if (reader == REGISTERED) return !urcu_bp_read_ongoing();
  return !LOAD(&has_registered, RELAXED) && !filch_readers_is_inside();
}

void filch_rcu_begin_thread(void) { reader = UNDECIDED; }

void filch_rcu_end_thread(void) {
  if (reader == REGISTERED) filch_registration_end();
  reader = COUNTED; /* its destructors may still call the library */
}

void filch_grace_before_fork(void) {
  if (!is_forsaken) filch_registration_pause();
}

void filch_grace_in_parent(void) {
  if (!is_forsaken) filch_registration_resume();
}

/* liburcu's fork helpers are left to the host, since calling them twice would deadlock. */
void filch_grace_in_child(void) {
  is_forsaken = true;
  reader = COUNTED;
  STORE(&has_registered, 0, RELAXED);
  filch_readers_forget();
}
