/* Futures over several inputs. These retain the inputs, and return NULL if short of memory. */
#ifndef FILCH_EXECUTOR_FUTURE_COMBINATORS_H
#define FILCH_EXECUTOR_FUTURE_COMBINATORS_H

#include "executor/future/future.h"

/* Settles like all-of. If it succeeds, its value is an array of the two futures. */
filch_future *filch_future_pair(filch_future *left, filch_future *right);

/* Settles as the first to succeed, and cancels the others; or as the last to fail. */
filch_future *filch_future_first_success(filch_future *const *futures, size_t count);

#endif
