#ifndef BENCH_ALLOCATIONS_H
#define BENCH_ALLOCATIONS_H

#include <stddef.h>

/* All that this process has asked of malloc, its relatives and mmap, whether freed since or not. */
size_t bytes_ever_allocated(void);

#endif
