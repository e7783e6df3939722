// A walk among a bitset of a bitmap visits the members that enrolled, and in any likely pool no
// more.
#include <criterion/criterion.h>

#include "runtime/sync/bitmap.h"
#include "tests/support/random.h"

enum { EXACT = 512, MOST = 1200 };

struct member {
  bool has_enrolled;
  unsigned visits;
};

static void enrol_some_and_walk(struct member *members, unsigned size, uint64_t *random) {
  struct filch_bitmap bitmap = {0};
  struct filch_shared_bitset shared = {0};
  unsigned one_in = 1 + random_below(random, 40);
  for (unsigned i = 0; i < size; i++) {
    struct filch_bitmap_bit bit;
    cr_assert(filch_bitmap_reserve(&bitmap));
    filch_bitmap_add(&bitmap, &members[i], &bit);
    filch_bitmap_set(bit);
    members[i] = (struct member){.has_enrolled = random_below(random, one_in) == 0};
    if (members[i].has_enrolled) filch_bitset_enrol(&shared, bit.index);
  }
  struct filch_bitset bitset = filch_bitset_copy(&shared);
  struct filch_bitmap_walk walk = filch_bitmap_walk_among(&bitmap, &bitset);
  for (struct member *member; (member = filch_bitmap_next(&walk));) member->visits++;

  filch_bitset_clear(&shared);
  bitset = filch_bitset_copy(&shared);
  walk = filch_bitmap_walk_among(&bitmap, &bitset);
  cr_assert_null(filch_bitmap_next(&walk));
  filch_bitmap_destroy(&bitmap);
}

Test(bitset, is_exact_for_the_first_512_members) {
  uint64_t random = random_seed(0);
  struct member members[EXACT];
  for (unsigned round = 0; round < scaled(50); round++) {
    unsigned size = round == 0 ? EXACT : 1 + random_below(&random, EXACT);
    enrol_some_and_walk(members, size, &random);
    for (unsigned i = 0; i < size; i++) {
      cr_assert_eq(members[i].visits, members[i].has_enrolled, "member %u of %u", i, size);
    }
  }
}

Test(bitset, loses_no_member_of_a_larger_bitmap) {
  uint64_t random = random_seed(0);
  struct member members[MOST];
  for (unsigned round = 0; round < scaled(20); round++) {
    enrol_some_and_walk(members, MOST, &random);
    for (unsigned i = 0; i < MOST; i++) {
      if (members[i].has_enrolled) cr_assert_eq(members[i].visits, 1, "member %u", i);
    }
  }
}
