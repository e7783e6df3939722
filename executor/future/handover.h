/* Passing callbacks on to the callback pool, from a thread that is waiting and may be holding
 * locks. */
#ifndef FILCH_EXECUTOR_FUTURE_HANDOVER_H
#define FILCH_EXECUTOR_FUTURE_HANDOVER_H

#include <stdbool.h>

/* Has `fn(a, b)` run there. False, with nothing done, if there is no memory or thread for that. */
bool filch_hand_over(void (*fn)(void *a, void *b), void *a, void *b);

#endif
