/* A run of plain inline `then` stages, kept in one future. */
#ifndef FILCH_EXECUTOR_FUTURE_SERIES_H
#define FILCH_EXECUTOR_FUTURE_SERIES_H

#include "executor/future/future.h"

/* filch_future_then, with checked arguments, for an inline stage without hooks or a cleanup. */
filch_status filch_series_extend(filch_future **chain,
                                 int (*fn)(void *arg, void *value, void **result), void *arg,
                                 void (*destroy_result)(void *result));

#endif
