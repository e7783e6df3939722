#include "tests/programs/engine/program.h"

#include "tests/programs/features/features.h"

struct node common_pool;

bool is_within(const struct node *node, const struct node *ancestor) {
  while (node && node != ancestor) node = node->parent;
  return node != NULL;
}

unsigned label_count(const char *choice) {
  unsigned count = 1;
  for (; choice && *choice; choice++) count += *choice == '|';
  return count;
}

bool node_plan(struct node *node, const struct scene *scene, struct scene *parts) {
  if (node->venue && node->venue != &common_pool && !is_within(node->parent, node->venue)) {
    return false;
  }
  if (scene->use.feeds && node->feature != &submit_feature && node->feature != &ready_feature) {
    return false;
  }
  for (unsigned i = 0; i < MAX_PARTS; i++) {
    parts[i] = *scene;
    parts[i].use = (struct use){0};
  }
  return !node->feature->plan || node->feature->plan(node, scene, parts);
}

static bool prepare(struct program *program, struct node *node, const struct scene *scene) {
  struct scene scenes[MAX_PARTS];
  if (!node_plan(node, scene, scenes)) return false;
  node->id = ++program->size;
  node->serial_value = node->id;
  for (unsigned i = 0; i < node->part_count; i++) {
    node->parts[i]->parent = node;
    if (!prepare(program, node->parts[i], &scenes[i])) return false;
    node->serial_value = mix(node->serial_value, node->parts[i]->serial_value);
  }
  return true;
}

bool program_prepare(struct program *program) {
  program->size = 0;
  program->root->parent = NULL;
  return prepare(program, program->root, &(struct scene){0});
}
