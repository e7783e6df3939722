/* An eventfd. Unlike libc's calls on one, these are no cancellation points. */
#ifndef FILCH_RUNTIME_OS_EVENT_H
#define FILCH_RUNTIME_OS_EVENT_H

#include <stdbool.h>

/* Non-blocking and close-on-exec. Negative on failure, with errno set. */
int filch_event_open(void);
void filch_event_close(int event);

void filch_event_raise(int event);
/* Whether it was raised. */
bool filch_event_clear(int event);

#endif
