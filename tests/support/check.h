// Checks that work on any thread. Criterion's own may be used only on the test's.
#ifndef FILCH_TESTS_SUPPORT_CHECK_H
#define FILCH_TESTS_SUPPORT_CHECK_H

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND ((int64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

// A wait that lasts this long is a hang, however loaded the machine is.
#define HANG_TIME (20 * SECOND)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// Ends the test's process, saying where, unless the condition holds.
#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, #condition))

// Polls until the condition holds. For states that no latch can announce.
#define AWAIT(condition)                                                     \
  for (int64_t await_began_ = now_ns(); !(condition);) {                     \
    await_more(await_began_, __FILE__, __LINE__, "hung before " #condition); \
  }

_Noreturn void check_fail(const char *file, int line, const char *what);
void await_more(int64_t began, const char *file, int line, const char *what);

int64_t now_ns(void);
void sleep_for(int64_t duration);
// Keeps the CPU, so that even a few microseconds are accurate.
void spin_for(int64_t duration);

#endif
