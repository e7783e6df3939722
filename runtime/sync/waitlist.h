/*
 * A thread can sleep at only one eventcount. To be woken by other events too, it subscribes to
 * their waitlists, and each of those notifies that eventcount.
 */
#ifndef FILCH_RUNTIME_SYNC_WAITLIST_H
#define FILCH_RUNTIME_SYNC_WAITLIST_H

#include <pthread.h>

#include "runtime/base/list.h"
#include "runtime/sync/eventcount.h"

/* Zeroed, it is empty. */
struct filch_waitlist {
  pthread_mutex_t lock;
  struct filch_list subscribers;            /* written under the lock, as is `first` */
  _Atomic(struct filch_subscriber *) first; /* for looks that take no lock */
};

struct filch_subscriber {
  struct filch_list_node node;
  struct filch_waitlist *list; /* NULL subscribes to nothing */
  const void *key;             /* tells apart the events that share a list */
  struct filch_eventcount *eventcount;
  void (*notify)(struct filch_subscriber *); /* if set, called instead, under the lock */
};

/* A subscriber checks its condition after this, and a waker changes it before waking. */
void filch_subscribe(struct filch_subscriber *subscriber);
void filch_unsubscribe(struct filch_subscriber *subscriber);

/* Wakes those who have subscribed with `key`. If the list is empty, it takes no lock. */
void filch_waitlist_wake(struct filch_waitlist *list, const void *key);

/* A list can also be a line, in which each subscriber is woken once it has become the first. */
bool filch_subscriber_is_first(const struct filch_subscriber *subscriber);
void filch_leave_line(struct filch_subscriber *subscriber);

/* Shared between addresses, so that either can be used after the object there has been freed. */
struct filch_waitlist *filch_waitlist_at(const void *address);
struct filch_eventcount *filch_eventcount_at(const void *address);

#endif
