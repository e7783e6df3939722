// A task's flag against sleepers, which have no timeout, and the copy of it that groups read.
#include "runtime/context/flag.h"

#include "runtime/context/context.h"
#include "tests/model/scenario.h"

static _Atomic uint64_t word;
static struct filch_flag flag = {.word = &word};
static struct parcel reason;

// As a cancel does.
static void *raise_flag(void *unused) {
  pack(&reason);
  FETCH_OR(&word, FILCH_FLAG_RAISED, SEQ_CST);
  filch_waitlist_wake(filch_waitlist_at(&word), &word);
  return unused;
}

static void sleep_until_raised(struct filch_flag *own) {
  struct filch_context context = {.flag = own};
  struct filch_outer_context outer = filch_context_enter(&context, NULL);
  EXPECT(filch_sleep(FILCH_FOREVER) == FILCH_INTERRUPTED);
  EXPECT(reason.is_packed);
  filch_context_leave(outer);
}

static void a_raise_meets_a_sleeper(void) {
  pthread_t raiser = start(raise_flag, NULL);
  sleep_until_raised(&flag);
  finish(raiser);
}
MODEL_TESTS(flag, a_raise_meets_a_sleeper, BOUNDED(3, 2), RANDOM(2000))

static struct filch_shared_flag *share(void) {
  struct filch_shared_flag *copy = NULL;
  EXPECT(filch_flag_share(&flag, &copy) && copy);
  return copy;
}

// As a piece that makes a group, and runs a task of that.
static void *share_and_sleep(void *unused) {
  struct filch_shared_flag *copy = share();
  sleep_until_raised(&(struct filch_flag){.shared = copy});
  filch_shared_flag_release(copy);
  return unused;
}

static void a_raise_meets_a_new_copy(void) {
  pthread_t raiser = start(raise_flag, NULL);
  share_and_sleep(NULL);
  filch_flag_end(&flag);
  finish(raiser);
}
MODEL_TEST(flag, a_raise_meets_a_new_copy, BOUNDED(2, 1))

static void two_pieces_make_a_copy(void) {
  pthread_t raiser = start(raise_flag, NULL), other = start(share_and_sleep, NULL);
  share_and_sleep(NULL);
  finish(other);
  filch_flag_end(&flag);
  finish(raiser);
}
MODEL_TEST(flag, two_pieces_make_a_copy, RANDOM(5000))

static void *look_and_release(void *copy) {
  if (filch_flag_is_raised(&(struct filch_flag){.shared = copy})) deliver(&reason);
  filch_shared_flag_release(copy);
  return NULL;
}

// A group that outlives the task finds the copy lowered, however late the cancel was.
static void a_raise_meets_the_end_of_the_task(void) {
  model_explore(false);
  struct filch_shared_flag *copy = share(), *kept = model_choose(2) ? share() : NULL;
  model_explore(true);
  pthread_t raiser = start(raise_flag, NULL), reader = start(look_and_release, copy);
  filch_flag_end(&flag);
  flag = (struct filch_flag){0};  // it was on the task's stack
  finish(raiser);
  finish(reader);
  EXPECT(!filch_flag_is_raised(&(struct filch_flag){.shared = kept}));
  filch_shared_flag_release(kept);
}
MODEL_TEST(flag, a_raise_meets_the_end_of_the_task, BOUNDED(2, 1))

static cue has_started;
static filch_pool *other_pool;

static void sleep_in_fork(void *unused) {
  (void)unused;
  EXPECT(filch_sleep(FILCH_FOREVER) == FILCH_INTERRUPTED);
}

static int sleep_in_group(void *unused) {
  sleep_in_fork(unused);
  return 0;
}

static void await_a_sleeping_group(void *unused) {
  filch_group *group = new_group(other_pool);
  EXPECT(filch_group_spawn(group, sleep_in_group, unused) == FILCH_OK);
  EXPECT(filch_group_destroy(group) == FILCH_OK);
}

static int sleep_in_pieces(void *unused, void **result) {
  (void)result;
  give_cue(&has_started);
  filch_join(other_pool, await_a_sleeping_group, unused, sleep_in_fork, unused);
  return 0;
}

// The pieces run on the executor's own threads, or on those of another pool.
static void every_piece_is_interrupted(void) {
  if (model_choose(2)) other_pool = resting_pool(1);
  filch_executor *executor = new_executor(filch_preset_fixed(other_pool ? 1 : 2));
  filch_future *task = NULL;
  EXPECT(filch_submit(executor, sleep_in_pieces, NULL, &task) == FILCH_OK);
  await_cue(&has_started);
  if (model_choose(2)) model_await_rest();
  EXPECT((model_choose(2) ? filch_future_cancel(task, true, NULL)
                          : filch_executor_shutdown_now(executor, NULL, NULL)) == FILCH_OK);
  filch_future_release(task);
  end_executor(executor);
  destroy_pool(other_pool);
}
MODEL_TEST(flag, every_piece_is_interrupted, RANDOM(2000))
