/* What concerns the whole process: signals and finalising. docs/embedding.md has the rules. */
#ifndef FILCH_PROCESS_H
#define FILCH_PROCESS_H

#include <filch/base.h>

/** Signals numbered 1 to 64, as in `FILCH_SIGNAL(SIGUSR1) | FILCH_SIGNAL(SIGPROF)`. */
typedef uint64_t filch_signal_set;

/** The set of one signal. */
#define FILCH_SIGNAL(number) (UINT64_C(1) << ((number)-1))

/** The set of every signal. */
#define FILCH_ALL_SIGNALS UINT64_MAX

/**
 * Sets which signals the library's threads leave unblocked, unless a pool's config says otherwise.
 * Faults and `SIGABRT` are added. 0 restores the default, in which a worker takes the mask of the
 * thread that wakes it. Any thread.
 * @return `FILCH_INVALID` once there is a pool or an executor, the common ones included.
 */
FILCH_API filch_status filch_set_open_signals(filch_signal_set signals);

/**
 * Ends every thread of the library and frees all its memory, as is needed before unloading code
 * that holds the static library. The common executor is shut down, with its delayed and periodic
 * tasks cancelled, and the call waits for all other accepted work. No other thread of the host may
 * be calling the library. Afterwards it starts afresh on next use.
 * @return `FILCH_INVALID` while a pool or executor has not been destroyed, and
 * `FILCH_WOULD_DEADLOCK` from a task; nothing changes then.
 */
FILCH_API filch_status filch_finalise(void);

#endif
