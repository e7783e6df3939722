/* An intrusive list, oldest first. Whoever owns it keeps other threads out. */
#ifndef FILCH_RUNTIME_BASE_LIST_H
#define FILCH_RUNTIME_BASE_LIST_H

#include <stddef.h>

struct filch_list_node {
  struct filch_list_node *next, *previous;
};

/* Zeroed, it is empty. */
struct filch_list {
  struct filch_list_node *first, *last;
};

static inline void filch_list_append(struct filch_list *list, struct filch_list_node *node) {
  *node = (struct filch_list_node){NULL, list->last};
  *(list->last ? &list->last->next : &list->first) = node;
  list->last = node;
}

static inline void filch_list_remove(struct filch_list *list, const struct filch_list_node *node) {
  *(node->previous ? &node->previous->next : &list->first) = node->next;
  *(node->next ? &node->next->previous : &list->last) = node->previous;
}

#endif
