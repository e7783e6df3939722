/*
 * Ends the program if user code leaves a guarded call by longjmp, or by ending its thread. Other
 * threads would otherwise go on using the stack that was given up.
 */
#ifndef FILCH_RUNTIME_OS_JUMP_GUARD_H
#define FILCH_RUNTIME_OS_JUMP_GUARD_H

#include <pthread.h>

/* Lives on the stack, where longjmp compares its address with the target's. */
typedef struct _pthread_cleanup_buffer filch_jump_guard;

/*
 * glibc exports these but does not declare them. Unlike those of pthread_cleanup_push, their
 * handlers also run when longjmp passes over them.
 */
void filch_glibc_cleanup_push(filch_jump_guard *guard, void (*handler)(void *),
                              void *arg) __asm__("_pthread_cleanup_push");
void filch_glibc_cleanup_pop(filch_jump_guard *guard, int execute) __asm__("_pthread_cleanup_pop");

/* Named for whoever reads the backtrace. */
void filch_task_was_left_without_returning(void *unused);

static inline void filch_jump_guard_enter(filch_jump_guard *guard) {
  filch_glibc_cleanup_push(guard, filch_task_was_left_without_returning, NULL);
}

static inline void filch_jump_guard_leave(filch_jump_guard *guard) {
  filch_glibc_cleanup_pop(guard, 0);
}

#endif
