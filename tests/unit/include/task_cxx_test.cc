// The task macros as a C++17 program uses them. It exits with 0 if every answer is right.
#include <filch/filch.h>

namespace {

struct range {
  long begin, end;
};

FILCH_TASK(long, sum, (range, span)) {
  if (span.end - span.begin == 1) return span.begin;
  long middle = (span.begin + span.end) / 2;
  FILCH_FORK(left, sum, range{span.begin, middle});
  long right = FILCH_CALL(sum, range{middle, span.end});
  return FILCH_JOIN(left) + right;
}

FILCH_TASK(void, fill, (int *const, cells), (const int, count)) {
  if (count == 1) {
    *cells = 1;
    return;
  }
  FILCH_FORK(left, fill, cells, count / 2);
  FILCH_CALL(fill, cells + count / 2, count - count / 2);
  FILCH_JOIN(left);
}

FILCH_TASK(long, small_sum) { return FILCH_CALL(sum, range{0, 4}); }

}  // namespace

int main() {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = 2;
  filch_pool *pool = nullptr;
  if (filch_pool_create(&config, &pool) != FILCH_OK) return 1;

  if (FILCH_RUN(pool, small_sum) != 6) return 1;

  static int cells[100000];
  FILCH_RUN(pool, fill, cells, 100000);
  long filled = 0, total = 0;
  filch_join(
      pool,
      [](void *result) {
        *static_cast<long *>(result) = FILCH_RUN(nullptr, sum, range{0, 100000});
      },
      &total,
      [](void *result) {
        for (int cell : cells) *static_cast<long *>(result) += cell;
      },
      &filled);
  bool right = filled == 100000 && total == 50000L * 99999;
  return filch_pool_destroy(pool) == FILCH_OK && right ? 0 : 1;
}
