// Loops, reductions, scans and sorts. A node's parts run at items spread over the range.
#include <stdlib.h>

#include "tests/programs/engine/interpret.h"
#include "tests/programs/features/features.h"
#include "tests/programs/features/venues.h"
#include "tests/support/check.h"

enum { SIZE, PACE, GRAIN, GROUPING };
#define LOOP_CHOICES "|60 items|1500 items", "|hurried", "|grain of 7"

enum { COLUMNS = 4, SORTED_PER_ITEM = 4 };

struct loop {
  struct node *node;
  filch_pool *pool;
  size_t length;
  filch_loop_options options;
  unsigned char *visits;
  atomic_bool has_run[MAX_PARTS];  // for a sort, which sees each item many times
};

static struct loop begin_loop(struct node *node) {
  static const size_t lengths[] = {MAX_PARTS, 60, 1500};
  struct loop loop = {.node = node,
                      .pool = borrow_pool(node),
                      .length = lengths[node->choices[SIZE]],
                      .options = FILCH_LOOP_OPTIONS_INIT};
  loop.options.min_grain = node->choices[GRAIN] ? 7 : 0;
  loop.options.any_grouping = node->choices[GROUPING];
  loop.visits = calloc(loop.length, 1);
  CHECK(loop.visits != NULL);
  return loop;
}

static void end_loop(struct loop *loop, unsigned visits_each) {
  return_pool(loop->node, loop->pool);
  for (size_t i = 0; i < loop->length; i++) {
    EXPECT(loop->visits[i] == visits_each, FAULT_ONCE, loop->node, "item %zu was visited %d times",
           i, loop->visits[i]);
  }
  free(loop->visits);
}

static void begin_piece(struct loop *loop) {
  check_context(loop->node, &loop->node->context);
  if (!loop->node->choices[PACE]) linger(loop->node);
}

// The first part is at the first item, and the last at the last.
static size_t item_of_part(const struct node *node, unsigned part, size_t length) {
  return node->part_count == 1 ? length - 1 : part * (length - 1) / (node->part_count - 1);
}

static void visit(size_t begin, size_t end, void *context) {
  struct loop *loop = context;
  begin_piece(loop);
  for (size_t i = begin; i < end; i++) loop->visits[i]++;
  for (unsigned part = 0; part < loop->node->part_count; part++) {
    size_t item = item_of_part(loop->node, part, loop->length);
    if (begin <= item && item < end) run_part(loop->node, part);
  }
}

static void run_loop(struct node *node) {
  struct loop loop = begin_loop(node);
  if (node->choices[GRAIN]) {
    MUST(node, filch_for_with(loop.pool, 0, loop.length, visit, &loop, &loop.options));
  } else {
    filch_for(loop.pool, 0, loop.length, visit, &loop);
  }
  end_loop(&loop, 1);
}

const struct feature loop_feature = {
    .name = "for",
    .weight = COMMON,
    .parts = "ssss",
    .optional = 3,
    .uses = POOL,
    .choices = {LOOP_CHOICES},
    .plan = plan_pieces,
    .run = run_loop,
};

static void visit_tile(const filch_area *tile, void *loop) {
  for (size_t row = tile->row_begin; row < tile->row_end; row++) {
    visit(row * COLUMNS + tile->column_begin, row * COLUMNS + tile->column_end, loop);
  }
}

static void run_tiles(struct node *node) {
  struct loop loop = begin_loop(node);
  filch_area area = {0, loop.length / COLUMNS, 0, COLUMNS};
  MUST(node, filch_for_tiles(loop.pool, area, 0, COLUMNS - 1, visit_tile, &loop, &loop.options));
  end_loop(&loop, 1);
}

const struct feature tiles_feature = {
    .name = "tiles",
    .weight = UNUSUAL,
    .parts = "sss",
    .optional = 2,
    .uses = POOL,
    .choices = {LOOP_CHOICES},
    .plan = plan_pieces,
    .run = run_tiles,
};

// A polynomial hash, which is associative and notices any change of order.
struct hash {
  uint64_t sum, scale;
};

static const struct hash empty_hash = {0, 1};

static void append(struct hash *left, struct hash right) {
  *left = (struct hash){left->sum * right.scale + right.sum, left->scale * right.scale};
}

static struct hash hash_of(size_t begin, size_t end) {
  struct hash hash = empty_hash;
  for (size_t i = begin; i < end; i++) append(&hash, (struct hash){i + 1, 1000003});
  return hash;
}

static void expect_prefix(const struct loop *loop, const struct hash *hash, size_t end) {
  EXPECT(hash->sum == hash_of(0, end).sum, FAULT_RESULT, loop->node,
         "the value of the first %zu items is not the serial one", end);
}

static void fold(size_t begin, size_t end, void *hash, void *loop) {
  begin_piece(loop);
  append(hash, hash_of(begin, end));
}

static void fold_and_visit(size_t begin, size_t end, void *hash, void *loop) {
  visit(begin, end, loop);
  append(hash, hash_of(begin, end));
}

static void combine(void *left, const void *right, void *context) {
  struct loop *loop = context;
  check_context(loop->node, &loop->node->context);
  append(left, *(const struct hash *)right);
}

static void run_reduce(struct node *node) {
  struct loop loop = begin_loop(node);
  struct hash hash = empty_hash;
  filch_reducer reducer = {sizeof hash, &empty_hash, fold_and_visit, combine};
  MUST(node, filch_reduce(loop.pool, 0, loop.length, &reducer, &loop, &hash, &loop.options));
  expect_prefix(&loop, &hash, loop.length);
  end_loop(&loop, 1);
}

const struct feature reduce_feature = {
    .name = "reduce",
    .weight = UNUSUAL,
    .parts = "sss",
    .optional = 2,
    .uses = POOL,
    .choices = {LOOP_CHOICES},
    .plan = plan_pieces,
    .run = run_reduce,
};

static void emit(size_t begin, size_t end, void *hash, void *loop) {
  expect_prefix(loop, hash, begin);
  fold_and_visit(begin, end, hash, loop);
}

static void run_scan(struct node *node) {
  struct loop loop = begin_loop(node);
  struct hash hash = empty_hash;
  filch_reducer reducer = {sizeof hash, &empty_hash, fold, combine};
  MUST(node, filch_scan(loop.pool, 0, loop.length, &reducer, emit, &loop, &hash, &loop.options));
  expect_prefix(&loop, &hash, loop.length);
  end_loop(&loop, 1);
}

const struct feature scan_feature = {
    .name = "scan",
    .weight = UNUSUAL,
    .parts = "sss",
    .optional = 2,
    .uses = POOL,
    .choices = {LOOP_CHOICES, "|any grouping"},
    .plan = plan_pieces,
    .run = run_scan,
};

struct item {
  unsigned key, origin;
};

static unsigned key_at(size_t origin) { return (unsigned)(mix(origin, 0) >> 58); }

static int compare(const void *a, const void *b, void *context) {
  const struct item *left = a, *right = b;
  struct loop *loop = context;
  // A check in every comparison would take most of a program's time.
  if (left->origin % 32 == 0) check_context(loop->node, &loop->node->context);
  for (unsigned part = 0; part < loop->node->part_count; part++) {
    size_t item = item_of_part(loop->node, part, loop->length * SORTED_PER_ITEM);
    if (left->origin != item && right->origin != item) continue;
    if (atomic_exchange_explicit(&loop->has_run[part], true, memory_order_relaxed)) continue;
    begin_piece(loop);
    run_part(loop->node, part);
  }
  return (int)left->key - (int)right->key;
}

static void run_sort(struct node *node) {
  struct loop loop = begin_loop(node);
  size_t count = loop.length * SORTED_PER_ITEM;
  struct item *items = calloc(count, sizeof *items);
  CHECK(items != NULL);
  for (unsigned i = 0; i < count; i++) items[i] = (struct item){key_at(i), i};
  filch_sort(loop.pool, items, count, sizeof *items, compare, &loop);
  for (size_t i = 0; i < count; i++) {
    struct item item = items[i], last = items[i ? i - 1 : 0];
    bool follows = !i || last.key < item.key || (last.key == item.key && last.origin < item.origin);
    EXPECT(follows && item.origin < count && item.key == key_at(item.origin), FAULT_RESULT, node,
           "element %zu is out of place", i);
    loop.visits[item.origin % loop.length]++;
  }
  free(items);
  end_loop(&loop, SORTED_PER_ITEM);
}

const struct feature sort_feature = {
    .name = "sort",
    .weight = UNUSUAL,
    .parts = "sss",
    .optional = 2,
    .uses = POOL,
    .choices = {"|240 items|6000 items", "|hurried"},
    .plan = plan_pieces,
    .run = run_sort,
};
