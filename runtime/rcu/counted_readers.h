/* Read sections that are simply counted: they need no registration, no memory and no system call.
 */
#ifndef FILCH_RUNTIME_RCU_COUNTED_READERS_H
#define FILCH_RUNTIME_RCU_COUNTED_READERS_H

#include <stdbool.h>

/* They nest. */
void filch_readers_enter(void);
void filch_readers_leave(void);
bool filch_readers_is_inside(void);

/* Returns once every section that is open now has ended. One thread at a time. */
void filch_readers_await(void);

/* In a forked child, whose other threads will never leave their sections. */
void filch_readers_forget(void);

#endif
