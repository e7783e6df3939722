// longjmp and pthread_exit, within a task and out of one.
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/host/scenario.h"
#include "tests/host/workout.h"

__attribute__((noinline)) static void jump(void *landing) { longjmp(*(jmp_buf *)landing, 1); }

FILCH_TASK(int, count_landings, (int, depth)) {
  jmp_buf landing;
  if (setjmp(landing) == 0) {
    jump(&landing);
    return 0;
  }
  if (depth == 0) return 1;
  FILCH_FORK(left, count_landings, depth - 1);
  int right = FILCH_CALL(count_landings, depth - 1);
  return FILCH_JOIN(left) + right + 1;
}

SCENARIO(a_task_may_jump_within_its_body) { CHECK(FILCH_RUN(NULL, count_landings, 11) == 4095); }

static void jump_out_of_a_join(void *pool) {
  jmp_buf landing;
  if (setjmp(landing) == 0) filch_join(pool, jump, &landing, do_nothing, NULL);
}

static void must_not_run(void *unused) { (void)unused, _exit(1); }

SCENARIO(a_jump_into_an_outer_join_is_fatal) {
  hold_the_common_pool();
  filch_join(NULL, jump_out_of_a_join, NULL, must_not_run, NULL);
}

SCENARIO(a_jump_into_an_outer_task_is_fatal) {
  hold_the_common_pool();
  filch_executor *executor = executor_of(1);
  CHECK(filch_execute(executor, jump_out_of_a_join, filch_common_pool()) == FILCH_OK);
  run_on(executor, must_not_run, NULL);
}

static void run_thread(void *(*body)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
}

static void *jump_and_end(void *unused) { return jump_out_of_a_join(NULL), unused; }

SCENARIO(the_end_of_a_thread_that_jumped_out_is_fatal) {
  hold_the_common_pool();
  run_thread(jump_and_end);
}

static void end_thread(void *unused) { pthread_exit(unused); }

// The caller's cleanup might free what other threads are working on.
static void *end_in_a_join(void *unused) {
  pthread_cleanup_push(must_not_run, NULL);
  filch_join(NULL, end_thread, NULL, do_nothing, NULL);
  pthread_cleanup_pop(0);
  return unused;
}

SCENARIO(ending_a_thread_in_a_join_is_fatal_at_once) { run_thread(end_in_a_join); }

SCENARIO(ending_a_worker_is_fatal) { run_on(executor_of(1), end_thread, NULL); }
