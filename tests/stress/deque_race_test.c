// An owner and three thieves on a deque that keeps growing from two slots and shrinking back.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "deque/deque.h"
#include "runtime/rcu/rcu.h"
#include "tests/support/check.h"
#include "tests/support/race.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"
#include "tests/support/threads.h"

static struct filch_deque deque;
static atomic_bool finished;
static atomic_uint steals;
static atomic_uint *tally;
static bool *was_pushed;  // plain data, which only the deque orders

static void run(void *counter) {
  CHECK(was_pushed[(atomic_uint *)counter - tally]);
  tally_mark(counter);
}

static void keep_stealing(void *unused, unsigned index) {
  (void)unused, (void)index;
  while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
    struct filch_job job;
    filch_rcu_enter();
    bool stole = filch_deque_steal(&deque, &job);
    filch_rcu_leave();
    if (!stole) continue;
    job.fn(job.arg);
    atomic_fetch_add_explicit(&steals, 1, memory_order_relaxed);
  }
}

static void pop(unsigned most) {
  for (struct filch_job job; most > 0 && filch_deque_pop(&deque, &job); most--) job.fn(job.arg);
}

static void check_exactly_once(unsigned jobs) {
  filch_deque_init(&deque, 2, &filch_rcu);
  tally = tally_create(jobs);
  was_pushed = calloc(jobs, sizeof *was_pushed);
  struct team *thieves = team_start(3, keep_stealing, NULL);
  uint64_t random = random_seed(0);
  for (unsigned next = 0; next < jobs;) {
    // Mostly so few that the owner and the thieves fight over the last.
    unsigned batch = 1 + random_below(&random, random_below(&random, 16) ? 3 : 100);
    for (unsigned i = 0; i < batch && next < jobs; i++, next++) {
      was_pushed[next] = true;
      CHECK(filch_deque_push(&deque, (struct filch_job){run, &tally[next]}));
    }
    AWAIT(atomic_load_explicit(&steals, memory_order_relaxed) > 0);
    pop(random_below(&random, 2 * batch + 2));
    if (random_below(&random, 8) == 0) filch_deque_shrink(&deque);
  }
  pop(jobs);
  finished = true;
  team_join(thieves);
  filch_deque_shrink(&deque);
  free(was_pushed);
  tally_finish(tally, jobs);
}

Test(deque_stress, hands_out_each_job_once_at_full_speed) { check_exactly_once(scaled(1000000)); }

Test(deque_stress, hands_out_each_job_once_when_threads_dawdle) {
  race_delay_randomly(16);
  check_exactly_once(scaled(50000));
}
