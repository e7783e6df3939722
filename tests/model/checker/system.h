// Stand-ins for the kernel, pthreads and liburcu. Each orders no more than the real one promises.
#ifndef FILCH_TESTS_MODEL_CHECKER_SYSTEM_H
#define FILCH_TESTS_MODEL_CHECKER_SYSTEM_H

void system_reset(void);

#endif
