#ifndef BENCH_RESIDENT_H
#define BENCH_RESIDENT_H

/* The anonymous memory that this process has resident. */
double anonymous_kib(void);

/* Sleeps for longer than an idle library holds on to memory. */
void let_memory_settle(void);

#endif
