#include "tests/soak/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/random.h"

enum verdict { OFFERED, ACCEPTED, REFUSED };
enum { MOST_DUMPED = 10 };

static const char *const kind_names[KINDS] = {"forks",    "iterations", "group tasks", "spawns",
                                              "executes", "futures",    "stages",      "timers"};

static struct entry entries[1 << 22];
static atomic_size_t opened;
static _Atomic uint64_t round_seed;

static struct { uint64_t accepted, run, dropped, refused; } totals[KINDS];

struct entry *ledger_open(enum kind kind, size_t count) {
  size_t first = atomic_fetch_add_explicit(&opened, count, memory_order_relaxed);
  CHECK(first + count <= LENGTH(entries));
  for (struct entry *entry = &entries[first]; entry < &entries[first + count]; entry++) {
    entry->kind = (uint8_t)kind;
    // Forks and loops cannot be refused.
    if (kind <= ITERATION) ledger_record(entry, true);
  }
  return &entries[first];
}

uint64_t ledger_dice(const struct entry *entry) {
  uint64_t state = atomic_load_explicit(&round_seed, memory_order_relaxed);
  state += (uint64_t)(entry - entries);
  return random_next(&state);
}

// Marks release only to the auditor, so they hide no race between other threads.
static void mark(atomic_uchar *count) { atomic_fetch_add_explicit(count, 1, memory_order_release); }

void ledger_record(struct entry *entry, bool accepted) {
  atomic_store_explicit(&entry->verdict, accepted ? ACCEPTED : REFUSED, memory_order_release);
}

void ledger_run(struct entry *entry) {
  CHECK(entry->kind < KINDS && !atomic_load_explicit(&entry->cleanups, memory_order_relaxed));
  mark(&entry->runs);
}

void ledger_drop(void *entry) { mark(&((struct entry *)entry)->drops); }

void ledger_clean_up(void *arg) {
  struct entry *entry = arg;
  if (!atomic_load_explicit(&entry->runs, memory_order_relaxed)) ledger_drop(entry);
  mark(&entry->cleanups);
}

static bool has_ended(const struct entry *entry) {
  if (entry->verdict != ACCEPTED) return entry->verdict == REFUSED;
  return entry->kind >= FUTURE ? entry->cleanups > 0 : entry->runs + entry->drops > 0;
}

void ledger_await(void) {
  for (size_t i = 0; i < opened; i++) {
    while (!has_ended(&entries[i])) sleep_for(100 * MICROSECOND);
  }
}

static void dump(const struct entry *entry) {
  static const char *const verdicts[] = {"being offered", "accepted", "refused"};
  fprintf(stderr, "entry %td of the %s: %s, run %d, dropped %d, cleaned up %d\n", entry - entries,
          kind_names[entry->kind], verdicts[entry->verdict], entry->runs, entry->drops,
          entry->cleanups);
}

void ledger_audit(void) {
  static uint64_t rounds;
  for (const struct entry *entry = entries, *end = entries + opened; entry < end; entry++) {
    unsigned accepted = entry->verdict == ACCEPTED, runs = entry->runs, drops = entry->drops;
    if (runs + drops != accepted || entry->cleanups != (accepted && entry->kind >= FUTURE)) {
      dump(entry);
      check_fail(__FILE__, __LINE__, "the ledger does not balance");
    }
    totals[entry->kind].accepted += accepted;
    totals[entry->kind].refused += !accepted;
    totals[entry->kind].run += runs;
    totals[entry->kind].dropped += drops;
  }
  // Touching them all at first keeps a large round from looking like growth in resident memory.
  memset(entries, 0, rounds == 0 ? sizeof entries : opened * sizeof entries[0]);
  opened = 0;
  round_seed = random_seed(++rounds << 8);
}

uint64_t ledger_tasks_run(void) {
  uint64_t sum = 0;
  for (int kind = 0; kind < KINDS; kind++) sum += kind == ITERATION ? 0 : totals[kind].run;
  return sum;
}

void ledger_print_totals(void) {
  printf("%-12s %14s %14s %12s %12s\n", "", "accepted", "run", "dropped", "refused");
  for (int kind = 0; kind < KINDS; kind++) {
    printf("%-12s %14" PRIu64 " %14" PRIu64 " %12" PRIu64 " %12" PRIu64 "\n", kind_names[kind],
           totals[kind].accepted, totals[kind].run, totals[kind].dropped, totals[kind].refused);
  }
}

void ledger_dump_unfinished(void) {
  size_t unfinished = 0;
  for (size_t i = 0; i < opened && i < LENGTH(entries); i++) {
    if (!has_ended(&entries[i]) && unfinished++ < MOST_DUMPED) dump(&entries[i]);
  }
  fprintf(stderr, "%zu of this round's %zu entries are unfinished\n", unfinished, (size_t)opened);
}
