/* Futures in the order in which they settle. Reporting one takes no lock and allocates nothing. */
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "executor/future/listener.h"
#include "runtime/os/event.h"
#include "runtime/pool/wait.h"

struct entry {
  filch_future future;
  struct filch_listener listener; /* its source is the handle that a taker gets */
  filch_completion_queue *queue;
  void *tag;
  struct entry *next;
  struct filch_list_node node;
};

/*
 * A notifier pushes on `arrivals` and then looks for a sleeper and a descriptor. A taker sets up
 * either and then reads `arrivals`. All are sequentially consistent, so one sees the other.
 */
struct filch_completion_queue {
  _Atomic(struct entry *) arrivals; /* newest first; notifiers push, a taker empties it */
  _Atomic int descriptor;           /* -1 until it is asked for; set under the lock */
  _Atomic size_t references;        /* the user's, and one for each future yet to settle */
  struct filch_eventcount eventcount;
  struct filch_waitlist line; /* of takers */
  pthread_mutex_t lock;       /* among takers and adders */
  struct entry *ready;        /* oldest first; under the lock */
  struct filch_list entries;  /* all that have not been taken; also under the lock */
  uint32_t generation;
};

/* The descriptor of an inherited queue is still the parent's too. */
static filch_status check(const filch_completion_queue *queue, const void *other,
                          const char *name) {
  if (!queue || !other) return filch_fail_null(queue ? name : "queue");
  return filch_is_inherited(queue->generation) ? filch_fail(FILCH_INHERITED) : FILCH_OK;
}

static filch_future *unwrap(struct entry *entry) {
  filch_future *future = filch_listener_take_source(&entry->listener);
  filch_future_unref(&entry->future);
  return future;
}

static struct entry *pop(filch_completion_queue *queue) {
  if (!queue->ready && LOAD(&queue->arrivals, SEQ_CST)) {
    struct entry *next = EXCHANGE(&queue->arrivals, NULL, SEQ_CST);
    for (struct entry *entry; (entry = next);) {
      next = entry->next;
      entry->next = queue->ready;
      queue->ready = entry;
    }
  }
  struct entry *oldest = queue->ready;
  if (!oldest) return NULL;
  queue->ready = oldest->next;
  filch_list_remove(&queue->entries, &oldest->node);
  return oldest;
}

static void unref(filch_completion_queue *queue) {
  if (FETCH_SUB(&queue->references, 1, ACQ_REL) > 1) return; /* every use comes before the last */
  for (struct entry *entry; (entry = pop(queue));) filch_future_release(unwrap(entry));
  assert(!queue->entries.first);
  int descriptor = LOAD(&queue->descriptor, RELAXED);
  if (descriptor >= 0) filch_event_close(descriptor);
  pthread_mutex_destroy(&queue->lock);
  free(queue);
}

static void signal_descriptor(filch_completion_queue *queue) {
  int descriptor = LOAD(&queue->descriptor, SEQ_CST);
  if (descriptor >= 0) filch_event_raise(descriptor);
}

static void notify(struct filch_listener *listener) {
  struct entry *entry = (struct entry *)listener->owner;
  filch_completion_queue *queue = entry->queue;
  struct entry *previous = LOAD(&queue->arrivals, RELAXED);
  do {
    entry->next = previous;
  } while (!CAS(&queue->arrivals, &previous, entry, SEQ_CST, RELAXED));
  filch_eventcount_notify(&queue->eventcount);
  if (!previous) signal_descriptor(queue);
  unref(queue);
}

static const struct filch_future_kind entry_kind = {.size = sizeof(struct entry), .notify = notify};

filch_status filch_completion_queue_create(filch_completion_queue **queue) {
  if (!queue) return filch_fail_null("queue");
  filch_completion_queue *made = calloc(1, sizeof *made);
  if (!made) return filch_fail(FILCH_NO_MEMORY);
  atomic_init(&made->descriptor, -1);
  atomic_init(&made->references, 1);
  made->generation = filch_process_generation;
  pthread_mutex_init(&made->lock, NULL);
  *queue = made;
  return FILCH_OK;
}

void filch_completion_queue_destroy(filch_completion_queue *queue) {
  if (!queue || filch_is_inherited(queue->generation)) return;
  for (struct entry *entry; (entry = pop(queue));) filch_future_release(unwrap(entry));
  /* One that cannot be detached is about to arrive, and goes with the last reference. */
  for (struct filch_list_node *node = queue->entries.first, *next; node; node = next) {
    next = node->next;
    struct entry *entry = CONTAINER_OF(node, struct entry, node);
    if (!filch_listener_detach(&entry->listener)) continue;
    filch_list_remove(&queue->entries, node);
    filch_future_unref(&entry->future);
    FETCH_SUB(&queue->references, 1, RELAXED);
  }
  unref(queue);
}

filch_status filch_completion_queue_add(filch_completion_queue *queue, filch_future *future) {
  return filch_completion_queue_add_tagged(queue, future, NULL);
}

filch_status filch_completion_queue_add_tagged(filch_completion_queue *queue, filch_future *future,
                                               void *tag) {
  filch_status status = check(queue, future, "future");
  if (!status) status = filch_future_check(future, "future");
  if (status) return status;
  struct entry *entry = filch_future_allocate(sizeof *entry, &entry_kind, FUTURE_NO_BODY, 1, NULL);
  if (!entry) return filch_fail(FILCH_NO_MEMORY);
  entry->queue = queue;
  entry->tag = tag;
  FETCH_ADD(&queue->references, 1, RELAXED);
  filch_listener_init(&entry->listener, &entry->future);
  pthread_mutex_lock(&queue->lock);
  filch_list_append(&queue->entries, &entry->node);
  pthread_mutex_unlock(&queue->lock);
  filch_listener_attach(&entry->listener, filch_future_retain(future));
  filch_listeners_run();
  return FILCH_OK;
}

/* Under the lock, for a queue that was found empty. What arrives meanwhile sets it again. */
static void clear_descriptor(filch_completion_queue *queue) {
  int descriptor = LOAD(&queue->descriptor, RELAXED);
  if (descriptor >= 0 && filch_event_clear(descriptor) && LOAD(&queue->arrivals, SEQ_CST)) {
    signal_descriptor(queue);
  }
}

struct taking {
  filch_completion_queue *queue;
  struct entry *entry;
};

static bool try_take(void *context) {
  struct taking *taking = context;
  pthread_mutex_lock(&taking->queue->lock);
  taking->entry = pop(taking->queue);
  if (!taking->entry) clear_descriptor(taking->queue);
  pthread_mutex_unlock(&taking->queue->lock);
  return taking->entry != NULL;
}

filch_status filch_completion_queue_take(filch_completion_queue *queue, int64_t timeout_ns,
                                         filch_future **future) {
  return filch_completion_queue_take_tagged(queue, timeout_ns, future, NULL);
}

filch_status filch_completion_queue_take_tagged(filch_completion_queue *queue, int64_t timeout_ns,
                                                filch_future **future, void **tag) {
  filch_status status = check(queue, future, "future");
  if (status) return status;
  struct taking taking = {queue, NULL};
  filch_listeners_flush(); /* one of them may be an arrival */
  status = filch_wait(&(struct filch_wait){.is_ready = try_take,
                                           .arg = &taking,
                                           .eventcount = &queue->eventcount,
                                           .timeout_ns = timeout_ns,
                                           .is_interruptible = true,
                                           .line = &queue->line});
  if (tag) *tag = status ? NULL : taking.entry->tag;
  *future = status ? NULL : unwrap(taking.entry);
  return status ? filch_fail(status) : FILCH_OK;
}

filch_status filch_completion_queue_descriptor(filch_completion_queue *queue, int *descriptor) {
  filch_status status = check(queue, descriptor, "descriptor");
  if (status) return status;
  pthread_mutex_lock(&queue->lock);
  *descriptor = LOAD(&queue->descriptor, RELAXED);
  int error = 0;
  if (*descriptor < 0) {
    *descriptor = filch_event_open();
    error = errno;
    STORE(&queue->descriptor, *descriptor, SEQ_CST);
    if (queue->ready || LOAD(&queue->arrivals, SEQ_CST)) signal_descriptor(queue);
  }
  pthread_mutex_unlock(&queue->lock);
  if (*descriptor >= 0) return FILCH_OK;
  return filch_fail_because(FILCH_NO_DESCRIPTOR, "eventfd failed: %s", strerror(error));
}
