#include "tests/programs/search/generate.h"

#include <string.h>

#include "tests/programs/features/features.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { MOST_DRAWS = 200, LEAST_BUDGET = 6, MOST_BUDGET = 48 };

struct generator {
  struct program *program;
  uint64_t random;
  unsigned weights[MAX_FEATURES];
};

static unsigned below(struct generator *generator, unsigned bound) {
  return random_below(&generator->random, bound);
}

static unsigned fewest_parts(const struct feature *feature) {
  return feature->parts ? (unsigned)strlen(feature->parts) - feature->optional : 0;
}

static unsigned weight_of(const struct generator *generator, unsigned index, enum sort sort,
                          unsigned budget) {
  const struct feature *feature = features[index];
  // A future needs one node more than its budget for a body, or few would have a task.
  if (sort_of(feature) != sort || fewest_parts(feature) >= budget + (sort == FUTURE)) return 0;
  if (!feature->parts && budget > 3) return 0;
  // Venues are of most use around many nodes.
  return generator->weights[index] * (feature->makes ? budget / 4 : 1);
}

static const struct feature *draw_feature(struct generator *generator, enum sort sort,
                                          unsigned budget) {
  const struct feature *drawn = NULL;
  for (unsigned i = 0, total = 0; i < feature_count; i++) {
    unsigned weight = weight_of(generator, i, sort, budget);
    total += weight;
    if (weight && below(generator, total) < weight) drawn = features[i];
  }
  return drawn;
}

static struct node *draw_venue(struct generator *generator, const struct node *node) {
  enum venue_kind kind = node->feature->uses;
  if (!kind) return NULL;
  struct node *drawn = kind == POOL && below(generator, 3) == 0 ? &common_pool : NULL;
  unsigned total = kind == POOL ? 3 : 1;
  for (struct node *outer = node->parent; outer; outer = outer->parent) {
    if (outer->feature->makes != kind) continue;
    total += 3;
    if (below(generator, total) < 3) drawn = outer;
  }
  return drawn;
}

static void draw(struct generator *generator, struct node *node, unsigned budget) {
  const struct feature *feature = node->feature;
  node->part_count = fewest_parts(feature) + below(generator, feature->optional + 1);
  while (node->part_count > fewest_parts(feature) && node->part_count >= budget) node->part_count--;
  node->venue = draw_venue(generator, node);
  for (unsigned i = 0; i < MAX_CHOICES; i++) {
    bool is_plain = below(generator, 4) == 0;
    node->choices[i] = is_plain ? 0 : below(generator, label_count(feature->choices[i]));
  }
}

struct node *new_leaf(struct program *program, enum sort sort) {
  if (program->allocated == MAX_NODES) return NULL;
  struct node *node = &program->nodes[program->allocated++];
  *node = (struct node){.feature = sort == STEP ? &nothing_feature : &ready_feature};
  return node;
}

static struct node *grow(struct generator *generator, struct node *parent, enum sort sort,
                         const struct scene *scene, unsigned budget) {
  struct node *node = new_leaf(generator->program, sort);
  CHECK(node != NULL);
  if (generator->program->allocated > MAX_NODES / 2) return node;  // a budget can be overdrawn
  struct scene scenes[MAX_PARTS];
  for (unsigned draws = 0; draws < MOST_DRAWS; draws++) {
    struct node drawn = {.feature = draw_feature(generator, sort, budget), .parent = parent};
    if (!drawn.feature) break;
    draw(generator, &drawn, budget);
    *node = drawn;
    if (node_plan(node, scene, scenes)) break;
    *node = (struct node){.feature = sort == STEP ? &nothing_feature : &ready_feature};
  }
  unsigned spare = budget > node->part_count ? budget - 1 - node->part_count : 0;
  for (unsigned i = 0, count = node->part_count; i < count; i++) {
    unsigned most = 2 * spare / (count - i);
    unsigned share = i + 1 == count ? spare : below(generator, most + 1);
    spare -= share;
    node->parts[i] = grow(generator, node, node->feature->parts[i], &scenes[i], 1 + share);
  }
  return node;
}

void generate(struct program *program, uint64_t seed, const unsigned *weights) {
  struct generator generator = {.program = program, .random = seed};
  // Each program favours a few features, so that rare combinations are common in some.
  for (unsigned i = 0; i < feature_count; i++) {
    generator.weights[i] = weights[i] * (below(&generator, 4) == 0 ? 6 : 1);
  }
  program->allocated = 0;
  unsigned budget = LEAST_BUDGET + below(&generator, MOST_BUDGET - LEAST_BUDGET + 1);
  program->root = grow(&generator, NULL, STEP, &(struct scene){0}, budget);
  CHECK(program_prepare(program));
}
