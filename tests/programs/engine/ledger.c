#include "tests/programs/engine/ledger.h"

#include "tests/programs/engine/interpret.h"

static atomic_long debts;

static unsigned bump(atomic_uint *count) {
  return atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
}

static unsigned peek(atomic_uint *count) {
  return atomic_load_explicit(count, memory_order_relaxed);
}

void owe(void) { atomic_fetch_add_explicit(&debts, 1, memory_order_relaxed); }

// Releases only to the thread that ends the program.
void repay(void) { atomic_fetch_sub_explicit(&debts, 1, memory_order_release); }

bool is_anything_owed(void) { return atomic_load_explicit(&debts, memory_order_acquire) > 0; }

void job_open(struct node *body, struct context context) {
  body->context = context;
  atomic_store_explicit(&body->job.is_open, true, memory_order_relaxed);
  owe();
}

void job_refused(struct node *body) {
  EXPECT(!peek(&body->job.starts) && !peek(&body->job.cleanups), FAULT_ONCE, body,
         "it was refused, yet it ran or was cleaned up");
  EXPECT(!peek(&body->job.drops), FAULT_ONCE, body, "it was refused, yet reported as dropped");
  body->job.must_not_run = true;
  job_clean_up(body);
}

void job_clean_up(void *arg) {
  struct node *body = arg;
  EXPECT(bump(&body->job.cleanups) == 0, FAULT_ONCE, body, "it was cleaned up twice");
  EXPECT(peek(&body->job.starts) == peek(&body->job.ends), FAULT_ONCE, body,
         "it was cleaned up while it ran");
  check_callback(body, "cleanup");
  note_progress();
  repay();
}

void job_dropped(struct node *body) {
  EXPECT(bump(&body->job.drops) == 0, FAULT_ONCE, body, "it was reported as dropped twice");
  EXPECT(!peek(&body->job.cleanups), FAULT_ONCE, body, "it was reported after its cleanup");
  EXPECT(peek(&body->job.starts) == peek(&body->job.ends), FAULT_ONCE, body,
         "it was reported as dropped while it ran");
  note_progress();
}

void job_begin(struct node *body) {
  EXPECT(!peek(&body->job.drops), FAULT_ONCE, body, "it ran after it was reported as dropped");
  EXPECT(!peek(&body->job.cleanups), FAULT_ONCE, body, "it ran after its cleanup");
  EXPECT(bump(&body->job.starts) == peek(&body->job.ends), FAULT_ONCE, body, "its runs overlap");
  EXPECT(here.wait != IN_TIMED_WAIT, FAULT_DEADLINE, body, "a timed wait ran it");
  if (here.wait == IN_GET) atomic_store_explicit(&body->job.host, here.step, memory_order_relaxed);
}

void job_end(struct node *body) { bump(&body->job.ends); }

int job_call(void *arg, void **result) {
  struct node *body = arg;
  job_begin(body);
  uint64_t value = run_step(body);
  if (result && !body->job.fails) *result = box_fill(body, value);
  job_end(body);
  return body->job.fails ? PLANNED_ERROR : 0;
}

filch_callable job_callable(struct node *body, struct node *executor, bool fails) {
  body->job.fails = fails;
  body->job.flag.executor = executor;
  job_open(body, (struct context){.flag = &body->job.flag});
  return (filch_callable){job_call, body, job_clean_up, box_destroy};
}

bool job_may_give(struct node *body, filch_outcome outcome) {
  if (!peek(&body->job.ends)) return false;
  if (body->job.fails) return outcome.status == FILCH_TASK_FAILED && outcome.error == PLANNED_ERROR;
  return outcome.status == FILCH_OK && is_box_of(body, outcome.value);
}

void *box_fill(struct node *maker, uint64_t value) {
  struct box *box = &maker->job.result;
  box->maker = maker;
  box->value = value;
  bump(&box->fills);
  owe();
  return box;
}

void box_destroy(void *arg) {
  struct box *box = arg;
  EXPECT(bump(&box->destructions) == 0, FAULT_ONCE, box->maker, "its result was destroyed twice");
  box->value = 0;
  note_progress();
  repay();
}

bool is_box_of(struct node *maker, void *value) {
  struct box *box = &maker->job.result;
  if (value == ANY_VALUE) return peek(&box->fills);
  if (value != box) return false;
  EXPECT(!peek(&box->destructions), FAULT_ONCE, maker, "its result was destroyed while in use");
  EXPECT(box->value == maker->serial_value, FAULT_RESULT, maker,
         "its result is not the serial one");
  return true;
}

void ledger_audit(struct node *node) {
  struct job *job = &node->job;
  EXPECT(job->cleanups == job->is_open, FAULT_ONCE, node, "it was not cleaned up once");
  EXPECT(!job->must_not_run || !job->starts, FAULT_ONCE, node, "it ran, though it was said not to");
  EXPECT(job->result.destructions == job->result.fills, FAULT_ONCE, node,
         "its result was not destroyed once");
  for (unsigned i = 0; i < node->part_count; i++) ledger_audit(node->parts[i]);
}
