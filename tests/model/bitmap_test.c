// A bitmap that grows by a page while others look. The other scenarios never fill the first.
#include "runtime/sync/bitmap.h"

#include "tests/model/scenario.h"

static struct filch_bitmap bitmap;
static struct parcel newcomer;
static _Atomic bool has_looked;
static bool saw_the_look;

static void *join_and_flag(void *unused) {
  struct filch_bitmap_bit bit;
  EXPECT(filch_bitmap_reserve(&bitmap));
  filch_bitmap_add(&bitmap, pack(&newcomer).arg, &bit);
  filch_bitmap_set(bit);
  saw_the_look = LOAD(&has_looked, SEQ_CST);
  return unused;
}

static void *find_flagged(void) {
  if (model_choose(2)) return filch_bitmap_clear_first(&bitmap);
  struct filch_bitmap_walk walk = filch_bitmap_walk(&bitmap, FILCH_BITMAP_PAGE);
  return filch_bitmap_next(&walk);
}

// As with a sleeper and a producer, at least one must see the other.
static void a_look_misses_no_new_page(void) {
  model_explore(false);
  struct filch_bitmap_bit bit;
  for (int i = 0; i < FILCH_BITMAP_PAGE; i++) filch_bitmap_add(&bitmap, &bitmap, &bit);
  model_explore(true);
  pthread_t other = start(join_and_flag, NULL);
  STORE(&has_looked, true, SEQ_CST);
  unsigned way = model_choose(3);
  struct parcel *found = way == 0   ? find_flagged()
                         : way == 1 ? filch_bitmap_at(&bitmap, FILCH_BITMAP_PAGE)
                                    : NULL;
  if (found) deliver(found);
  bool saw_the_flag = way == 0 ? found != NULL : filch_bitmap_any_set(&bitmap);
  finish(other);
  EXPECT(saw_the_flag || saw_the_look);
  filch_bitmap_destroy(&bitmap);
}
MODEL_TESTS(bitmap, a_look_misses_no_new_page, BOUNDED(3, 2), RANDOM(2000))

static struct filch_bitmap_bit own_bit;
static _Atomic bool has_work;

static void *add_work_and_confirm(void *unused) {
  STORE(&has_work, true, SEQ_CST);
  filch_bitmap_keep_set(own_bit);
  return unused;
}

static void a_member_with_work_is_never_cleared(void) {
  filch_bitmap_add(&bitmap, &bitmap, &own_bit);
  if (model_choose(2)) filch_bitmap_set(own_bit);
  pthread_t member = start(add_work_and_confirm, NULL);
  for (int look = 0; look < 2; look++) {
    filch_bitmap_begin_clear(&bitmap, FILCH_EVERYONE);
    if (!LOAD(&has_work, SEQ_CST)) filch_bitmap_finish_clear(own_bit);
  }
  finish(member);
  EXPECT(filch_bitmap_is_set(own_bit));
}
MODEL_TEST(bitmap, a_member_with_work_is_never_cleared, BOUNDED(3, 2))
