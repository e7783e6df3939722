#include "runtime/os/event.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/os/cancel_guard.h"

int filch_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void filch_event_close(int event) {
  struct filch_cancel_guard cancel_guard = filch_cancel_guard_enter();
  close(event);
  filch_cancel_guard_leave(cancel_guard);
}

void filch_event_raise(int event) {
  struct filch_cancel_guard cancel_guard = filch_cancel_guard_enter();
  eventfd_write(event, 1);
  filch_cancel_guard_leave(cancel_guard);
}

bool filch_event_clear(int event) {
  struct filch_cancel_guard cancel_guard = filch_cancel_guard_enter();
  eventfd_t count;
  bool was_raised = eventfd_read(event, &count) == 0;
  filch_cancel_guard_leave(cancel_guard);
  return was_raised;
}
