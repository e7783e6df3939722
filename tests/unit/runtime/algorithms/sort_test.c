// The sort is stable, takes n log n comparisons, and keeps every element whatever happens.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/faults.h"
#include "tests/support/heap.h"
#include "tests/support/parallel.h"
#include "tests/support/random.h"
#include "tests/support/tally.h"

enum shape { RANDOM, SORTED, REVERSED, EQUAL, FEW_VALUED, FALLING_STEPS, LAST_IS_LEAST, SAWTOOTH };
enum { SHAPES = SAWTOOTH + 1 };

// An element begins with its original place, which finds its key, and is filled out from that.
struct array {
  size_t count, size;
  unsigned char *elements;
  uint32_t *keys;
};

static uint32_t key_for(enum shape shape, uint32_t place, uint32_t count, uint64_t *random) {
  uint32_t any = (uint32_t)random_next(random);
  uint32_t keys[SHAPES] = {
      any, place, count - place, 7, any % 4, (count - place) / 3, (place + 1) % count, place % 1000,
  };
  return keys[shape];
}

static uint32_t place_of(const void *element) {
  uint32_t place;
  memcpy(&place, element, sizeof place);
  return place;
}

static struct array make_array(enum shape shape, uint32_t count, size_t size) {
  struct array array = {count, size, malloc(count * size + !count), malloc((count + 1) * 4UL)};
  uint64_t random = random_seed(count);
  for (uint32_t place = 0; place < count; place++) {
    array.keys[place] = key_for(shape, place, count, &random);
    memset(array.elements + place * size, (int)(place % 251), size);
    memcpy(array.elements + place * size, &place, sizeof place);
  }
  return array;
}

static int by_key(const void *a, const void *b, void *context) {
  const struct array *array = context;
  CHECK(place_of(a) < array->count && place_of(b) < array->count);
  uint32_t left = array->keys[place_of(a)];
  uint32_t right = array->keys[place_of(b)];
  return (left > right) - (left < right);
}

static void check_all_kept(struct array *array) {
  atomic_uint *tally = tally_create(array->count + 1);
  for (size_t i = 0; i < array->count; i++) {
    const unsigned char *element = array->elements + i * array->size;
    CHECK(place_of(element) < array->count);
    tally_mark(&tally[place_of(element)]);
    for (size_t at = 4; at < array->size; at++) CHECK(element[at] == place_of(element) % 251);
  }
  tally_finish(tally, array->count);
  free(array->elements);
  free(array->keys);
}

static void check_sorted_stably(struct array *array) {
  for (size_t i = 1; i < array->count; i++) {
    const unsigned char *element = array->elements + i * array->size;
    int order = by_key(element - array->size, element, array);
    CHECK(order < 0 || (order == 0 && place_of(element - array->size) < place_of(element)));
  }
  check_all_kept(array);
}

static struct array random_array(uint64_t *random) {
  static const size_t sizes[] = {4, 4, 5, 8, 8, 12, 16, 40, 129, 2100};
  size_t size = sizes[random_below(random, LENGTH(sizes))];
  uint32_t count = random_below(random, 2U << random_below(random, size > 100 ? 9 : 15));
  return make_array(random_below(random, SHAPES), count, size);
}

static void check_random_arrays(filch_pool *pool) {
  uint64_t random = random_seed(filch_pool_workers(pool));
  for (unsigned round = 0; round < scaled(150); round++) {
    struct array array = random_array(&random);
    filch_sort(pool, array.elements, array.count, array.size, by_key, &array);
    check_sorted_stably(&array);
  }
}

Test(sort, is_stable_for_any_shape_and_size) { for_pools_of_many_sizes(check_random_arrays); }

Test(sort, stands_in_for_qsort_r) {
  __typeof__(qsort_r) *sort = filch_qsort_r;
  for (uint32_t count = 0; count < 600; count++) {
    struct array array = make_array(count % 2 ? FEW_VALUED : RANDOM, count, 8);
    sort(array.elements, array.count, array.size, by_key, &array);
    check_sorted_stably(&array);
  }
}

static int by_byte(const void *a, const void *b, void *unused) {
  (void)unused;
  return *(const char *)a - *(const char *)b;
}

Test(sort, sorts_single_bytes) {
  char word[] = "workstealing";
  filch_qsort_r(word, strlen(word), 1, by_byte, NULL);
  cr_assert_str_eq(word, "aegiklnorstw");
}

static int by_pointed_key(const void *a, const void *b, void *unused) {
  (void)unused;
  uint32_t left = **(uint32_t *const *)a;
  uint32_t right = **(uint32_t *const *)b;
  return (left > right) - (left < right);
}

Test(sort, sorts_pointers_by_what_they_point_to) {
  enum { COUNT = 30011 };
  static uint32_t *pointers[COUNT];
  struct array array = make_array(RANDOM, COUNT, 4);
  for (size_t i = 0; i < COUNT; i++) pointers[i] = &array.keys[i];
  filch_qsort_r((void *)pointers, COUNT, sizeof(uint32_t *), by_pointed_key, NULL);
  for (size_t i = 0; i < COUNT; i++) {
    ((uint32_t *)array.elements)[i] = (uint32_t)(pointers[i] - array.keys);
  }
  check_sorted_stably(&array);
}

static atomic_ulong comparisons;

static int by_key_counting(const void *a, const void *b, void *array) {
  atomic_fetch_add_explicit(&comparisons, 1, memory_order_relaxed);
  return by_key(a, b, array);
}

Test(sort, compares_n_log_n_times_at_most) {
  enum { LOG = 15, COUNT = (1 << LOG) - 77 };
  for (enum shape shape = 0; shape <= SAWTOOTH; shape++) {
    struct array array = make_array(shape, COUNT, 4);
    comparisons = 0;
    filch_qsort_r(array.elements, COUNT, 4, by_key_counting, &array);
    bool is_one_run = shape == SORTED || shape == REVERSED || shape == EQUAL;
    cr_assert_leq(comparisons, is_one_run ? COUNT : COUNT * LOG * 5 / 4, "shape %d", shape);
    check_sorted_stably(&array);
  }
}

// It lies once in `rarity` calls.
static unsigned rarity;

static int by_whim(const void *a, const void *b, void *array) {
  static _Thread_local uint64_t random;
  if (!random) random = random_seed(rarity);
  int truth = by_key(a, b, array);
  return random_below(&random, rarity) ? truth : (int)random_below(&random, 3) - 1;
}

Test(sort, keeps_every_element_under_an_inconsistent_comparator) {
  filch_pool *pool = pool_of(3);
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(400); round++) {
    struct array array = random_array(&random);
    rarity = 1U << random_below(&random, 10);
    if (round % 4 == 0) fault_after(MEMORY, 0);
    filch_sort(pool, array.elements, array.count, array.size, by_whim, &array);
    fault_clear(MEMORY);
    check_all_kept(&array);
  }
  CHECK_OK(filch_pool_destroy(pool));
}

Test(sort, is_stable_without_memory) {
  filch_pool *pool = pool_of(3);
  uint64_t random = random_seed(1);
  long refused = 0;
  for (unsigned round = 0; round < scaled(200); round++) {
    if (round == 10) check_threads_meet(pool, 4);  // from now on there are frames to fork into
    struct array array = random_array(&random);
    fault_after(MEMORY, 0);
    filch_sort(pool, array.elements, array.count, array.size, by_key, &array);
    refused += fault_clear(MEMORY);
    check_sorted_stably(&array);
  }
  CHECK(refused > 0);
  CHECK_OK(filch_pool_destroy(pool));
}

static atomic_long heap_peak;

static int by_key_watching_the_heap(const void *a, const void *b, void *array) {
  if (place_of(a) % 4096 == 0 && place_of(b) % 64 == 0) {
    long now = heap_in_use();
    if (now > heap_peak) heap_peak = now;
  }
  return by_key(a, b, array);
}

Test(sort, borrows_one_copy_of_the_array) {
  enum { COUNT = 1 << 16, SIZE = 64 };
  filch_pool *pool = pool_of(1);
  struct array array = make_array(FALLING_STEPS, COUNT, SIZE);
  long before = heap_in_use();
  filch_sort(pool, array.elements, COUNT, SIZE, by_key_watching_the_heap, &array);
  CHECK(heap_peak > before && heap_peak - before < (long)COUNT * SIZE + 256 * KIB);
  check_sorted_stably(&array);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(sort, names_a_bad_argument_and_does_nothing) {
  char word[] = "ba";
  filch_qsort_r(NULL, 0, 1, by_byte, NULL);
  cr_assert_str_eq(filch_last_error(), "");
  filch_qsort_r(word, 2, 1, NULL, NULL);
  CHECK_ERROR_NAMES("compare is NULL");
  filch_qsort_r(NULL, 2, 1, by_byte, NULL);
  CHECK_ERROR_NAMES("base is NULL");
  filch_qsort_r(word, 2, 0, by_byte, NULL);
  CHECK_ERROR_NAMES("size is 0");
  filch_qsort_r(word, SIZE_MAX / 2, 4, by_byte, NULL);
  CHECK_ERROR_NAMES("exceeds any array");
  cr_assert_str_eq(word, "ba");
}
