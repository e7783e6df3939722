// A new member of a pool gets its own memory, but the pool's list of them finds none for a page.
#include <criterion/criterion.h>

#include "runtime/sync/bitmap.h"
#include "tests/support/faults.h"
#include "tests/support/pools.h"

Test(bitmap_shortage, a_pool_is_refused_whole) {
  filch_pool_config config = FILCH_POOL_CONFIG_INIT;
  config.workers = FILCH_BITMAP_PAGE + 1;
  filch_pool *pool = NULL;
  for (long granted = FILCH_BITMAP_PAGE; !pool; granted++) {
    fault_after(MEMORY, granted);
    filch_status status = filch_pool_create(&config, &pool);
    fault_clear(MEMORY);
    cr_assert_eq(status, pool ? FILCH_OK : FILCH_NO_MEMORY);
  }
  check_threads_meet(pool, FILCH_BITMAP_PAGE + 2);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(bitmap_shortage, a_caller_runs_its_job_alone) {
  filch_pool *pool = pool_of(FILCH_BITMAP_PAGE);
  fault_after(MEMORY, 1);
  cr_assert_eq(FILCH_RUN(pool, fib, 15), serial_fib(15));
  cr_assert_gt(fault_clear(MEMORY), 0);
  check_threads_meet(pool, 3);
  CHECK_OK(filch_pool_destroy(pool));
}

Test(bitmap_shortage, a_group_is_refused_until_there_is_memory) {
  filch_pool *pool = pool_of(1);
  filch_group *groups[FILCH_BITMAP_PAGE + 1], **last = &groups[FILCH_BITMAP_PAGE];
  for (filch_group **group = groups; group < last; group++) {
    CHECK_OK(filch_group_create(pool, NULL, group));
  }
  fault_after(MEMORY, 1);
  cr_assert_eq(filch_group_create(pool, NULL, last), FILCH_NO_MEMORY);
  fault_clear(MEMORY);
  CHECK_OK(filch_group_create(pool, NULL, last));
  for (size_t i = 0; i < LENGTH(groups); i++) CHECK_OK(filch_group_destroy(groups[i]));
  CHECK_OK(filch_pool_destroy(pool));
}
