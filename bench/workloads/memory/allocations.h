#ifndef BENCH_ALLOCATIONS_H
#define BENCH_ALLOCATIONS_H

#include <stddef.h>

/* All that was asked of malloc, its relatives and mmap since the first call, whether freed or not.
 */
size_t bytes_ever_allocated(void);

#endif
