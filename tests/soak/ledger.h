// One entry for each task of a round, to show that it was refused, run or dropped exactly once.
#ifndef FILCH_TESTS_SOAK_LEDGER_H
#define FILCH_TESTS_SOAK_LEDGER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// From FUTURE on, an accepted task also has its cleanup called.
enum kind { FORK, ITERATION, GROUP_TASK, SPAWN, EXECUTE, FUTURE, STAGE, TIMER, KINDS };

struct entry {
  uint8_t kind;  // plain, so that ThreadSanitizer sees whether a hand-over orders it
  atomic_uchar verdict, runs, drops, cleanups;
};

// Any thread. A task opens its children's entries before it marks its own.
struct entry *ledger_open(enum kind kind, size_t count);
// Random bits that depend only on the seed, the round and the entry's place.
uint64_t ledger_dice(const struct entry *entry);

// The submitter's side, once its call has returned.
void ledger_record(struct entry *entry, bool accepted);

// The task's side. A cleanup counts as a drop if the task has not run.
void ledger_run(struct entry *entry);
void ledger_drop(void *entry);
void ledger_clean_up(void *arg);

// Returns once every accepted task has ended. Only tasks may still be opening entries.
void ledger_await(void);
// Ends the process unless every entry balances. Adds them to the totals and starts a new round.
void ledger_audit(void);

// Tasks that have run in audited rounds. A loop's iterations are checked, but are not tasks.
uint64_t ledger_tasks_run(void);
void ledger_print_totals(void);
// To stderr, for a hang.
void ledger_dump_unfinished(void);

#endif
