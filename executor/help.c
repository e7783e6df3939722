#include "executor/help.h"

#include "executor/link.h"
#include "executor/scope.h"
#include "executor/task.h"
#include "executor/wait.h"

/* A helper sleeps at the gate of its path's end. These are few, so a revocation can open them all.
 */
#define GATE_BITS 6
static struct filch_gate gates[1 << GATE_BITS];
static _Atomic uint64_t revocations; /* sequentially consistent, against the gates */

static struct filch_gate *gate_of(const filch_future *future) {
  return &gates[filch_hash_address(future, GATE_BITS)];
}

void filch_help_notice(const filch_future *future) { filch_gate_open(gate_of(future)); }

void filch_help_notice_revocation(void) {
  FETCH_ADD(&revocations, 1, SEQ_CST);
  for (size_t i = 0; i < 1 << GATE_BITS; i++) filch_gate_open(&gates[i]);
}

/* From the awaited future down through its sources. It holds a reference to each but the first. */
struct path {
  filch_future **futures, *at_hand[16];
  size_t length, room;
  uint64_t revocations;       /* when it was last traced from the start */
  const filch_future *source; /* what the link of its end pointed to */
};

static filch_future *end_of(const struct path *path) { return path->futures[path->length - 1]; }

static bool has_settled(const filch_future *future) {
  return filch_future_flags(future) & FUTURE_SETTLED;
}

static void cut(struct path *path, size_t length) {
  while (path->length > length) filch_future_unref(path->futures[--path->length]);
}

static bool widen(struct path *path) {
  filch_future **wider = malloc(2 * path->room * sizeof(filch_future *));
  if (!wider) return false;
  for (size_t i = 0; i < path->length; i++) wider[i] = path->futures[i];
  if (path->futures != path->at_hand) free(path->futures);
  path->futures = wider;
  path->room *= 2;
  return true;
}

/* Short of memory it leaves a gap, which is traced again later. */
static void extend(struct path *path, filch_future *future) {
  if (path->length == path->room && !widen(path)) cut(path, path->length - 1);
  path->futures[path->length++] = future;
}

/* A timeout must be able to end the wait, so the sources below one are left to other workers. */
static struct filch_link *link_to_follow(filch_future *future) {
  size_t offset = filch_future_flags(future) & FUTURE_TIMED ? 0 : future->kind->needed_link;
  return offset ? (struct filch_link *)(void *)((char *)future + offset) : NULL;
}

static void trace(struct path *path) {
  uint64_t revocations_now = LOAD(&revocations, SEQ_CST);
  if (revocations_now != path->revocations) cut(path, 1);
  path->revocations = revocations_now;
  while (path->length > 1 && has_settled(end_of(path))) cut(path, path->length - 1);
  for (;;) {
    FETCH_OR(&end_of(path)->state, FUTURE_AWAITED, SEQ_CST);
    struct filch_link *link = link_to_follow(end_of(path));
    filch_future *source = link ? filch_link_borrow_source(link) : NULL;
    path->source = source;
    if (!source) return;
    /* Composing can close a circle, and a path that goes round one comes to repeat its middle. */
    bool is_circular = source == path->futures[path->length / 2];
    if (is_circular || has_settled(source) || has_settled(end_of(path))) {
      filch_future_unref(source);
      return;
    }
    extend(path, source);
  }
}

/* Nor is a source run that has a timeout itself, since its body may outlast that. */
static bool may_run_end(const struct path *path) {
  return path->length == 1 || !(filch_future_flags(end_of(path)) & FUTURE_TIMED);
}

static bool has_changed(void *context) {
  const struct path *path = context;
  filch_future *end = end_of(path);
  const struct filch_link *link = link_to_follow(end);
  return has_settled(end) || (may_run_end(path) && filch_task_needs_help(end)) ||
         (link && LOAD(&link->source, SEQ_CST) != path->source) ||
         LOAD(&revocations, SEQ_CST) != path->revocations;
}

filch_status filch_help_until_settled(filch_future *future) {
  struct path path = {.at_hand = {future}, .length = 1};
  path.futures = path.at_hand;
  path.room = sizeof path.at_hand / sizeof(filch_future *);
  filch_status status = FILCH_OK;
  for (trace(&path); !status && !has_settled(future); trace(&path)) {
    filch_future *end = end_of(&path);
    if (filch_scope_is_in_task(end) && !has_settled(end)) {
      status = FILCH_WOULD_DEADLOCK;
    } else if (!may_run_end(&path) || !filch_task_help(end)) {
      status = filch_wait(gate_of(end), has_changed, &path, FILCH_FOREVER);
    }
    filch_links_flush();
  }
  cut(&path, 1);
  if (path.futures != path.at_hand) free(path.futures);
  return has_settled(future) ? FILCH_OK : status;
}
