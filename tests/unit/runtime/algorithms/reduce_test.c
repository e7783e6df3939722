// Reductions and scans agree with serial code, and with themselves on every pool.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/support/faults.h"
#include "tests/support/parallel.h"
#include "tests/support/random.h"

// The map x -> scale * x + shift. Composing maps is associative, and does not commute.
struct map {
  uint64_t scale, shift;
};

// A value is a map, and padding to the size under test.
struct value {
  struct map map;
  char padding[5000];
};

static const struct value identity = {.map = {1, 0}};
static const size_t value_sizes[] = {sizeof(struct map), 72, sizeof(struct value)};

struct problem {
  size_t begin, count;
  size_t shortest;  // that a piece may be
  uint64_t *items;
  filch_loop_options options;
  filch_reducer reducer;
};

static void compose(void *left, const void *right, void *unused) {
  (void)unused;
  struct map *first = left;
  const struct map *then = right;
  *first = (struct map){first->scale * then->scale, first->shift * then->scale + then->shift};
}

static void add_item(struct map *map, uint64_t item) {
  compose(map, &(struct map){item | 1, item}, NULL);
}

static void fold_maps(size_t begin, size_t end, void *value, void *context) {
  const struct problem *problem = context;
  CHECK(begin < end && end - begin >= problem->shortest);
  for (; begin < end; begin++) add_item(value, problem->items[begin - problem->begin]);
}

// In place, so that a fold that came after it would go wrong.
static void emit_maps(size_t begin, size_t end, void *value, void *context) {
  const struct problem *problem = context;
  CHECK(begin < end && end - begin >= problem->shortest);
  for (; begin < end; begin++) {
    uint64_t *item = &problem->items[begin - problem->begin];
    add_item(value, *item);
    *item = ((struct map *)value)->shift;
  }
}

static struct problem make_problem(size_t begin, size_t count, size_t value_size) {
  struct problem problem = {begin,
                            count,
                            1,
                            malloc((count + 1) * sizeof(uint64_t)),
                            FILCH_LOOP_OPTIONS_INIT,
                            {value_size, &identity, fold_maps, compose}};
  uint64_t random = random_seed(count);
  for (size_t i = 0; i < count; i++) problem.items[i] = random_next(&random);
  return problem;
}

static void solve_and_check(filch_pool *pool, struct problem *problem) {
  size_t end = problem->begin + problem->count;
  struct value reduced;
  struct value total;
  CHECK_OK(filch_reduce(pool, problem->begin, end, &problem->reducer, problem, &reduced,
                        &problem->options));
  CHECK_OK(filch_scan(pool, problem->begin, end, &problem->reducer, emit_maps, problem, &total,
                      &problem->options));

  struct map expected = identity.map;
  uint64_t random = random_seed(problem->count);
  for (size_t i = 0; i < problem->count; i++) {
    add_item(&expected, random_next(&random));
    CHECK(problem->items[i] == expected.shift);
  }
  CHECK(reduced.map.scale == expected.scale && reduced.map.shift == expected.shift);
  CHECK(total.map.scale == expected.scale && total.map.shift == expected.shift);
  free(problem->items);
}

static void check_random_problems(filch_pool *pool) {
  uint64_t random = random_seed(filch_pool_workers(pool));
  for (unsigned round = 0; round < 4 + scaled(120); round++) {
    size_t count = round < 4 ? round : random_below(&random, 2U << random_below(&random, 19));
    struct problem problem = make_problem(round % 2 ? SIZE_MAX - count : 3, count,
                                          value_sizes[random_below(&random, LENGTH(value_sizes))]);
    size_t grain = round % 3 ? 0 : random_below(&random, 2U << random_below(&random, 13));
    problem.options.min_grain = grain;
    problem.options.any_grouping = random_below(&random, 3) == 0;
    problem.shortest = grain < count ? grain : count;
    solve_and_check(pool, &problem);
  }
}

Test(reduce, and_scan_agree_with_serial_code) { for_pools_of_many_sizes(check_random_problems); }

Test(reduce, and_scan_are_right_without_memory) {
  for (size_t i = 0; i < LENGTH(value_sizes); i++) {
    filch_pool *pool = pool_of(2);
    struct problem problem = make_problem(0, 300001, value_sizes[i]);
    fault_after(MEMORY, 0);
    solve_and_check(pool, &problem);
    CHECK(fault_clear(MEMORY) > 0);
    CHECK_OK(filch_pool_destroy(pool));
  }
}

Test(reduce, gives_the_identity_for_a_reversed_range) {
  filch_reducer reducer = {sizeof(struct map), &identity, fold_maps, compose};
  struct map result = {7, 7};
  CHECK_OK(filch_reduce(NULL, 9, 2, &reducer, NULL, &result, NULL));
  CHECK(result.scale == 1 && result.shift == 0);
}

// Of such different sizes that another grouping would round differently.
static double term(size_t index) {
  return (double)(index * 2654435761U % 1000003) / (double)(1 + index * index % 977) / 7;
}

static void fold_terms(size_t begin, size_t end, void *sum, void *unused) {
  (void)unused;
  for (; begin < end; begin++) *(double *)sum += term(begin);
}

static uint64_t bits_of(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

static void emit_terms(size_t begin, size_t end, void *sum, void *digest) {
  uint64_t own = 0;
  for (; begin < end; begin++) own += bits_of(*(double *)sum += term(begin));
  atomic_fetch_add((_Atomic uint64_t *)digest, own);
}

static void add_doubles(void *left, const void *right, void *unused) {
  (void)unused;
  *(double *)left += *(const double *)right;
}

static const filch_reducer summer = {sizeof(double), &(const double){0}, fold_terms, add_doubles};

static void check_same_bits(filch_pool *pool) {
  static const size_t counts[] = {1000, 50001, 1200007};
  static uint64_t first_seen[LENGTH(counts)];
  for (size_t i = 0; i < 2 * LENGTH(counts); i++) {
    size_t which = i % LENGTH(counts);
    double sum;
    double total;
    _Atomic uint64_t digest = 0;
    CHECK_OK(filch_reduce(pool, 0, counts[which], &summer, NULL, &sum, NULL));
    CHECK_OK(
        filch_scan(pool, 0, counts[which], &summer, emit_terms, (void *)&digest, &total, NULL));
    uint64_t seen = (bits_of(sum) * 31 + bits_of(total)) * 31 + digest;
    if (!first_seen[which]) first_seen[which] = seen;
    CHECK(seen == first_seen[which]);
  }
}

Test(reduce, and_scan_give_the_same_bits_on_every_pool) {
  double serial = 0;
  double grouped;
  fold_terms(0, 50001, &serial, NULL);
  CHECK_OK(filch_reduce(NULL, 0, 50001, &summer, NULL, &grouped, NULL));
  CHECK(bits_of(serial) != bits_of(grouped));  // so the grouping shows

  for_pools_of_many_sizes(check_same_bits);
  filch_pool *pool = pool_of(1);
  fault_after(MEMORY, 0);
  check_same_bits(pool);
  fault_clear(MEMORY);
  CHECK_OK(filch_pool_destroy(pool));
}

static void count_and_stop(size_t begin, size_t end, void *count, void *stop) {
  *(double *)count += (double)(end - begin);
  filch_stop_request(stop);
}

Test(reduce, and_scan_end_at_a_stop) {
  filch_pool *pool = pool_of(1);
  filch_stop stop = FILCH_STOP_INIT;
  filch_loop_options options = FILCH_LOOP_OPTIONS_INIT;
  options.stop = &stop;
  filch_reducer counter = summer;
  counter.fold = count_and_stop;
  double count;
  CHECK(filch_reduce(pool, 0, 64, &counter, &stop, &count, &options) == FILCH_CANCELLED);
  CHECK(count == 1 || count == 2);
  stop = (filch_stop)FILCH_STOP_INIT;
  CHECK(filch_scan(pool, 0, SIZE_MAX, &counter, count_and_stop, &stop, &count, &options) ==
        FILCH_CANCELLED);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(reduce, names_a_bad_argument) {
  double sum = 0;
  const struct {
    filch_reducer reducer;
    const char *complaint;
  } cases[] = {
      {{0, summer.identity, fold_terms, add_doubles}, "reducer.value_size"},
      {{8, NULL, fold_terms, add_doubles}, "reducer.identity is NULL"},
      {{8, &sum, fold_terms, add_doubles}, "reducer.identity is also"},
      {{8, summer.identity, NULL, add_doubles}, "reducer.fold"},
      {{8, summer.identity, fold_terms, NULL}, "reducer.combine"},
  };
  for (size_t i = 0; i < LENGTH(cases); i++) {
    CHECK_INVALID(filch_reduce(NULL, 0, 9, &cases[i].reducer, NULL, &sum, NULL),
                  cases[i].complaint);
  }
  CHECK_INVALID(filch_reduce(NULL, 0, 9, NULL, NULL, &sum, NULL), "reducer is NULL");
  CHECK_INVALID(filch_reduce(NULL, 0, 9, &summer, NULL, NULL, NULL), "result is NULL");
  CHECK_INVALID(filch_scan(NULL, 0, 9, &summer, NULL, NULL, &sum, NULL), "emit is NULL");
  CHECK_INVALID(filch_scan(NULL, 0, 9, &summer, fold_terms, NULL, NULL, NULL), "total is NULL");
}
