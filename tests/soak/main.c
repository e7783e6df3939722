// The mixed stress test. It needs only libc and filch, so that it also runs under an emulator.
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/soak/conditions.h"
#include "tests/soak/dump.h"
#include "tests/soak/ledger.h"
#include "tests/soak/round.h"
#include "tests/support/heap.h"
#include "tests/support/pools.h"
#include "tests/support/race.h"
#include "tests/support/random.h"

static const char usage[] =
    "Usage: ledger [--seconds N] [--patience N] [--fault lose|repeat|leak]\n\n"
    "Plays rounds with 1, 2, 64 and 256 workers: unhindered, on one CPU and beside a CPU hog.\n\n"
    "  --seconds N    go on for that long. Default: one round of each\n"
    "  --patience N   a round that takes so many seconds has hung. Default: 120\n"
    "  --fault KIND   plant that fault, to show that it is noticed\n\n"
    "FILCH_TEST_SEED sets the seed.\n";

static const unsigned sizes[] = {1, 2, 64, 256};

// A lap has one stint for each size under each condition.
enum { STINTS = LENGTH(sizes) * CONDITIONS, LONGEST_STINT_SECONDS = 5, RACE_DELAY_RARITY = 200 };

// What the pools that last may keep for their busiest moment: workers, lanes, group records and
// freed futures. That levels off at about half of this.
#define HEAP_SLACK (2 * MIB)
// What libc keeps once they are gone too.
#define FINAL_SLACK (128 * KIB)

static unsigned seconds, patience = 120;
static const char *fault = "";

_Noreturn static void refuse(const char *problem, const char *text) {
  fprintf(stderr, "ledger: '%s' is not %s\n\n%s", text, problem, usage);
  exit(2);
}

static unsigned seconds_in(const char *text) {
  char *rest = NULL;
  long long value = strtoll(text, &rest, 10);
  if (value < 1 || value > INT32_MAX || *rest) refuse("a positive whole number of seconds", text);
  return (unsigned)value;
}

static bool is_planted(const char *kind) { return strcmp(fault, kind) == 0; }

static void read_options(int argc, char **argv) {
  static const struct option options[] = {{"seconds", required_argument, NULL, 's'},
                                          {"patience", required_argument, NULL, 'p'},
                                          {"fault", required_argument, NULL, 'f'},
                                          {0}};
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    if (option == 's') {
      seconds = seconds_in(optarg);
    } else if (option == 'p') {
      patience = seconds_in(optarg);
    } else if (option == 'f') {
      fault = optarg;
      if (!is_planted("lose") && !is_planted("repeat") && !is_planted("leak")) {
        refuse("a kind of fault", fault);
      }
    } else {
      fputs(usage, stderr);
      exit(2);
    }
  }
  if (optind < argc) refuse("an option", argv[optind]);
}

static void plant_fault(void) {
  static void *volatile leaked;
  if (is_planted("leak")) leaked = malloc(2 * HEAP_SLACK);
  if (!is_planted("lose") && !is_planted("repeat")) return;
  struct entry *entry = ledger_open(SPAWN, 1);
  ledger_record(entry, true);
  for (int runs = is_planted("repeat") ? 2 : 0; runs > 0; runs--) ledger_run(entry);
  (void)leaked;
}

static void play_stint(unsigned workers, enum condition condition, int64_t until) {
  dump_unless_done_in(patience, workers, condition_names[condition]);
  condition_begin(condition);
  filch_pool *pool = pool_of(workers);
  plant_fault();
  do {
    play_round(pool);
    dump_unless_done_in(patience, workers, condition_names[condition]);
  } while (now_ns() < until);
  CHECK_OK(filch_pool_destroy(pool));
  condition_end(condition);
}

// Memory is given back a while after a burst, so this waits for that.
static long heap_once_below(long limit) {
  int64_t deadline = now_ns() + (is_planted("leak") ? 0 : patience * SECOND / 2);
  long heap;
  while ((heap = heap_in_use()) > limit && now_ns() < deadline) sleep_for(10 * MILLISECOND);
  if (heap > limit) {
    fprintf(stderr, "the heap stays at %ld KiB, above %ld KiB\n", heap / KIB, limit / KIB);
    abort();
  }
  return heap;
}

static long resident_kib(void) {
  malloc_trim(0);
  char status[8192] = "";
  FILE *file = fopen("/proc/self/status", "re");
  CHECK(file != NULL && fread(status, 1, sizeof status - 1, file) > 0);
  fclose(file);
  const char *line = strstr(status, "VmRSS:");
  CHECK(line != NULL);
  return strtol(line + strlen("VmRSS:"), NULL, 10);
}

static void play_lap(int64_t duration) {
  int64_t start = now_ns();
  for (unsigned stint = 0; stint < STINTS; stint++) {
    play_stint(sizes[stint % LENGTH(sizes)], stint / LENGTH(sizes),
               start + duration * (stint + 1) / STINTS);
  }
}

int main(int argc, char **argv) {
  read_options(argc, argv);
  setvbuf(stdout, NULL, _IOLBF, 0);
  dump_on_failure();
  race_delay_randomly(RACE_DELAY_RARITY);
  printf("seed %" PRIu64 "\n%8s %16s %10s %14s\n", test_seed(), "seconds", "tasks run", "heap KiB",
         "resident KiB");

  long first_heap = heap_in_use();
  int64_t start = now_ns();
  for (unsigned laps = 1 + seconds / (STINTS * LONGEST_STINT_SECONDS + 1); laps > 0; laps--) {
    play_lap((start + seconds * SECOND - now_ns()) / laps);
    // The figures of a long run are compared, so they wait for the last burst's memory as well.
    if (seconds > 0) sleep_for(200 * MILLISECOND);
    long heap = heap_once_below(first_heap + HEAP_SLACK);
    printf("%8" PRId64 " %16" PRIu64 " %10ld %14ld\n", (now_ns() - start) / SECOND,
           ledger_tasks_run(), heap / KIB, resident_kib());
  }
  destroy_lasting_venues();
  ledger_audit();  // finds a task that ran again after its round
  ledger_print_totals();
  CHECK_OK(filch_finalise());
  long left = heap_once_below(first_heap + FINAL_SLACK) - first_heap;
  printf("%" PRIu64 " tasks ran, none lost or repeated; finalising left %ld KiB\n",
         ledger_tasks_run(), left / KIB);
  return 0;
}
