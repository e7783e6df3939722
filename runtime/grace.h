/*
 * Grace periods. Workers read under liburcu, which costs them no fence. But it aborts when it is
 * short of anything, and does not survive a fork or being unloaded, so all others are counted.
 */
#ifndef FILCH_RUNTIME_GRACE_H
#define FILCH_RUNTIME_GRACE_H

#include <stdbool.h>

/* Returns once every read section that is open now has ended. One thread at a time. */
void filch_grace_await(void);

/* False if that might wait for the calling thread itself. */
bool filch_grace_may_await(void);

/* In a forked child, whose other threads will never leave their sections. */
void filch_grace_restart(void);

#endif
