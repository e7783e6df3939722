#include "runtime/os/event.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/os/cancel_guard.h"

int filch_event_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void filch_event_close(int event) {
  struct filch_shield shield = filch_shield_raise();
  close(event);
  filch_shield_lower(shield);
}

void filch_event_raise(int event) {
  struct filch_shield shield = filch_shield_raise();
  eventfd_write(event, 1);
  filch_shield_lower(shield);
}

bool filch_event_clear(int event) {
  struct filch_shield shield = filch_shield_raise();
  eventfd_t count;
  bool was_raised = eventfd_read(event, &count) == 0;
  filch_shield_lower(shield);
  return was_raised;
}
