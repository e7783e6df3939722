// The promises hold in a sandbox that refuses membarrier. Each test filters its own process.
#include <criterion/criterion.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/pools.h"
#include "tests/support/random.h"
#include "tests/support/threads.h"

static void refuse_membarrier(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {LENGTH(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) != 0) {
    cr_skip_test("this kernel has no seccomp filters");
  }
  cr_assert_eq(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0), -1);
}

static void check_promises_and_destroy(filch_pool *pool) {
  uint64_t random = random_seed(0);
  for (unsigned round = 0; round < scaled(200); round++) {
    check_threads_meet(pool, 4);
    spin_for(random_below(&random, 200) * MICROSECOND);
    run_on_worker(pool, do_nothing, NULL);
  }
  cr_assert_eq(FILCH_RUN(pool, fib, 24), serial_fib(24));
  cr_assert_eq(FILCH_RUN(pool, wide_sum, 20000), 10000L * 19999);
  await_asleep(WORKER_NAME);
  check_threads_meet(pool, 4);
  CHECK_OK(filch_pool_destroy(pool));
  AWAIT(thread_count("filch-reclaim") == 0);
}

Test(membarrier, may_be_refused_before_the_first_pool) {
  refuse_membarrier();
  check_promises_and_destroy(pool_of(3));
}

static void await_sleeping_workers(void *unused) {
  (void)unused;
  await_asleep(WORKER_NAME);
}

// Forks made before a worker has met the refusal cannot be rescued, and wait for their owner.
Test(membarrier, may_be_refused_once_a_pool_has_been_at_work) {
  filch_pool *pool = pool_of(3);
  check_threads_meet(pool, 4);
  await_asleep(WORKER_NAME);
  refuse_membarrier();
  cr_assert_eq(FILCH_RUN(pool, fib, 24), serial_fib(24));
  filch_join(pool, await_sleeping_workers, NULL, do_nothing, NULL);
  check_promises_and_destroy(pool);
}
