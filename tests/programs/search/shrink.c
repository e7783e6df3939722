#include "tests/programs/search/shrink.h"

#include <string.h>

#include "tests/programs/search/generate.h"
#include "tests/support/check.h"

// Each candidate that hangs costs this much. The last is tried again with the full patience.
#define BRIEF_PATIENCE (150 * MILLISECOND)
#define BRIEF_PATIENCE_FOR_TRIM (1500 * MILLISECOND)

// A fault may need a race, so a candidate gets more runs once single runs stop helping.
enum { MOST_RUNS = 16 };

struct shrinker {
  struct program *program;
  struct verdict *verdict;
  int64_t deadline;
  unsigned runs;
  bool has_shrunk;
};

// Nodes point into their program, so a copy is only good for putting back.
static struct program best, original;

static bool fails_alike(struct shrinker *shrinker, int64_t patience) {
  for (unsigned run = 0; run < shrinker->runs; run++) {
    struct verdict verdict;
    enum fault fault = try_program(shrinker->program, (struct trial){patience, true}, &verdict);
    if (fault == shrinker->verdict->fault) *shrinker->verdict = verdict;
    if (fault) return fault == shrinker->verdict->fault;
  }
  return false;
}

// Keeps the edit that has just been made, or undoes it.
static bool keeps_edit(struct shrinker *shrinker) {
  bool awaits_trim = shrinker->verdict->bytes_kept && !shrinker->verdict->is_finalised;
  int64_t patience = awaits_trim ? BRIEF_PATIENCE_FOR_TRIM : BRIEF_PATIENCE;
  bool keeps = now_ns() < shrinker->deadline && program_prepare(shrinker->program) &&
               fails_alike(shrinker, patience);
  if (keeps) {
    best = *shrinker->program;
  } else {
    *shrinker->program = best;
  }
  shrinker->has_shrunk |= keeps;
  return keeps;
}

// Tries the nearest descendants of the slot's sort in its place.
static bool hoists(struct shrinker *shrinker, struct node **slot, const struct node *from) {
  for (unsigned i = 0; i < from->part_count; i++) {
    struct node *part = from->parts[i];
    if (sort_of(part->feature) != sort_of((*slot)->feature)) {
      if (hoists(shrinker, slot, part)) return true;
      continue;
    }
    *slot = part;
    if (keeps_edit(shrinker)) return true;
  }
  return false;
}

static bool empties(struct shrinker *shrinker, struct node **slot) {
  struct node *leaf = new_leaf(shrinker->program, sort_of((*slot)->feature));
  if (!leaf) return false;
  if (leaf->feature == (*slot)->feature) {
    shrinker->program->allocated--;
    return false;
  }
  *slot = leaf;
  return keeps_edit(shrinker);
}

static void drop_parts(struct shrinker *shrinker, struct node *node) {
  const char *sorts = node->feature->parts;
  for (unsigned i = node->part_count; i-- > 0;) {
    if (node->part_count + node->feature->optional == strlen(sorts)) return;
    if (sorts[i] != sorts[node->part_count - 1]) continue;
    node->part_count--;
    for (unsigned j = i; j < node->part_count; j++) node->parts[j] = node->parts[j + 1];
    keeps_edit(shrinker);
  }
}

static void simplify(struct shrinker *shrinker, struct node *node) {
  if (node->venue) {
    node->venue = NULL;
    keeps_edit(shrinker);
  }
  for (unsigned i = 0; i < MAX_CHOICES; i++) {
    if (!node->choices[i]) continue;
    node->choices[i] = 0;
    keeps_edit(shrinker);
  }
}

static void shrink_at(struct shrinker *shrinker, struct node **slot) {
  if (empties(shrinker, slot)) return;
  while (hoists(shrinker, slot, *slot)) {
  }
  struct node *node = *slot;
  drop_parts(shrinker, node);
  for (unsigned i = 0; i < node->part_count; i++) shrink_at(shrinker, &node->parts[i]);
  simplify(shrinker, node);
}

void shrink(struct program *program, struct verdict *verdict, int64_t patience, int64_t duration) {
  struct shrinker shrinker = {program, verdict, now_ns() + duration, 1, false};
  const struct verdict first = *verdict;
  best = original = *program;
  while (shrinker.runs <= MOST_RUNS && now_ns() < shrinker.deadline) {
    shrinker.has_shrunk = false;
    shrink_at(&shrinker, &program->root);
    if (!shrinker.has_shrunk) shrinker.runs *= 4;
  }
  // On a busy machine, a program that was only slow may have passed for one that hangs.
  shrinker.runs = 4 * MOST_RUNS;
  bool is_by_watchdog = verdict->fault == FAULT_HANG || verdict->bytes_kept;
  if (is_by_watchdog && !fails_alike(&shrinker, patience)) {
    *program = original;
    *verdict = first;
  }
}
