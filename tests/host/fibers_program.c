// Two ucontext fibers that share the main thread.
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

enum { STACK_BYTES = 1 << 20, ROUNDS = 20 };

static ucontext_t fibers[2];
static int running;

static void switch_fibers(void) {
  int from = running;
  running = !from;
  CHECK(swapcontext(&fibers[from], &fibers[running]) == 0);
}

// The caller goes on as the first.
static void make_second_fiber(void (*body)(void)) {
  CHECK(getcontext(&fibers[1]) == 0);
  fibers[1].uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
  makecontext(&fibers[1], body, 0);
}

static void compute_and_switch(void) {
  for (;;) {
    compute_in(NULL);
    switch_fibers();
  }
}

SCENARIO(fibers_may_switch_between_calls) {
  make_second_fiber(compute_and_switch);
  for (int round = 0; round < ROUNDS; round++) {
    compute_in(NULL);
    switch_fibers();
  }
}

static void visit_second_fiber(size_t begin, size_t end, void *visits) {
  (void)end;
  if (begin > 0) return;  // the first piece is always the caller's
  switch_fibers();
  ++*(int *)visits;
}

SCENARIO(a_body_may_switch_if_calls_nest) {
  make_second_fiber(compute_and_switch);
  int visits = 0;
  for (int round = 0; round < ROUNDS; round++) filch_for(NULL, 0, 64, visit_second_fiber, &visits);
  CHECK(visits == ROUNDS);
}

// Each fiber switches in the first function that it is called back in. No other may run.
static void switch_once(void *unused) {
  (void)unused;
  static bool has_switched[2];
  if (has_switched[running]) _exit(1);
  has_switched[running] = true;
  switch_fibers();
}

static void range(size_t begin, size_t end, void *ctx) { (void)begin, (void)end, switch_once(ctx); }
static int member(void *arg) { return switch_once(arg), 0; }

static void in_loop(void) { filch_for(NULL, 0, 64, range, NULL); }
static void in_last_piece(void) { filch_for(NULL, 0, 1, range, NULL); }
static void in_join(void) { filch_join(NULL, switch_once, NULL, switch_once, NULL); }

static void in_group(void) {
  filch_group *group;
  CHECK(filch_group_create(NULL, NULL, &group) == FILCH_OK);
  CHECK(filch_group_spawn(group, member, NULL) == FILCH_OK);
  filch_group_wait(group, NULL);
}

// A leaf of the sort goes on comparing, but it must be the last.
static int compare(const void *a, const void *b, void *calls) {
  int call = ++*(int *)calls;
  if (call == 100) switch_once(NULL);
  if (call == 3000) _exit(1);
  return *(const int *)a - *(const int *)b;
}

static void in_sort(void) {
  int items[4096], calls = 0;
  for (size_t i = 0; i < LENGTH(items); i++) items[i] = (int)(i * 7 % 11);
  filch_qsort_r(items, LENGTH(items), sizeof *items, compare, &calls);
}

static void interleave(void (*first)(void), void (*second)(void)) {
  hold_the_common_pool();
  make_second_fiber(second);
  first();
}

SCENARIO(interleaved_loops_are_fatal) { interleave(in_loop, in_loop); }
SCENARIO(interleaved_joins_are_fatal) { interleave(in_join, in_join); }
SCENARIO(interleaved_sorts_are_fatal) { interleave(in_sort, in_sort); }
SCENARIO(interleaved_groups_are_fatal) { interleave(in_group, in_group); }
SCENARIO(a_loop_interleaved_with_a_group_is_fatal) { interleave(in_last_piece, in_group); }

SCENARIO(resuming_a_loop_whose_job_has_ended_is_fatal) {
  interleave(in_last_piece, in_last_piece);
  switch_fibers();
}
