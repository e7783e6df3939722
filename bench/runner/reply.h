#ifndef BENCH_REPLY_H
#define BENCH_REPLY_H

#include <stdint.h>

/* Writes the answer and the figures given to bench_report as one line, without flushing it. */
void reply_finish(int64_t answer);

#endif
