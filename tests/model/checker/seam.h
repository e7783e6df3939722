// Comes first in every file that runs under the checker, and sends its atomics and its calls to the
// system there. The files themselves are the ones that ship.
#ifndef FILCH_TESTS_MODEL_CHECKER_SEAM_H
#define FILCH_TESTS_MODEL_CHECKER_SEAM_H

#define FILCH_MODEL

// Renamed before the system's headers declare them, so the stand-ins get the same prototypes.
#include "tests/model/checker/stand_ins.h"
// The rest.
#include <stdatomic.h>
#include <string.h>

#include "tests/model/checker/atomics.h"

// clang-format off

#define MODEL_SITE(operation, object, order, failure_order)                                        \
  __extension__({                                                                                  \
    static const struct model_site site_ = {                                                       \
        __FILE__, __func__, #object, __LINE__, operation, order, failure_order};                   \
    __attribute__((section("model_sites"), used))                                                  \
    static const struct model_site *const listed_ = &site_;                                        \
    &site_;                                                                                        \
  })

// The comma drops _Atomic from the type.
#define MODEL_TYPE(object) __typeof__((void)0, *(object))
#define MODEL_BITS(object, value) \
  __extension__({ MODEL_TYPE(object) typed_ = (value); (uint64_t)(uintptr_t)typed_; })

#define MODEL_ATOMIC(operation, object, operand, expected, order, failure_order)                   \
  __extension__({                                                                                  \
    (MODEL_TYPE(object))(uintptr_t)model_atomic(                                                   \
        MODEL_SITE(operation, object, order, failure_order), (void *)(object), sizeof *(object),   \
        MODEL_BITS(object, operand), MODEL_BITS(object, expected));                                \
  })
#define MODEL_UPDATE(operation, object, operand, order) \
  MODEL_ATOMIC(operation, object, operand, 0, order, memory_order_relaxed)

#undef atomic_init
#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or_explicit
#undef atomic_fetch_and_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_thread_fence
#undef atomic_signal_fence

#define atomic_init(object, value)                                                                 \
  __extension__({                                                                                  \
    MODEL_TYPE(object) initial_ = (value);                                                         \
    (void)model_memcpy((void *)(object), &initial_, sizeof initial_);                              \
  })
#define atomic_load_explicit(object, order) MODEL_UPDATE(MODEL_LOAD, object, 0, order)
#define atomic_store_explicit(object, value, order) \
  ((void)MODEL_UPDATE(MODEL_STORE, object, value, order))
#define atomic_exchange_explicit(object, value, order) \
  MODEL_UPDATE(MODEL_EXCHANGE, object, value, order)
#define atomic_fetch_add_explicit(object, value, order) MODEL_UPDATE(MODEL_ADD, object, value, order)
#define atomic_fetch_sub_explicit(object, value, order) MODEL_UPDATE(MODEL_SUB, object, value, order)
#define atomic_fetch_or_explicit(object, value, order) MODEL_UPDATE(MODEL_OR, object, value, order)
#define atomic_fetch_and_explicit(object, value, order) MODEL_UPDATE(MODEL_AND, object, value, order)
#define atomic_compare_exchange_strong_explicit(object, expected, desired, success, failure)       \
  __extension__({                                                                                  \
    MODEL_TYPE(object) *place_ = (expected);                                                       \
    MODEL_TYPE(object) wanted_ = *place_;                                                          \
    MODEL_TYPE(object) seen_ = MODEL_ATOMIC(MODEL_CAS, object, desired, wanted_, success, failure);\
    if (seen_ != wanted_) *place_ = seen_;                                                         \
    seen_ == wanted_;                                                                              \
  })
#define atomic_thread_fence(order) model_fence(MODEL_SITE(MODEL_FENCE, , order, memory_order_relaxed))
// Every atomic operation is a call here, which the compiler keeps in order anyway.
#define atomic_signal_fence(order) ((void)0)

// A call gets a site, so that it can be left out. The declaration, which says `void`, stays.
#define filch_barrier(...) MODEL_BARRIER_##__VA_ARGS__
#define MODEL_BARRIER_void (filch_barrier)(void)
#define MODEL_BARRIER_ __extension__({ MODEL_IS_LEFT_OUT || (filch_barrier)(); })
#define MODEL_IS_LEFT_OUT \
  model_leaves_out(MODEL_SITE(MODEL_BARRIER, , memory_order_seq_cst, memory_order_relaxed))

// The same for the function around it, whose declaration's parameter begins with `struct`.
#define filch_fence_owners(arena) MODEL_PICK(MODEL_DECLARES_##arena, MODEL_FENCE_OWNERS, )(arena)
#define MODEL_PICK(...) MODEL_SECOND(__VA_ARGS__)
#define MODEL_SECOND(first, second, ...) second
#define MODEL_DECLARES_struct , (filch_fence_owners),
#define MODEL_FENCE_OWNERS(arena) (MODEL_IS_LEFT_OUT ? (void)0 : (filch_fence_owners)(arena))

// clang-format on

// Defining FILCH_RACE_POINTS instead would also bring in the timers' virtual clock.
#include "deque/atomics/atomics.h"
#undef RACE_POINT
void model_pass_race_point(const char *name);
#define RACE_POINT(name) model_pass_race_point(name)

#endif
