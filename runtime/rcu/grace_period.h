/*
 * Grace periods. Workers read under liburcu, which costs them no fence. But it aborts when it is
 * short of anything, and does not survive a fork or being unloaded, so all others are counted.
 */
#ifndef FILCH_RUNTIME_RCU_GRACE_PERIOD_H
#define FILCH_RUNTIME_RCU_GRACE_PERIOD_H

#include <stdbool.h>

/* Returns once every read section that is open now has ended. One thread at a time. */
void filch_grace_await(void);

/* False if that might wait for the calling thread itself. */
bool filch_grace_may_await(void);

void filch_grace_before_fork(void);
void filch_grace_in_parent(void);
/* The other threads are gone, and will never leave their sections. */
void filch_grace_in_child(void);

#endif
