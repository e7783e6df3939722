#include "tests/programs/search/print.h"

#include <stdio.h>
#include <string.h>

static void print_choices(const struct node *node) {
  bool has_any = false;
  for (unsigned i = 0; i < MAX_CHOICES && node->feature->choices[i]; i++) {
    const char *label = node->feature->choices[i];
    for (unsigned skipped = 0; skipped < node->choices[i]; skipped++) {
      label += strcspn(label, "|") + 1;
    }
    int length = (int)strcspn(label, "|");
    if (length == 0) continue;
    printf("%s%.*s", has_any ? ", " : " (", length, label);
    has_any = true;
  }
  if (has_any) putchar(')');
}

static void print_node(const struct node *node, const struct verdict *verdict, int depth) {
  printf("  #%-3u %*s%s", node->id, 2 * depth, "", node->feature->name);
  if (node->venue == &common_pool) {
    printf(" on the common pool");
  } else if (node->venue) {
    printf(" on #%u", node->venue->id);
  }
  print_choices(node);
  bool was_cut_short = verdict->fault == FAULT_HANG || verdict->fault == FAULT_CRASH;
  if (verdict->culprit == node->id) printf("  <- here");
  if (was_cut_short && verdict->phases[node->id] == UNDER_WAY) printf("  <- under way");
  putchar('\n');
  for (unsigned i = 0; i < node->part_count; i++) print_node(node->parts[i], verdict, depth + 1);
}

void print_program(const struct program *program, const struct verdict *verdict) {
  print_node(program->root, verdict, 0);
}
