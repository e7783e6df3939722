#include "tests/programs/engine/verdict.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const fault_names[FAULTS] = {
    [NO_FAULT] = "none",           [FAULT_HANG] = "hang",         [FAULT_CRASH] = "crash",
    [FAULT_RESULT] = "result",     [FAULT_STATUS] = "status",     [FAULT_ONCE] = "once",
    [FAULT_FLAG] = "flag",         [FAULT_GROUP] = "group",       [FAULT_MODE] = "mode",
    [FAULT_STRANGER] = "stranger", [FAULT_CALLBACK] = "callback", [FAULT_DEADLINE] = "deadline",
    [FAULT_MEMORY] = "memory",
};

struct verdict *shared_verdict;
bool is_ignored[FAULTS];

void report(enum fault fault, const struct node *node, const char *format, ...) {
  if (is_ignored[fault]) return;
  enum fault none = NO_FAULT;
  if (!atomic_compare_exchange_strong(&shared_verdict->fault, &none, fault)) {
    for (;;) pause();  // the first thread to find a fault ends the process
  }
  shared_verdict->culprit = node ? node->id : 0;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(shared_verdict->message, sizeof shared_verdict->message, format, arguments);
  va_end(arguments);
  _exit(EXIT_FAILURE);
}

void expect_status(const struct node *node, filch_status status, bool is_accounted_for,
                   const char *call) {
  EXPECT(!status || is_accounted_for, FAULT_STATUS, node, "%.*s gave \"%s\" without cause",
         (int)strcspn(call, "("), call, filch_status_text(status));
}

// Relaxed, here and in the ledger, so that no race is hidden from ThreadSanitizer.
void note_progress(void) {
  atomic_fetch_add_explicit(&shared_verdict->progress, 1, memory_order_relaxed);
}

void note_phase(const struct node *node, enum phase phase) {
  atomic_store_explicit(&shared_verdict->phases[node->id], phase, memory_order_relaxed);
  note_progress();
}
