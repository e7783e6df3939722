#include "runtime/sync/waitlist.h"

#include <string.h>

#include "runtime/process/hooks.h"

#define EVENTCOUNT_BITS 10
#define LIST_BITS 8

static struct filch_eventcount eventcounts[1 << EVENTCOUNT_BITS];
static struct filch_waitlist lists[1 << LIST_BITS];

static size_t hash(const void *address, unsigned bits) {
  return (size_t)((uint64_t)(uintptr_t)address * 0x9e3779b97f4a7c15U >> (64 - bits));
}

struct filch_eventcount *filch_eventcount_at(const void *address) {
  return &eventcounts[hash(address, EVENTCOUNT_BITS)];
}

struct filch_waitlist *filch_waitlist_at(const void *address) {
  return &lists[hash(address, LIST_BITS)];
}

/* Against filch_waitlist_wake: the waker sees the subscriber, or that one sees the change. */
static struct filch_subscriber *update_first(struct filch_waitlist *list) {
  struct filch_subscriber *first = (struct filch_subscriber *)list->subscribers.first;
  STORE(&list->first, first, SEQ_CST);
  return first;
}

void filch_subscribe(struct filch_subscriber *subscriber) {
  struct filch_waitlist *list = subscriber->list;
  if (!list) return;
  pthread_mutex_lock(&list->lock);
  filch_list_append(&list->subscribers, &subscriber->node);
  update_first(list);
  pthread_mutex_unlock(&list->lock);
}

static void leave(struct filch_subscriber *subscriber, bool wakes_next) {
  struct filch_waitlist *list = subscriber->list;
  if (!list) return;
  pthread_mutex_lock(&list->lock);
  filch_list_remove(&list->subscribers, &subscriber->node);
  if (!subscriber->node.previous) {
    struct filch_subscriber *next = update_first(list);
    if (wakes_next && next) filch_eventcount_notify(next->eventcount);
  }
  pthread_mutex_unlock(&list->lock);
}

void filch_unsubscribe(struct filch_subscriber *subscriber) { leave(subscriber, false); }

void filch_leave_line(struct filch_subscriber *subscriber) { leave(subscriber, true); }

bool filch_subscriber_is_first(const struct filch_subscriber *subscriber) {
  return LOAD(&subscriber->list->first, SEQ_CST) == subscriber; /* against update_first */
}

void filch_waitlist_wake(struct filch_waitlist *list, const void *key) {
  if (!LOAD(&list->first, SEQ_CST)) return; /* against update_first */
  pthread_mutex_lock(&list->lock);
  for (struct filch_list_node *node = list->subscribers.first; node; node = node->next) {
    struct filch_subscriber *subscriber = (struct filch_subscriber *)node;
    if (subscriber->key != key) continue;
    if (subscriber->notify) {
      subscriber->notify(subscriber);
    } else {
      filch_eventcount_notify(subscriber->eventcount);
    }
  }
  pthread_mutex_unlock(&list->lock);
}

static void forget_subscribers(void) { memset(lists, 0, sizeof lists); }

FILCH_MODULE(WAITS, .in_child = forget_subscribers)
