/*
 * A worker's registration with liburcu. That aborts if it is short of memory, and takes a lock
 * which its fork helpers leave out, though a child's exit needs it.
 */
#ifndef FILCH_RUNTIME_RCU_REGISTRATION_H
#define FILCH_RUNTIME_RCU_REGISTRATION_H

#include <stdbool.h>

/* Registers the calling thread. False if there may not be room for that. */
bool filch_registration_begin(void);

/* For a registered thread that is about to end, which is when liburcu lets it go. */
void filch_registration_end(void);

/* Around a fork, so that it catches no thread in either step. */
void filch_registration_pause(void);
void filch_registration_resume(void);

#endif
