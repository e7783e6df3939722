/* Waiting on a word in the kernel. */
#ifndef FILCH_RUNTIME_OS_FUTEX_H
#define FILCH_RUNTIME_OS_FUTEX_H

#include "deque/atomics/atomics.h"

/* Sleeps if `*word` is `expected`. It may return for no reason. False once `deadline` has come. */
bool filch_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t deadline);

/* Wakes all who wait on `word`. It uses only the address, so the word may have been freed. */
void filch_futex_wake(_Atomic uint32_t *word);

/* Sleeps for all of `duration`. Unlike nanosleep, it is no cancellation point. */
void filch_os_sleep(int64_t duration);

/* Whether the caller's last sleep since it last asked was ended by a thread on its own CPU. */
bool filch_futex_was_woken_locally(void);

#endif
