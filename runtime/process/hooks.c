#include "runtime/process/hooks.h"

#include <pthread.h>

#include "deque/atomics/atomics.h"

uint32_t filch_process_generation;

struct filch_module filch_modules[FILCH_MODULE_COUNT];
static _Atomic bool is_finalising;

/*
 * One thread of the host, at first the one that loaded the library, has a value under this key.
 * While it lives, the process cannot be waiting for the library's threads to end.
 */
static pthread_key_t attendant;
static _Atomic bool has_key, is_unattended;

#define CALL_HOOK(rank, hook) (filch_modules[rank].hook ? filch_modules[rank].hook() : (void)0)
#define CALL_HOOKS(hook) \
  for (size_t rank = 0; rank < FILCH_MODULE_COUNT; rank++) CALL_HOOK(rank, hook)

static void before_fork(void) {
  for (size_t rank = FILCH_MODULE_COUNT; rank-- > 0;) CALL_HOOK(rank, before_fork);
}

static void in_parent(void) { CALL_HOOKS(in_parent); }

static void attend(void) {
  if (!LOAD(&has_key, RELAXED) || pthread_setspecific(attendant, &attendant) != 0) return;
  STORE(&is_unattended, false, SEQ_CST); /* before this thread's own store in on_thread_exit */
}

static void in_child(void) {
  filch_process_generation++;
  STORE(&is_finalising, false, RELAXED);
  attend();
  CALL_HOOKS(in_child);
}

static void on_thread_exit(void *unused) {
  (void)unused;
  STORE(&is_unattended, true, SEQ_CST); /* against sleepers, who set their bit, then read it */
  CALL_HOOKS(unattended);
}

bool filch_process_is_unattended(void) { return LOAD(&is_unattended, SEQ_CST); }

void filch_process_attend(void) {
  if (filch_process_is_unattended()) attend();
}

bool filch_process_finalise(void) {
  if (EXCHANGE(&is_finalising, true, ACQUIRE)) return false; /* from the previous call */
  CALL_HOOKS(stop);
  CALL_HOOKS(release);
  STORE(&is_finalising, false, RELEASE); /* to the next call */
  return true;
}

bool filch_process_is_finalising(void) { return LOAD(&is_finalising, RELAXED); }

/* Early, so that the host's own fork handlers run outside these and may use the library. */
__attribute__((constructor(101))) static void on_load(void) {
  pthread_atfork(before_fork, in_parent, in_child);
  STORE(&has_key, pthread_key_create(&attendant, on_thread_exit) == 0, RELAXED);
  attend();
}

/* glibc drops the fork handlers of unloaded code by itself, but not a key's destructor. */
__attribute__((destructor(101))) static void on_unload(void) {
  if (EXCHANGE(&has_key, false, RELAXED)) pthread_key_delete(attendant);
}
