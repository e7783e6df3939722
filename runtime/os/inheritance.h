/* A new thread inherits its starter's priorities and more. This gives it the process's instead. */
#ifndef FILCH_RUNTIME_OS_INHERITANCE_H
#define FILCH_RUNTIME_OS_INHERITANCE_H

#include <stdbool.h>

/* Before starting a thread. On the main thread, it records what no other can read of that one. */
void filch_inheritance_prepare(void);

/*
 * Gives the calling thread the main thread's priorities, timer slack and memory policy, and the
 * default floating-point environment. False if it lacks the privilege to rise that far.
 */
bool filch_inheritance_shed(void);

#endif
