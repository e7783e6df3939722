#include "runtime/rcu/registration.h"

#include <pthread.h>
#include <stdlib.h>
#include <urcu/urcu-bp.h>

#include "deque/atomics/atomics.h"
#include "runtime/os/clock.h"
#include "runtime/os/futex.h"
#include "runtime/os/memory.h"

/* More than liburcu's registry grows by at a time, up to 4,096 threads. */
#define ROOM_TO_MAP ((size_t)2 << 20)
/* More than libc takes for liburcu's thread-local variables and its key. */
#define ROOM_TO_ALLOCATE 4096

/*
 * A thread that takes longer is in the host's code, or held up by the host's own call to liburcu's
 * fork helper. In neither case does it have the lock that matters.
 */
#define FORK_PATIENCE (250 * MILLISECONDS)
#define POLL_GAP (50 * MICROSECONDS)

/* It also keeps one thread's look for room from taking another's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_paused __attribute__((tls_model("initial-exec")));

static _Atomic unsigned ending; /* threads that liburcu has yet to let go */
static pthread_key_t end_key;
static _Atomic bool has_key;
static char first_round, second_round;

/* liburcu's destructor runs in the first round, which may be before this one or after. */
static void note_end(void *round) {
  if (round == &first_round && pthread_setspecific(end_key, &second_round) == 0) return;
  if (round == &second_round) FETCH_SUB(&ending, 1, RELEASE); /* to filch_registration_pause */
}

/* glibc would go on calling the destructor of code that has been unloaded. */
__attribute__((destructor(101))) static void delete_key(void) {
  if (EXCHANGE(&has_key, false, RELAXED)) pthread_key_delete(end_key);
}

static bool has_room(void) {
  void *volatile block = malloc(ROOM_TO_ALLOCATE); /* volatile, or the compiler assumes success */
  bool found = block && filch_can_map(ROOM_TO_MAP);
  free(block);
  return found;
}

/* Setting the key may allocate, so that is done once now, where it can still be declined. */
static bool prepare_key(void) {
  if (!LOAD(&has_key, RELAXED)) STORE(&has_key, !pthread_key_create(&end_key, note_end), RELAXED);
  return LOAD(&has_key, RELAXED) && pthread_setspecific(end_key, &end_key) == 0;
}

bool filch_registration_begin(void) {
  pthread_mutex_lock(&lock);
  bool registers = prepare_key() && has_room();
  if (registers) urcu_bp_register_thread();
  pthread_mutex_unlock(&lock);
  return registers;
}

void filch_registration_end(void) {
  pthread_mutex_lock(&lock);
  if (LOAD(&has_key, RELAXED) && pthread_setspecific(end_key, &first_round) == 0) {
    FETCH_ADD(&ending, 1, RELAXED);
  }
  pthread_mutex_unlock(&lock);
}

void filch_registration_pause(void) {
  int64_t deadline = filch_clock_now() + FORK_PATIENCE;
  for (has_paused = false; filch_clock_now() < deadline; filch_os_sleep(POLL_GAP)) {
    if (!has_paused) has_paused = pthread_mutex_trylock(&lock) == 0;
    if (has_paused && LOAD(&ending, ACQUIRE) == 0) return; /* from note_end */
  }
}

void filch_registration_resume(void) {
  if (has_paused) pthread_mutex_unlock(&lock);
}
