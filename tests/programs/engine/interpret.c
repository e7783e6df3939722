#include "tests/programs/engine/interpret.h"

#include <pthread.h>

#include "tests/programs/engine/clock.h"
#include "tests/support/check.h"
#include "tests/support/heap.h"

// The library may keep this much in caches while it is at rest. Finalised, it may keep nothing.
#define CACHE_ALLOWANCE MIB

_Thread_local struct whereabouts here;

static struct {
  struct node *node;
  void (*finish)(struct node *);
} finishers[MAX_NODES];
static atomic_uint finisher_count;

static void begin(struct node *node) {
  note_phase(node, UNDER_WAY);
  EXPECT(atomic_fetch_add_explicit(&node->runs, 1, memory_order_relaxed) == 0, FAULT_ONCE, node,
         "it ran twice");
  check_context(node, &node->context);
}

static void end(struct node *node) {
  check_context(node, &node->context);
  note_phase(node, ENDED);
}

// The parts' values are plain memory, so ThreadSanitizer checks that the library has ordered them.
static uint64_t value_of(const struct node *step) {
  uint64_t value = step->id;
  for (unsigned i = 0; i < step->part_count; i++) {
    const struct node *part = step->parts[i];
    bool is_checked_elsewhere = sort_of(part->feature) == FUTURE || part->is_forgone;
    value = mix(value, is_checked_elsewhere ? part->serial_value : part->value);
  }
  return value;
}

uint64_t run_step(struct node *step) {
  struct whereabouts outer = here;
  if (outer.step && !is_within(step, outer.step)) {
    report(FAULT_STRANGER, step, "it ran under the lock of #%u", outer.step->id);
  }
  here = (struct whereabouts){.step = step};
  begin(step);
  step->feature->run(step);
  step->value = value_of(step);
  EXPECT(step->value == step->serial_value, FAULT_RESULT, step, "a part had not run on its return");
  end(step);
  here = outer;
  return step->value;
}

uint64_t run_part(struct node *node, unsigned part) {
  node->parts[part]->context = node->context;
  return run_step(node->parts[part]);
}

filch_future *start_future(struct node *future, struct context context) {
  future->context = context;
  begin(future);
  filch_future *handle = future->feature->start(future);
  end(future);
  return handle;
}

bool may_give(struct node *future, filch_outcome outcome) {
  if (!future->was_refused) return future->feature->may_give(future, outcome);
  return outcome.status == FILCH_TASK_FAILED && outcome.error == REFUSAL_ERROR;
}

void check_outcome(struct node *future, filch_outcome outcome) {
  EXPECT(may_give(future, outcome), outcome.status ? FAULT_STATUS : FAULT_RESULT, future,
         "nothing accounts for its outcome, \"%s\"", filch_status_text(outcome.status));
}

filch_outcome outcome_of(filch_future *future) {
  filch_outcome outcome = {0};
  outcome.status = filch_future_get(future, 0, &outcome.value);
  outcome.error = filch_future_error(future);
  return outcome;
}

filch_future *refusal(struct node *node) {
  filch_promise *promise = NULL;
  filch_future *future = NULL;
  node->was_refused = true;
  MUST(node, filch_promise_create(NULL, &promise, &future));
  MUST(node, filch_promise_fail(promise, REFUSAL_ERROR));
  filch_promise_release(promise);
  return future;
}

void check_callback(struct node *body, const char *callback) {
  const void *host = atomic_load_explicit(&body->job.host, memory_order_relaxed);
  EXPECT(here.wait != IN_GET || here.step != host, FAULT_CALLBACK, body,
         "its %s ran under the lock of the waiter that ran it", callback);
}

void linger(struct node *node) {
  if (atomic_fetch_add_explicit(&node->arrivals, 1, memory_order_relaxed) > 0) return;
  for (int nap = 0; nap < 8; nap++) {
    if (atomic_load_explicit(&node->arrivals, memory_order_relaxed) > 1) return;
    sleep_for(20 * MICROSECOND);
  }
}

void block_until(atomic_uint *count, unsigned wanted) {
  if (*count == wanted) return;
  filch_blocking_begin();
  while (*count != wanted) sleep_for(50 * MICROSECOND);
  filch_blocking_end();
}

void at_end(struct node *node, void (*finish)(struct node *)) {
  unsigned index = atomic_fetch_add_explicit(&finisher_count, 1, memory_order_relaxed);
  finishers[index].node = node;
  finishers[index].finish = finish;
}

// Caches are trimmed and threads end in their own time, so only the watchdog can say "never".
static void await_heap_within(long baseline, long allowance) {
  while (!is_ignored[FAULT_MEMORY] && heap_in_use() - baseline > allowance) {
    shared_verdict->bytes_kept = heap_in_use() - baseline;
    sleep_for(MILLISECOND);
  }
  shared_verdict->bytes_kept = 0;
}

static void *do_nothing(void *unused) { return unused; }

// glibc and the sanitizers allocate for themselves at the first allocation and the first thread.
static long heap_before(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
  pthread_join(thread, NULL);
  return heap_in_use();
}

void interpret(struct program *program) {
  long baseline = heap_before();
  clock_start();
  run_step(program->root);
  // Not a wait of the library's, so whatever is left must get its threads unaided.
  while (is_anything_owed()) sleep_for(50 * MICROSECOND);
  for (unsigned i = 0; i < finisher_count; i++) finishers[i].finish(finishers[i].node);
  await_heap_within(baseline, CACHE_ALLOWANCE);
  clock_stop();
  MUST(NULL, filch_finalise());
  ledger_audit(program->root);
  shared_verdict->is_finalised = true;
  await_heap_within(baseline, 0);
}
