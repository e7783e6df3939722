/* A computing thread on every CPU. They are the driver's, so every contender meets the same ones
 * and is not charged for their time. */
#ifndef BENCH_NEIGHBOURS_H
#define BENCH_NEIGHBOURS_H

void neighbours_start(void);
void neighbours_stop(void);

#endif
