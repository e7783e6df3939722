// A roster that grows by a page while others look. The other scenarios never fill the first.
#include "runtime/sync/bitmap.h"

#include "tests/model/scenario.h"

static struct filch_roster roster;
static struct parcel newcomer;
static _Atomic bool has_looked;
static bool saw_the_look;

static void *join_and_flag(void *unused) {
  struct filch_roster_seat seat;
  EXPECT(filch_roster_reserve(&roster));
  filch_roster_add(&roster, pack(&newcomer).arg, &seat);
  filch_roster_flag(seat);
  saw_the_look = LOAD(&has_looked, SEQ_CST);
  return unused;
}

static void *find_flagged(void) {
  if (model_choose(2)) return filch_roster_unflag_first(&roster);
  struct filch_roster_walk walk = filch_roster_walk(&roster, FILCH_ROSTER_PAGE);
  return filch_roster_next(&walk);
}

// As with a sleeper and a producer, at least one must see the other.
static void a_look_misses_no_new_page(void) {
  model_explore(false);
  struct filch_roster_seat seat;
  for (int i = 0; i < FILCH_ROSTER_PAGE; i++) filch_roster_add(&roster, &roster, &seat);
  model_explore(true);
  pthread_t other = start(join_and_flag, NULL);
  STORE(&has_looked, true, SEQ_CST);
  unsigned way = model_choose(3);
  struct parcel *found = way == 0   ? find_flagged()
                         : way == 1 ? filch_roster_at(&roster, FILCH_ROSTER_PAGE)
                                    : NULL;
  if (found) deliver(found);
  bool saw_the_flag = way == 0 ? found != NULL : filch_roster_any_flagged(&roster);
  finish(other);
  EXPECT(saw_the_flag || saw_the_look);
  filch_roster_destroy(&roster);
}
MODEL_TESTS(roster, a_look_misses_no_new_page, BOUNDED(3, 2), RANDOM(2000))

static struct filch_roster_seat own_seat;
static _Atomic bool has_work;

static void *add_work_and_confirm(void *unused) {
  STORE(&has_work, true, SEQ_CST);
  filch_roster_confirm(own_seat);
  return unused;
}

static void a_member_with_work_is_never_dismissed(void) {
  filch_roster_add(&roster, &roster, &own_seat);
  if (model_choose(2)) filch_roster_flag(own_seat);
  pthread_t member = start(add_work_and_confirm, NULL);
  for (int look = 0; look < 2; look++) {
    filch_roster_doubt(&roster, FILCH_EVERYONE);
    if (!LOAD(&has_work, SEQ_CST)) filch_roster_dismiss(own_seat);
  }
  finish(member);
  EXPECT(filch_roster_is_flagged(own_seat));
}
MODEL_TEST(roster, a_member_with_work_is_never_dismissed, BOUNDED(3, 2))
