/* Threads that run what the clock thread must not: callbacks, cleanups and destructors. */
#ifndef FILCH_RUNTIME_SCHEDULER_CALLBACK_POOL_H
#define FILCH_RUNTIME_SCHEDULER_CALLBACK_POOL_H

#include <filch/base.h>

#include "runtime/time/timers.h"

/* Call before arming a timer. Starts the clock thread too. Sets the caller's message on failure. */
filch_status filch_callback_pool_prepare(void);

/* Has one of its threads run `fn(arg)`. False if there is no memory or thread for that. */
bool filch_callback_pool_run(void (*fn)(void *), void *arg);

/* For an expiry: has `fn(arg)` run elsewhere. If that fails, the timer will expire again soon. */
void filch_callback_pool_run_or_retry(struct filch_timer *timer, void (*fn)(void *), void *arg);

#endif
