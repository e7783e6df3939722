/* The one worker loop. */
#ifndef FILCH_RUNTIME_SCHEDULER_WORKER_LOOP_H
#define FILCH_RUNTIME_SCHEDULER_WORKER_LOOP_H

#include "runtime/pool/pool.h"

extern const struct filch_scheduler filch_scheduler;

#endif
