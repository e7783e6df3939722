#include "runtime/os/event.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/os/cancel_guard.h"

int filch_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void filch_event_close(int event) {
  FILCH_CANCEL_GUARD();
  close(event);
}

void filch_event_raise(int event) {
  FILCH_CANCEL_GUARD();
  eventfd_write(event, 1);
}

bool filch_event_clear(int event) {
  FILCH_CANCEL_GUARD();
  eventfd_t count;
  return eventfd_read(event, &count) == 0;
}
