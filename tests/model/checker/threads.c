#include "tests/model/checker/threads.h"

#include <setjmp.h>

#include "tests/model/checker/locals.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/search.h"
#include "tests/support/check.h"

enum { MOST_STEPS = 200000, MOST_PAUSES_IN_A_TURN = 24, MOST_KEYS = 4 };

static struct thread {
  bool is_joinable;
  void *(*main)(void *), *arg;
  const void *owner;    // set once it has finished
  const void *channel;  // what it sleeps on
  int64_t deadline;
  struct {
    void (*destructor)(void *), *value;
  } specific[MOST_KEYS];
  struct past at_exit;
} threads[MODEL_THREADS];

// Sets of threads. The running one counts as ready.
static unsigned live, ready, timed, used;

static jmp_buf bases[MODEL_THREADS];
static unsigned executions, steps, pauses;
static bool is_over;
static const char rest;  // the channel of model_await_rest

int threads_running = -1;
int64_t threads_now;

static unsigned bit(int thread) { return 1U << thread; }

static void switch_to(int next) {
  int self = threads_running;
  if (next == self) return;
  unsigned execution = executions;
  pauses = 0;
  locals_switch(self, next);
  threads_running = next;
  relacy_switch_to(next);
  // A fibre that an execution left in mid-call is needed afresh.
  if (is_over || execution != executions) _longjmp(bases[self], 1);
}

void threads_abandon_execution(void) {
  is_over = true;
  switch_to(0);
  _longjmp(bases[0], 1);
}

static void resume(int thread) {
  if (timed & bit(thread)) {
    timed &= ~bit(thread);
    ready |= bit(thread);
    if (threads_now < threads[thread].deadline) threads_now = threads[thread].deadline;
  }
  switch_to(thread);
}

static int first_to_time_out(void) {
  int first = __builtin_ctz(timed);
  for (int i = first; i < MODEL_THREADS; i++) {
    if (timed & bit(i) && threads[i].deadline < threads[first].deadline) first = i;
  }
  return first;
}

static void give_way(void) {
  ready &= ~bit(threads_running);
  if (!ready) threads_wake(&rest);
  if (!ready && !timed) {
    if (live & bit(0)) model_fail("deadlock: every thread is asleep for good");
    threads_abandon_execution();
  }
  resume(ready ? search_hand_over(threads_running, ready) : first_to_time_out());
}

void threads_step(const struct model_site *site) {
  if (++steps > MOST_STEPS) model_fail("livelock: no end after %d steps", MOST_STEPS);
  resume(search_preempt(threads_running, ready & ~bit(threads_running), timed, site));
}

// A short busy wait may well end before the thread that it waits for runs again.
void model_pause(void) {
  unsigned others = ready & ~bit(threads_running);
  if (++pauses > MOST_PAUSES_IN_A_TURN && others) resume(search_hand_over(threads_running, others));
}

bool threads_sleep(const void *channel, int64_t deadline) {
  struct thread *self = &threads[threads_running];
  self->channel = channel;
  self->deadline = deadline;
  if (deadline != NEVER) timed |= bit(threads_running);
  report_event(deadline == NEVER ? "sleeps" : "sleeps until a deadline", NULL, channel, 0);
  give_way();
  bool was_woken = !self->channel;
  self->channel = NULL;
  report_event(was_woken ? "wakes" : "times out", NULL, channel, 0);
  return was_woken;
}

void threads_wake(const void *channel) {
  for (int i = 0; i < MODEL_THREADS; i++) {
    if (threads[i].channel != channel) continue;
    threads[i].channel = NULL;
    ready |= bit(i);
    timed &= ~bit(i);
  }
}

void model_await_rest(void) { threads_sleep(&rest, NEVER); }

static void merge(size_t *into, const size_t *from) {
  for (int i = 0; i < MODEL_THREADS; i++) into[i] = into[i] > from[i] ? into[i] : from[i];
}

void threads_release(struct past *past) { merge(past->clock, relacy_clock(threads_running)); }
void threads_acquire(const struct past *past) { merge(relacy_clock(threads_running), past->clock); }

// A fibre's second thread inherits the past of its first, so unused fibres go first.
static int vacant_fibre(void) {
  if (used != bit(MODEL_THREADS) - 1) return __builtin_ctz(~used);
  for (int i = 1; i < MODEL_THREADS; i++) {
    if (!(live & bit(i)) && !threads[i].is_joinable) return i;
  }
  model_fail("more than %d threads at once", MODEL_THREADS);
}

int threads_start(void *(*main)(void *), void *arg) {
  int thread = vacant_fibre();
  threads[thread] = (struct thread){.is_joinable = true, .main = main, .arg = arg};
  used |= bit(thread), live |= bit(thread), ready |= bit(thread);
  locals_reset(thread);
  merge(relacy_clock(thread), relacy_clock(threads_running));
  report_event("starts a thread", NULL, NULL, (uint64_t)thread);
  threads_step(NULL);
  return thread;
}

void threads_detach(int thread) {
  if (!threads[thread].is_joinable) model_fail("thread %d is not joinable", thread);
  threads[thread].is_joinable = false;
}

void threads_join(int thread) {
  while (live & bit(thread)) threads_sleep(&threads[thread], NEVER);
  threads_acquire(&threads[thread].at_exit);
  threads_detach(thread);
}

void threads_finish(const void *owner) {
  threads_detach(threads_running);
  threads[threads_running].owner = owner;
}

// A thread that has ended may give its fibre to a new one meanwhile, which clears `owner`.
void threads_await_finished(const void *owner) {
  for (int i = 0; i < MODEL_THREADS; i++) {
    if (i == threads_running) continue;
    while (threads[i].owner == owner && live & bit(i)) threads_sleep(&threads[i], NEVER);
    if (threads[i].owner == owner) threads_acquire(&threads[i].at_exit);
  }
}

bool threads_has_started(int thread) { return used & bit(thread); }
bool threads_is_asleep(int thread) { return threads[thread].channel != NULL; }
bool threads_remain(void) { return live != 0; }

void threads_set_specific(unsigned key, void (*destructor)(void *), void *value) {
  if (key >= MOST_KEYS) model_fail("more than %d thread-specific keys", MOST_KEYS);
  threads[threads_running].specific[key].destructor = destructor;
  threads[threads_running].specific[key].value = value;
}

static void end_thread(void) {
  struct thread *self = &threads[threads_running];
  for (unsigned key = 0; key < MOST_KEYS; key++) {
    void *value = self->specific[key].value;
    if (value && self->specific[key].destructor) self->specific[key].destructor(value);
  }
  report_event("ends", NULL, NULL, 0);
  threads_release(&self->at_exit);
  live &= ~bit(threads_running);
  threads_wake(self);
  give_way();
}

void threads_serve(int fibre) {
  _setjmp(bases[fibre]);
  for (;;) {
    threads[fibre].main(threads[fibre].arg);
    end_thread();
  }
}

void threads_execute(void (*scenario)(void)) {
  for (int i = 0; i < MODEL_THREADS; i++) threads[i] = (struct thread){0};
  used = live = ready = bit(0);
  timed = steps = pauses = 0;
  executions++;
  is_over = false;
  threads_now = SECOND;
  locals_start();
  threads_running = 0;
  if (_setjmp(bases[0]) == 0) {
    scenario();
    end_thread();
  }
  threads_running = -1;
}
