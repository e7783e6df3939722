/* An intrusive list, oldest first. Whoever owns it keeps other threads out. */
#ifndef FILCH_RUNTIME_BASE_LIST_H
#define FILCH_RUNTIME_BASE_LIST_H

#include <stddef.h>

/* From a member, such as a node, back to the struct that holds it. */
#define CONTAINER_OF(pointer, type, member) \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct filch_list_node {
  struct filch_list_node *next, *previous;
};

/* Zeroed, it is empty. */
struct filch_list {
  struct filch_list_node *first, *last;
};

/* A NULL `previous` puts it first. */
static inline void filch_list_insert_after(struct filch_list *list,
                                           struct filch_list_node *previous,
                                           struct filch_list_node *node) {
  *node = (struct filch_list_node){previous ? previous->next : list->first, previous};
  *(previous ? &previous->next : &list->first) = node;
  *(node->next ? &node->next->previous : &list->last) = node;
}

static inline void filch_list_append(struct filch_list *list, struct filch_list_node *node) {
  filch_list_insert_after(list, list->last, node);
}

static inline void filch_list_remove(struct filch_list *list, const struct filch_list_node *node) {
  *(node->previous ? &node->previous->next : &list->first) = node->next;
  *(node->next ? &node->next->previous : &list->last) = node->previous;
}

#endif
