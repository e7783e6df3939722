// Every feature that programs are made of.
#ifndef FILCH_TESTS_PROGRAMS_FEATURES_FEATURES_H
#define FILCH_TESTS_PROGRAMS_FEATURES_FEATURES_H

#include "tests/programs/engine/program.h"

// Weights.
enum { NEVER = 0, RARE = 1, UNUSUAL = 60, COMMON = 160, FREQUENT = 480 };

// By file. X(name) is the `name_feature` that the file defines.
// clang-format off
#define FEATURES(X)                                                                             \
  X(nothing) X(sequence) X(pause) X(await_flag) X(mode) X(blocking) X(thread)   /* steps.c */   \
  X(pool) X(executor) X(shutdown)                                               /* venues.c */  \
  X(fork) X(join) X(spawn)                                                      /* forks.c */   \
  X(loop) X(tiles) X(reduce) X(scan) X(sort)                                    /* loops.c */   \
  X(group) X(cancel_group)                                                      /* groups.c */  \
  X(execute) X(submit) X(ready) X(promise) X(cancel)                            /* tasks.c */   \
  X(invoke_all) X(invoke_any)                                                   /* invoke.c */  \
  X(then) X(compose) X(combine) X(recover) X(handle) X(observe) X(series)       /* stages.c */  \
  X(get) X(release) X(completion_queue) X(all_of) X(any_of)                     /* waits.c */   \
  X(timeout) X(watch) X(delay) X(periodic)                                      /* timers.c */  \
  X(sibling_wait) X(stop_under_stage) X(fresh_executor) X(get_chain) X(crowd)   /* corners.c */ \
  X(discard_among_due)                                                                          \
  X(planted)                                                                    /* planted.c */
// clang-format on

#define DECLARE_FEATURE(name) extern const struct feature name##_feature;
FEATURES(DECLARE_FEATURE)

enum { MAX_FEATURES = 128 };

extern const struct feature *const features[];
extern const unsigned feature_count;

#endif
