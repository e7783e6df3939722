#include "runtime/context/user_call.h"

#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

#include "runtime/context/context.h"

void filch_task_was_left_without_returning(void) { abort(); }

/*
 * Only unwind tables refer to it, and gold's --gc-sections keeps it only for "personality" in its
 * name. It has no use for the arguments that follow these.
 */
__attribute__((used, visibility("hidden"))) _Unwind_Reason_Code filch_personality(int version,
                                                                                  int actions);

_Unwind_Reason_Code filch_personality(int version, int actions) {
  (void)version;
  /* The search for a handler fails before anything is unwound, and C++ calls std::terminate. */
  if (actions & _UA_SEARCH_PHASE) return _URC_FATAL_PHASE1_ERROR;
  /* The thread is ending. That harms nobody outside every context, as in the child of a fork(). */
  if (filch_current_context) filch_task_was_left_without_returning();
  return _URC_CONTINUE_UNWIND;
}

/* pthread_exit skips the routine above if it meets a frame with no table, but not a destructor. */
static pthread_key_t key;
static _Atomic bool has_key;
static FILCH_THREAD_LOCAL bool is_watched;

static void on_thread_end(void *unused) {
  (void)unused;
  if (filch_current_context) filch_task_was_left_without_returning();
}

void filch_watch_thread_end(void) {
  if (LIKELY(is_watched)) return;
  is_watched = true;
  if (LOAD(&has_key, RELAXED)) pthread_setspecific(key, &key);
}

__attribute__((constructor(101))) static void create_key(void) {
  STORE(&has_key, pthread_key_create(&key, on_thread_end) == 0, RELAXED);
}

__attribute__((destructor(101))) static void delete_key(void) {
  if (EXCHANGE(&has_key, false, RELAXED)) pthread_key_delete(key);
}
