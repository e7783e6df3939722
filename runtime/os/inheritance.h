/* What the kernel copies from a thread to those it starts, and putting the process's in its place.
 */
#ifndef FILCH_RUNTIME_OS_INHERITANCE_H
#define FILCH_RUNTIME_OS_INHERITANCE_H

#include <stdbool.h>

/* Before starting a thread. The main thread notes those of its properties that no other can read.
 */
void filch_inheritance_prepare(void);

/*
 * Gives the calling thread the main thread's priorities, timer slack and memory policy, and the
 * default floating-point environment. False if it lacks the privilege to rise that far.
 */
bool filch_inheritance_shed(void);

#endif
