/* Preprocessor plumbing for <filch/task.h>. Nothing here is for programs to use. */
#ifndef FILCH_MACROS_H
#define FILCH_MACROS_H

#define FILCH_PASTE_(a, b) FILCH_PASTE_EXPANDED_(a, b)
#define FILCH_PASTE_EXPANDED_(a, b) a##b

/*
 * FILCH_EACH_(M, (t1, n1), (t2, n2), ~) is M(t1, n1) M(t2, n2), for up to eight pairs. A list ends
 * with a mark, because C11 and C++17 do not let `...` be empty.
 */
#define FILCH_EACH_(M, ...) \
  FILCH_PASTE_(FILCH_EACH_, FILCH_TENTH_(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~))(M, __VA_ARGS__)
#define FILCH_TENTH_(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define FILCH_EACH_0(M, mark)
#define FILCH_EACH_1(M, pair, mark) M pair
#define FILCH_EACH_2(M, pair, ...) M pair FILCH_EACH_1(M, __VA_ARGS__)
#define FILCH_EACH_3(M, pair, ...) M pair FILCH_EACH_2(M, __VA_ARGS__)
#define FILCH_EACH_4(M, pair, ...) M pair FILCH_EACH_3(M, __VA_ARGS__)
#define FILCH_EACH_5(M, pair, ...) M pair FILCH_EACH_4(M, __VA_ARGS__)
#define FILCH_EACH_6(M, pair, ...) M pair FILCH_EACH_5(M, __VA_ARGS__)
#define FILCH_EACH_7(M, pair, ...) M pair FILCH_EACH_6(M, __VA_ARGS__)
#define FILCH_EACH_8(M, pair, ...) M pair FILCH_EACH_7(M, __VA_ARGS__)

/* FILCH_IF_NONE_(list)(text) is `text` if the list has no pair, and otherwise nothing. */
#define FILCH_IF_NONE_(...)                                                                  \
  FILCH_TENTH_(__VA_ARGS__, FILCH_DROP_, FILCH_DROP_, FILCH_DROP_, FILCH_DROP_, FILCH_DROP_, \
               FILCH_DROP_, FILCH_DROP_, FILCH_DROP_, FILCH_KEEP_, ~)

/*
 * FILCH_UNLESS_VOID_(type)(text) is `text`, or nothing if `type` is void. The probe is called, and
 * so shifts the choice by one, only when nothing follows the word: `void *` is a value.
 */
#define FILCH_UNLESS_VOID_(type) FILCH_SECOND_(FILCH_PROBE_##type(), FILCH_KEEP_, ~)
#define FILCH_PROBE_void() ~, FILCH_DROP_
#define FILCH_SECOND_(...) FILCH_SECOND_EXPANDED_(__VA_ARGS__)
#define FILCH_SECOND_EXPANDED_(first, second, ...) second
#define FILCH_KEEP_(...) __VA_ARGS__
#define FILCH_DROP_(...)

#ifdef __cplusplus
#include <type_traits>
#define FILCH_STATIC_ASSERT_ static_assert
#define FILCH_IS_PLAIN_(type) std::is_trivially_copyable<type>::value
#define FILCH_DECAYS_(type) (std::is_array<type>::value || std::is_function<type>::value)
#define FILCH_WRITABLE_(type) std::remove_cv_t<type>
#define FILCH_NOEXCEPT_ noexcept
#else
#define FILCH_STATIC_ASSERT_ _Static_assert
#define FILCH_IS_PLAIN_(type) 1
/*
 * The value of an array or a function has another type, which a parameter takes as well. That of an
 * atomic has another type too, but the parameter stays atomic.
 */
#define FILCH_VALUE_OF_(type) ((void)0, *(__typeof__(type) *)0)
#define FILCH_DECAYS_(type)                                                                     \
  (__builtin_types_compatible_p(void (*)(type), void (*)(__typeof__(FILCH_VALUE_OF_(type)))) && \
   !__builtin_types_compatible_p(type, __typeof__(FILCH_VALUE_OF_(type))))
#define FILCH_WRITABLE_(type) type
#define FILCH_NOEXCEPT_
#endif

#endif
