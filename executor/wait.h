/* The one way in which the executor's calls wait: spin a little, then sleep at a gate. */
#ifndef FILCH_EXECUTOR_WAIT_H
#define FILCH_EXECUTOR_WAIT_H

#include <filch/executor.h>

#include "runtime/gate.h"

/*
 * Waits until `is_ready`, which is not asked again once it has said yes. Whoever makes it true
 * opens `gate`. Returns FILCH_OK, FILCH_TIMED_OUT or FILCH_INTERRUPTED, and sets no message.
 */
filch_status filch_wait(struct filch_gate *gate, bool (*is_ready)(void *), void *context,
                        int64_t timeout_ns);

/* End the waits of a task, or of all an executor's workers, whose flags have been raised. */
void filch_wait_interrupt_task(const filch_future *task);
void filch_wait_interrupt_workers(const filch_executor *executor);

#endif
