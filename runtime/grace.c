#include "runtime/grace.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <urcu/urcu-bp.h>

#include "runtime/os/barrier.h"
#include "runtime/os/shield.h"
#include "runtime/rcu.h"
#include "runtime/readers.h"
#include "runtime/worker.h"

/* More than liburcu's registry grows by at a time, up to 4,096 threads. */
#define ROOM_TO_MAP ((size_t)2 << 20)
/* More than libc takes for liburcu's thread-local variables and its key. */
#define ROOM_TO_ALLOCATE 4096

/* Set by liburcu as it loads. If the kernel refuses the call after that, liburcu aborts. */
extern int urcu_bp_has_sys_membarrier;

static _Thread_local enum {
  UNDECIDED,
  COUNTED,
  REGISTERED
} reader __attribute__((tls_model("initial-exec")));
static _Atomic unsigned has_registered;
static bool is_forsaken; /* a fork may have left liburcu's locks held */
static char sections;    /* for ThreadSanitizer, which cannot see inside liburcu */

static bool has_room_to_register(void) {
  void *volatile block = malloc(ROOM_TO_ALLOCATE); /* volatile, or the compiler assumes success */
  void *pages = mmap(NULL, ROOM_TO_MAP, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  bool has_room = block && pages != MAP_FAILED;
  if (pages != MAP_FAILED) munmap(pages, ROOM_TO_MAP);
  free(block);
  return has_room;
}

static bool try_to_register(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* or one's look takes another's room */
  pthread_mutex_lock(&lock);
  bool has_room = has_room_to_register();
  if (has_room) urcu_bp_register_thread();
  pthread_mutex_unlock(&lock);
  if (has_room) FETCH_OR(&has_registered, 1, ACQUIRE); /* from await_registered */
  return has_room;
}

__attribute__((cold, noinline)) static void decide(void) {
  struct filch_shield shield = filch_shield_raise();
  bool may_register = filch_current_worker() && !is_forsaken && filch_barrier_works();
  reader = may_register && try_to_register() ? REGISTERED : COUNTED;
  filch_shield_lower(shield);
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
  if (!FETCH_OR(&has_registered, 0, RELEASE)) return; /* to try_to_register */
  if (urcu_bp_has_sys_membarrier && !filch_barrier()) {
    /* Its readers now fence for themselves, as if it had been refused from the start. */
    urcu_bp_has_sys_membarrier = 0;
    filch_barrier_slowly();
  }
  urcu_bp_synchronize_rcu();
  if (__tsan_acquire) __tsan_acquire(&sections);
}

void filch_grace_await(void) {
  struct filch_shield shield = filch_shield_raise();
  await_registered();
  filch_readers_await();
  filch_shield_lower(shield);
}

/* The host may have a section of liburcu's open, and asking about that would register the thread.
 */
bool filch_grace_may_await(void) {
  if (reader == REGISTERED) return !urcu_bp_read_ongoing();
  return !LOAD(&has_registered, RELAXED) && !filch_readers_is_inside();
}

/* liburcu's fork helpers are left to the host, since calling them twice would deadlock. */
void filch_grace_restart(void) {
  is_forsaken = true;
  reader = COUNTED;
  STORE(&has_registered, 0, RELAXED);
  filch_readers_forget();
}
