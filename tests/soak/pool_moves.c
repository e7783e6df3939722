// Forks, loops, groups and spawns.
#include <stdlib.h>

#include "tests/soak/moves.h"
#include "tests/support/pools.h"
#include "tests/support/random.h"

// One task in so many does each. A nested move makes few tasks, so the nesting dies out.
enum { NAP_RARITY = 8192, NESTING_RARITY = 1024, NESTED_BITS = 7 };

unsigned random_size(uint64_t *random, unsigned bits) {
  return 1 + random_below(random, 1U << random_below(random, bits + 1));
}

FILCH_TASK(size_t, tree, (struct entry *, root), (size_t, size)) {
  if (size == 0) return 0;
  size_t left_size = size > 2 ? size / 4 + ledger_dice(root) % (size / 2) : size - 1;
  FILCH_FORK(left, tree, root + 1, left_size);
  perform(root);
  size_t right = FILCH_CALL(tree, root + 1 + left_size, size - 1 - left_size);
  return FILCH_JOIN(left) + right + 1;
}

static void run_tree(filch_pool *pool, size_t size) {
  struct entry *root = ledger_open(FORK, size);
  CHECK(FILCH_RUN(pool, tree, root, size) == size);
}

void fork_a_tree(const struct venue *venue, uint64_t *random) {
  run_tree(venue->pool, random_size(random, 17));
}

// It makes all its forks before any blocks, so most of them have to be rescued.
FILCH_TASK(void, crowd, (struct entry *, first), (size_t, size)) {
  if (size == 0) {
    sleep_for(100 * MICROSECOND);
    return;
  }
  FILCH_FORK(own, crowd, first, 0);
  FILCH_CALL(crowd, first + 1, size - 1);
  FILCH_JOIN(own);
  perform(first);
}

void fork_a_crowd(const struct venue *venue, uint64_t *random) {
  size_t size = 1 + random_below(random, venue->workers + 1);
  FILCH_RUN(venue->pool, crowd, ledger_open(FORK, size), size);
}

static void perform_range(size_t begin, size_t end, void *entries) {
  while (begin < end) perform((struct entry *)entries + begin++);
}

static void run_loop(filch_pool *pool, size_t size) {
  struct entry *entries = ledger_open(ITERATION, size);
  filch_for(pool, 0, size, perform_range, entries);
  for (size_t i = 0; i < size; i++) CHECK(entries[i].runs == 1);
}

void run_a_loop(const struct venue *venue, uint64_t *random) {
  run_loop(venue->pool, random_size(random, 13));
}

struct member {
  filch_group *group;
  struct entry *entry;
  struct member *children[2];  // which it spawns from inside the group
};

static int run_member(void *arg);

static void spawn_member(struct member *member) {
  struct entry *entry = member->entry = ledger_open(GROUP_TASK, 1);
  filch_status status = filch_group_spawn(member->group, run_member, member);
  CHECK(status == FILCH_OK || status == FILCH_CANCELLED);
  ledger_record(entry, status == FILCH_OK);
}

static int run_member(void *arg) {
  struct member *member = arg;
  for (int i = 0; i < 2 && member->children[i]; i++) spawn_member(member->children[i]);
  perform(member->entry);
  return ledger_dice(member->entry) >> 52 == 0;
}

static void drop_member(void *member) { ledger_drop(((struct member *)member)->entry); }

static void run_group(filch_pool *pool, size_t size, uint64_t *random) {
  filch_group_config config = FILCH_GROUP_CONFIG_INIT;
  config.on_drop = drop_member;
  filch_group *group = NULL;
  CHECK_OK(filch_group_create(pool, &config, &group));
  struct member *members = calloc(size, sizeof *members);
  CHECK(members != NULL);
  size_t roots = 1 + random_below(random, (unsigned)size);
  for (size_t i = 0; i < size; i++) {
    members[i].group = group;
    if (i >= roots) members[(i - roots) / 2].children[(i - roots) % 2] = &members[i];
  }
  for (size_t i = 0; i < roots; i++) spawn_member(&members[i]);
  if (random_below(random, 8) == 0) filch_group_cancel(group);
  if (filch_group_wait(group, NULL) == FILCH_OK) {
    for (size_t i = 0; i < size; i++) CHECK(members[i].entry && members[i].entry->runs == 1);
  }
  free(members);
  CHECK_OK(filch_group_destroy(group));
}

void run_a_group(const struct venue *venue, uint64_t *random) {
  run_group(venue->pool, random_size(random, 12), random);
}

static void spawn(filch_pool *pool, size_t size) {
  for (struct entry *entry = ledger_open(SPAWN, size); size > 0; size--, entry++) {
    CHECK_OK(filch_spawn(pool, perform, entry));
    ledger_record(entry, true);
  }
}

void spawn_a_burst(const struct venue *venue, uint64_t *random) {
  spawn(venue->pool, random_size(random, 12));
}

void use_a_brief_pool(const struct venue *venue, uint64_t *random) {
  (void)venue;
  filch_pool *pool = pool_of(1 + random_below(random, 3));
  run_tree(pool, random_size(random, 10));
  spawn(pool, random_size(random, 10));
  CHECK_OK(filch_pool_destroy(pool));
}

static void nest(uint64_t random) {
  size_t size = random_size(&random, NESTED_BITS);
  switch (random_below(&random, 4)) {
    case 0:
      run_tree(NULL, size);
      break;
    case 1:
      run_loop(NULL, size);
      break;
    case 2:
      run_group(NULL, size, &random);
      break;
    default:
      spawn(NULL, size);
  }
}

void perform(void *entry) {
  uint64_t dice = ledger_dice(entry);
  if (dice % NAP_RARITY == 1) sleep_for(20 * MICROSECOND);
  if (dice % NESTING_RARITY == 0) nest(dice);
  ledger_run(entry);
}
