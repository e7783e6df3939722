#include "tests/model/checker/search.h"

#include "tests/model/checker/relacy.h"
#include "tests/model/checker/report.h"
#include "tests/model/checker/weaken.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static struct model_search plan;
static bool is_exploring, is_short;
static unsigned long steps_explored;

// The bounded search walks the tree of choices depth first. Option 0 is to carry on as usual.
static struct choice { unsigned taken, options; } path[4096];
static size_t path_length, depth;
static unsigned preemptions_left, stale_reads_left;

// The random search draws a temperament for each execution, since no one suits every bug.
static uint64_t seed, random_state;
static unsigned executions_done;
static struct {
  unsigned preempts_one_in, stale_one_in, times_out_one_in, spurious_one_in;  // 0 for never
  uint64_t salt;  // picks the few sites at which threads are preempted far more often
  unsigned hot_one_in;
  bool is_unfair;  // a thread that is preempted waits until the others can do no more
  int64_t clock_step;
} mood;
static int rank[MODEL_THREADS], lowest_rank;

static bool is_random(void) { return plan.executions > 0; }
static unsigned draw(unsigned bound) { return random_below(&random_state, bound); }
static bool one_in(unsigned odds) { return odds && draw(odds) == 0; }

#define ONE_OF(...) ((const unsigned[]){__VA_ARGS__}[draw(LENGTH(((unsigned[]){__VA_ARGS__})))])

void search_begin(const struct model_search *given) {
  plan = *given;
  path_length = 0;
  executions_done = 0;
  steps_explored = 0;
  seed = random_seed(0);
}

void search_begin_execution(void) {
  is_exploring = true;
  is_short = false;
  depth = 0;
  preemptions_left = plan.preemptions;
  stale_reads_left = plan.stale_reads;
  mood.clock_step = 31 * MICROSECOND;
  if (!is_random()) return;

  random_state = random_next(&seed);
  mood.preempts_one_in = ONE_OF(2, 6, 20, 60, 200, 0);
  mood.stale_one_in = ONE_OF(2, 2, 4, 16, 0);
  mood.times_out_one_in = ONE_OF(2, 8, 0);
  mood.spurious_one_in = ONE_OF(4, 0, 0, 0);
  mood.salt = random_next(&random_state);
  mood.hot_one_in = ONE_OF(4, 8, 16, 32);
  mood.is_unfair = one_in(2);
  mood.clock_step = ONE_OF(8, 16, 31, 61, 61) * MICROSECOND;
  lowest_rank = 0;
  for (int i = 0; i < MODEL_THREADS; i++) rank[i] = (int)draw(1000);
}

bool search_advance(void) {
  if (is_random()) return ++executions_done < plan.executions;
  if (depth != path_length) report_failure("the scenario is not deterministic");
  while (path_length > 0 && ++path[path_length - 1].taken == path[path_length - 1].options) {
    path_length--;
  }
  return path_length > 0;
}

static unsigned branch(unsigned options) {
  if (options < 2) return 0;
  if (depth == LENGTH(path)) model_fail("too many choices for a bounded search");
  if (depth == path_length) path[path_length++] = (struct choice){0, options};
  if (path[depth].options != options) model_fail("the scenario is not deterministic");
  return path[depth++].taken;
}

unsigned model_choose(unsigned options) { return is_random() ? draw(options) : branch(options); }

void model_explore(bool on) { is_exploring = on || is_random(); }

static unsigned size_of(unsigned set) { return (unsigned)__builtin_popcount(set); }

static int member(unsigned set, unsigned index) {
  while (index-- > 0) set &= set - 1;
  return __builtin_ctz(set);
}

static int next_after(int running, unsigned ready) {
  unsigned later = ready >> (running + 1) << (running + 1);
  return member(later ? later : ready, 0);
}

static int pick_at_random(unsigned set) {
  if (!mood.is_unfair) return member(set, draw(size_of(set)));
  int best = member(set, 0);
  for (int i = best + 1; i < MODEL_THREADS; i++) {
    if (set >> i & 1 && rank[i] > rank[best]) best = i;
  }
  return best;
}

static bool is_hot(const struct model_site *site) {
  if (!site) return false;
  uint64_t hash = (site->line * 0x9e3779b97f4a7c15U ^ mood.salt) * 0xbf58476d1ce4e5b9U >> 32;
  return (hash & (mood.hot_one_in - 1)) == 0 || ((hash & 3) == 0 && weaken_is_near(site));
}

static int preempt_at_random(int running, unsigned ready, unsigned timed,
                             const struct model_site *site) {
  if (!one_in(is_hot(site) ? 2 : mood.preempts_one_in)) return running;
  if (timed && one_in(mood.times_out_one_in)) ready = timed;
  if (!ready) return running;
  rank[running] = --lowest_rank;
  return pick_at_random(ready);
}

int search_preempt(int running, unsigned ready, unsigned timed, const struct model_site *site) {
  steps_explored += is_exploring;
  if (!(ready | timed) || !is_exploring) return running;
  if (is_random()) return preempt_at_random(running, ready, timed, site);
  unsigned taken = preemptions_left ? branch(1 + size_of(ready | timed)) : 0;
  if (taken == 0) return running;
  preemptions_left--;
  return member(ready | timed, taken - 1);
}

int search_hand_over(int running, unsigned ready) {
  if (is_random()) return pick_at_random(ready);
  return is_exploring ? member(ready, branch(size_of(ready))) : next_after(running, ready);
}

bool search_reads_older(void) {
  if (is_random()) return one_in(mood.stale_one_in);
  if (!is_exploring || !stale_reads_left || !branch(2)) return false;
  stale_reads_left--;
  return true;
}

bool search_wakes_spuriously(void) { return is_random() && one_in(mood.spurious_one_in); }

void model_run_short(bool on) { is_short = on; }
bool search_runs_short(void) { return is_short && model_choose(3) == 1; }

unsigned long search_steps_explored(void) { return steps_explored; }

int64_t search_clock_step(void) { return mood.clock_step; }
