#include "tests/host/limits/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Frees what libc keeps for itself, such as the storage of threads that have ended.
void __libc_freeres(void);

enum { SOME_REFUSED = 10, NONE_REFUSED };

static atomic_long debts;

bool succeeded(filch_status status, const char *file, int line) {
  if (status == FILCH_OK) return true;
  bool is_excused =
      scarcity_refusals() > 0 && (status == FILCH_NO_MEMORY || status == FILCH_NO_THREAD);
  if (!is_excused || !strstr(filch_last_error(), filch_status_text(status))) {
    fprintf(stderr, "%s, because: %s\n", filch_status_text(status), filch_last_error());
    check_fail(file, line, "the status and its message match what was refused");
  }
  return false;
}

bool note_debt(bool is_owed) {
  debts += is_owed;
  return is_owed;
}

void repay(void *unused) {
  (void)unused;
  debts--;
}

static _Noreturn void run_once(void (*exercise)(void)) {
  exercise();
  scarcity_end();
  bool was_refused = scarcity_refusals() > 0;
  scarcity_begin(0, 0, false);
  if (was_refused) exercise();
  CHECK_OK(filch_finalise());
  CHECK(debts == 0);
  AWAIT(thread_count("") == 1);
  __libc_freeres();
  CHECK(blocks_in_use() == 0);
  _exit(was_refused ? SOME_REFUSED : NONE_REFUSED);
}

// Returns how many runs met a refusal.
static long sweep_over(void (*exercise)(void), enum resource resources, bool lasts) {
  for (long granted = 0;; granted++) {
    pid_t child = fork();
    if (child == 0) {
      scarcity_begin(resources, granted, lasts);
      run_once(exercise);
    }
    int status = status_of(child);
    if (status == NONE_REFUSED) return granted;
    if (status == SOME_REFUSED) continue;
    fprintf(stderr, "status %d with resources %d refused %s after %ld requests\n", status,
            resources, lasts ? "for good" : "once", granted);
    exit(1);
  }
}

void sweep(void (*exercise)(void)) {
  CHECK(setenv("FILCH_PARALLELISM", "2", true) == 0);
  CHECK(sweep_over(exercise, EVERYTHING, false) > 0);
  CHECK(sweep_over(exercise, EVERYTHING, true) > 0);
  sweep_over(exercise, THREADS, true);
  sweep_over(exercise, MAPPINGS, true);
}
