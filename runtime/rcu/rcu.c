/*
 * Workers read under liburcu, which costs them no fence. But liburcu aborts when it is short of
 * memory, and survives neither a fork nor being unloaded, so other threads count their sections.
 */
#include "runtime/rcu/rcu.h"

#include <stdlib.h>
#include <urcu/urcu-bp.h>

#include "runtime/os/barrier.h"
#include "runtime/os/cancel_guard.h"
#include "runtime/os/clock.h"
#include "runtime/os/memory.h"
#include "runtime/os/roster.h"
#include "runtime/os/thread.h"
#include "runtime/process/hooks.h"
#include "runtime/sync/eventcount.h"
#include "runtime/sync/parker.h"
#include "runtime/sync/spin.h"

/* How long deferred blocks gather, so that a burst costs one thread and few grace periods. */
#define BATCH_TIME (10 * MILLISECONDS)
#define STRIPES CAPACITY(32, 1)
/* More than liburcu's registry grows by at a time, up to 4,096 threads. */
#define ROOM_TO_MAP ((size_t)2 << 20)
/* More than libc takes for liburcu's thread-local variables and its key. */
#define ROOM_TO_ALLOCATE 4096
/* A thread that takes longer to register or end is in the host's code, or held up by the host's own
 * call to liburcu's fork helper. In neither case does it have liburcu's lock. */
#define FORK_PATIENCE (250 * MILLISECONDS)

static FILCH_THREAD_LOCAL struct {
  enum { COUNTED, UNDECIDED, REGISTERED } kind; /* a worker is UNDECIDED until its first section */
  _Atomic unsigned *stripe;                     /* where it counts its sections */
  unsigned phase, depth;                        /* of its open counted section */
  bool has_lock;                                /* it is forking, and holds `registration_lock` */
} reader;

/* Readers count in the present phase, so that the other one drains however busy they are. */
static struct { alignas(2 * CACHE_LINE) _Atomic unsigned open[2]; } stripes[STRIPES];
static _Atomic unsigned phase; /* await_grace_period flips it */

/* It keeps out a fork, and keeps one thread from using the room that another has just found. */
static pthread_mutex_t registration_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned has_registered; /* set by every thread that registers */
static _Atomic unsigned ending; /* threads that liburcu has yet to unregister; each counts itself */
static pthread_key_t end_key;
static _Atomic bool has_key;
static char first_round, second_round; /* values of `end_key` */
static bool is_forked; /* liburcu's locks may have been left held, so it is not used again */
static char sections;  /* for ThreadSanitizer, which cannot see inside liburcu */

static _Atomic(struct filch_rcu_head *) deferred; /* anyone pushes; the collector takes all */
static _Atomic bool collecting; /* whoever sets it is the collector, and clears it */
static struct filch_parker hurry;
static struct filch_eventcount collected;

const struct filch_reclaimer filch_rcu = {filch_rcu_enter, filch_rcu_leave, filch_rcu_defer_free,
                                          filch_nap};

/* Set by liburcu as it loads. If the kernel refuses the call after that, liburcu aborts. */
extern int urcu_bp_has_sys_membarrier;

/* liburcu unregisters a thread in the first round of destructors, so this waits for the second. */
static void note_end(void *round) {
  if (round == &first_round && pthread_setspecific(end_key, &second_round) == 0) return;
  if (round == &second_round) FETCH_SUB(&ending, 1, RELEASE); /* to before_fork */
}

/* glibc would go on calling the destructor of code that has been unloaded. */
__attribute__((destructor(101))) static void delete_key(void) {
  if (EXCHANGE(&has_key, false, RELAXED)) pthread_key_delete(end_key);
}

/* Setting the key may allocate, so that is tried here, where the thread can still decline. */
static bool has_room_to_register(void) {
  if (!LOAD(&has_key, RELAXED)) STORE(&has_key, !pthread_key_create(&end_key, note_end), RELAXED);
  if (!LOAD(&has_key, RELAXED) || pthread_setspecific(end_key, &end_key) != 0) return false;
  void *volatile block = malloc(ROOM_TO_ALLOCATE); /* volatile, or the compiler assumes success */
  bool found = block && filch_can_map(ROOM_TO_MAP);
  free(block);
  return found;
}

__attribute__((cold, noinline)) static void try_to_register(void) {
  FILCH_CANCEL_GUARD();
  reader.kind = COUNTED;
  if (is_forked || !filch_barrier_works()) return;
  pthread_mutex_lock(&registration_lock);
  bool registers = has_room_to_register();
  if (registers) urcu_bp_register_thread();
  pthread_mutex_unlock(&registration_lock);
  if (!registers) return;
  reader.kind = REGISTERED;
  FETCH_OR(&has_registered, 1, ACQUIRE); /* from await_registered */
}

void filch_rcu_begin_thread(void) { reader.kind = UNDECIDED; }

void filch_rcu_end_thread(void) {
  assert(reader.depth == 0);
  if (reader.kind == REGISTERED) {
    pthread_mutex_lock(&registration_lock);
    bool will_note = LOAD(&has_key, RELAXED) && pthread_setspecific(end_key, &first_round) == 0;
    if (will_note) FETCH_ADD(&ending, 1, RELAXED);
    pthread_mutex_unlock(&registration_lock);
  }
  reader.kind = COUNTED; /* its destructors may still call the library */
}

void filch_rcu_enter(void) {
  static _Atomic unsigned threads_seen;
  if (UNLIKELY(reader.kind == UNDECIDED)) try_to_register();
  if (reader.kind == REGISTERED) {
    urcu_bp_read_lock();
  } else if (reader.depth++ == 0) {
    if (!reader.stripe)
      reader.stripe = stripes[FETCH_ADD(&threads_seen, 1, RELAXED) % STRIPES].open;
    reader.phase = LOAD(&phase, RELAXED);
    FETCH_ADD(&reader.stripe[reader.phase], 1, ACQUIRE); /* from drain */
  }
}

void filch_rcu_leave(void) {
  assert((reader.kind == COUNTED) == (reader.depth > 0));
  if (reader.kind == REGISTERED) {
    if (__tsan_release) __tsan_release(&sections);
    urcu_bp_read_unlock();
  } else if (--reader.depth == 0) {
    FETCH_SUB(&reader.stripe[reader.phase], 1, RELEASE); /* to drain */
  }
}

static void await_registered(void) {
  /* To try_to_register: a thread that this misses sees all that was unlinked before. */
  if (!FETCH_OR(&has_registered, 0, RELEASE)) return;
  if (urcu_bp_has_sys_membarrier && !filch_barrier()) {
    /* Its readers must fence for themselves, as if the call had been refused from the start. */
    urcu_bp_has_sys_membarrier = 0;
    filch_barrier_slowly();
  }
  urcu_bp_synchronize_rcu();
  if (__tsan_acquire) __tsan_acquire(&sections);
}

/* It writes the count, so a section that it does not see acquires all that was unlinked before. */
static void drain(_Atomic unsigned *open) {
  while (FETCH_ADD(open, 0, ACQ_REL) != 0) filch_os_sleep(MILLISECONDS);
}

/* Returns once every read section that is open has ended. Only the collector calls it. */
static void await_grace_period(void) {
  FILCH_CANCEL_GUARD();
  assert(reader.depth == 0);
  await_registered();
  /* A reader may have read the phase long ago, so both are drained. */
  for (int round = 0; round < 2; round++) {
    unsigned past = LOAD(&phase, RELAXED);
    STORE(&phase, !past, RELAXED);
    for (size_t i = 0; i < STRIPES; i++) drain(&stripes[i].open[past]);
  }
}

/* Whether the caller is surely in no section. The host may have one of liburcu's open, and asking
 * about that would register the thread. */
static bool may_await_grace_period(void) {
  if (reader.kind == REGISTERED) return !urcu_bp_read_ongoing();
  return !LOAD(&has_registered, RELAXED) && reader.depth == 0;
}

static struct filch_rcu_head *take_batch(void) {
  return EXCHANGE(&deferred, NULL, ACQUIRE); /* from filch_rcu_defer_free */
}

static void free_blocks(struct filch_rcu_head *block) {
  for (struct filch_rcu_head *next; block; block = next) {
    next = block->next;
    filch_free_to_system(block);
  }
}

static void free_batch(void) {
  struct filch_rcu_head *batch = take_batch();
  await_grace_period();
  free_blocks(batch);
}

/* The collector clears `collecting` and then reads `deferred`, and filch_rcu_defer_free writes
 * `deferred` and then reads `collecting`. All are SEQ_CST, so one of them collects the block. */
static bool begin_collecting(void) {
  return !LOAD(&collecting, SEQ_CST) && !EXCHANGE(&collecting, true, SEQ_CST);
}

static void stop_collecting(void) {
  assert(LOAD(&collecting, RELAXED));
  STORE(&collecting, false, SEQ_CST);
  filch_eventcount_notify(&collected);
}

/* Runs for as long as there is something to free. */
static void *collect(void *unused) {
  filch_thread_begin("filch-reclaim");
  filch_roster_follow(NULL);
  filch_thread_finish(NULL);
  do {
    filch_park(&hurry, filch_clock_now() + BATCH_TIME);
    free_batch();
    stop_collecting();
  } while (LOAD(&deferred, SEQ_CST) && begin_collecting());
  return unused;
}

void filch_rcu_defer_free(struct filch_rcu_head *block) {
  block->next = LOAD(&deferred, RELAXED);
  while (!CAS(&deferred, &block->next, block, SEQ_CST, RELAXED)) {
  }
  if (filch_process_is_finalising() || !begin_collecting()) return;
  pthread_t collector;
  if (filch_thread_start(&collector, FILCH_SERVICE_STACK, NULL, collect, NULL) == 0) return;
  /* The process may be at its limit for good. What this leaves goes with a later batch. */
  if (may_await_grace_period()) free_batch();
  stop_collecting();
}

/* Every other thread has ended by now, so there is no reader to wait for. */
static void release(void) {
  for (uint32_t ticket; ticket = filch_eventcount_ticket(&collected), !begin_collecting();) {
    filch_unpark(&hurry);
    filch_eventcount_wait(&collected, ticket, FILCH_FOREVER);
  }
  free_blocks(take_batch());
  stop_collecting();
}

/* Registering and unregistering take a lock of liburcu's, which a child's exit needs too. */
static void before_fork(void) {
  if (is_forked) return;
  int64_t deadline = filch_clock_now() + FORK_PATIENCE;
  for (reader.has_lock = false; filch_clock_now() < deadline; filch_os_sleep(50 * MICROSECONDS)) {
    if (!reader.has_lock) reader.has_lock = pthread_mutex_trylock(&registration_lock) == 0;
    if (reader.has_lock && LOAD(&ending, ACQUIRE) == 0) return; /* from note_end */
  }
}

static void in_parent(void) {
  if (!is_forked && reader.has_lock) pthread_mutex_unlock(&registration_lock);
}

/* liburcu's fork helpers are left to the host, since calling them twice would deadlock. */
static void in_child(void) {
  STORE(&collecting, false, RELAXED); /* the deferred blocks go with the child's first batch */
  hurry = (struct filch_parker){0};
  is_forked = true;
  reader.kind = COUNTED;
  STORE(&has_registered, 0, RELAXED);
  /* The other threads are gone, and will never leave their sections. */
  for (size_t i = 0; i < (size_t)2 * STRIPES; i++) STORE(&stripes[i / 2].open[i % 2], 0, RELAXED);
}

FILCH_MODULE(RCU, .before_fork = before_fork, .in_parent = in_parent, .in_child = in_child,
             .release = release)
