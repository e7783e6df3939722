#include "tests/model/checker/atomics.h"

#include <string.h>

#include "tests/model/checker/futex.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/search.h"
#include "tests/model/checker/shadow.h"
#include "tests/model/checker/threads.h"
#include "tests/model/checker/weaken.h"

// Memory always holds an atomic's newest value, in the machine's little-endian order.
static struct relacy_atomic *history_of(void *object, size_t size, enum access_kind kind,
                                        const void *code) {
  struct relacy_atomic **history = shadow_atomic(object, size, kind, code);
  uint64_t value = 0;
  memcpy(&value, object, size);
  if (!*history || relacy_newest(*history) != value) *history = relacy_make_atomic(value);
  if (!*history) model_fail("too many atomics");
  return *history;
}

static uint64_t apply(enum model_operation operation, uint64_t old, uint64_t operand) {
  switch (operation) {
    case MODEL_ADD:
      return old + operand;
    case MODEL_SUB:
      return old - operand;
    case MODEL_OR:
      return old | operand;
    case MODEL_AND:
      return old & operand;
    default:
      return operand;
  }
}

// An exchange that fails is only a load, and may be stale. Relacy's own never is.
static uint64_t compare(struct relacy_atomic *history, uint64_t expected, memory_order on_failure) {
  struct past before = {0};
  threads_release(&before);
  uint64_t seen = relacy_load(history, on_failure);
  if (seen != expected) return seen;
  size_t *clock = relacy_clock(threads_running);
  before.clock[threads_running] = clock[threads_running];
  memcpy(clock, before.clock, sizeof before.clock);
  if (relacy_newest(history) != expected) relacy_load_newest(history, on_failure);
  return relacy_newest(history);
}

// For the library's constructors and destructors.
static uint64_t outside_executions(enum model_operation operation, void *object, size_t size,
                                   uint64_t operand, uint64_t expected) {
  uint64_t seen = 0;
  memcpy(&seen, object, size);
  uint64_t value = apply(operation, seen, operand);
  bool writes = operation != MODEL_LOAD && (operation != MODEL_CAS || seen == expected);
  if (writes) memcpy(object, &value, size);
  return seen;
}

uint64_t model_atomic(const struct model_site *site, void *object, size_t size, uint64_t operand,
                      uint64_t expected) {
  if (threads_running < 0) {
    return outside_executions(site->operation, object, size, operand, expected);
  }
  threads_step(site);
  report_latest_sites[threads_running] = site;
  struct orders orders = weaken_orders(site);
  enum model_operation operation = site->operation;
  struct relacy_atomic *history =
      history_of(object, size, operation == MODEL_LOAD ? ATOMIC_READ : ATOMIC_WRITE, CALLER);
  uint64_t mask = UINT64_MAX >> (64 - 8 * size), newest = relacy_newest(history);
  uint64_t seen = operation == MODEL_LOAD  ? relacy_load(history, orders.success)
                  : operation == MODEL_CAS ? compare(history, expected & mask, orders.failure)
                                           : newest;
  if (operation == MODEL_LOAD || (operation == MODEL_CAS && seen != (expected & mask))) {
    report_event(seen == newest ? "reads" : "reads STALE", site, object, seen);
    return seen;
  }
  uint64_t value = apply(operation, seen, operand) & mask;
  (operation == MODEL_STORE ? relacy_store : relacy_update)(history, value, orders.success);
  memcpy(object, &value, size);
  report_event("writes", site, object, value);
  return seen;
}

void model_fence(const struct model_site *site) {
  threads_step(site);
  report_event("fences", site, NULL, 0);
  relacy_fence(weaken_orders(site).success);
}

bool model_leaves_out(const struct model_site *site) {
  return weaken_orders(site).success == memory_order_relaxed;
}

// The kernel reads the newest value. A wake-up is given no ordering of its own.
bool futex_wait(uint32_t *word, uint32_t expected, int64_t deadline) {
  threads_step(NULL);
  struct relacy_atomic *history = history_of(word, sizeof *word, ATOMIC_READ, CALLER);
  relacy_load_newest(history, memory_order_relaxed);
  if (relacy_newest(history) != expected || search_wakes_spuriously()) return true;
  return deadline > threads_now && threads_sleep(word, deadline);
}

void futex_wake(uint32_t *word) {
  threads_step(NULL);
  report_event("wakes the sleepers on", NULL, word, 0);
  threads_wake(word);
}
