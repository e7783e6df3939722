/* From running to terminated. Scheduled tasks keep the pool open after a shutdown. */
#ifndef FILCH_EXECUTOR_LIFECYCLE_H
#define FILCH_EXECUTOR_LIFECYCLE_H

#include "executor/core/executor.h"

void filch_lifecycle_shut_down(filch_executor *executor);

#endif
