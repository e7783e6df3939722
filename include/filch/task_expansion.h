/*
 * What a task expands to: typed wrappers around <filch/frame.h>. Nothing here is for programs to
 * use. The cursor is a hidden argument of every task, so that it stays in a register.
 */
#ifndef FILCH_TASK_EXPANSION_H
#define FILCH_TASK_EXPANSION_H

#include <assert.h>
#include <filch/frame.h>
#include <filch/macros.h>

/*
 * gcc inlines a recursive function into itself, and clang does not. There, a task calls its twin,
 * a second copy that calls the task, and clang is willing to inline that.
 */
#ifdef __clang__
#define FILCH_UNROLL_ true
#else
#define FILCH_UNROLL_ false
#endif

/*
 * A body must be inlined early for that to work, but gcc rejects a forced inlining of one that
 * calls setjmp. So it is not forced where that is a macro, which the probe tells by having
 * expanded.
 */
#ifdef __clang__
#define FILCH_BODY_INLINE_ FILCH_INLINE_
#else
#define FILCH_BODY_INLINE_ \
  FILCH_SECOND_(FILCH_PASTE_(FILCH_PROBE_, setjmp(~)), static inline __attribute__((unused)), ~)
#define FILCH_PROBE_setjmp(buffer) ~, FILCH_INLINE_
#endif

/* Kept by the compiler, and by a linker that drops unused sections. */
#if __has_attribute(retain)
#define FILCH_RETAINED_ __attribute__((used, retain))
#else
#define FILCH_RETAINED_ __attribute__((used))
#endif

/* clang-format off */

/* Ways to write out the (type, name) pairs. The first three begin with a comma. */
#define FILCH_PARAMETERS_(...) FILCH_EACH_(FILCH_PARAMETER_, __VA_ARGS__)
#define FILCH_PARAMETER_(type, name) , type name
#define FILCH_PASSED_(...) FILCH_EACH_(FILCH_PASS_, __VA_ARGS__)
#define FILCH_PASS_(type, name) , name
#define FILCH_UNPACKED_(...) FILCH_EACH_(FILCH_UNPACK_, __VA_ARGS__)
#define FILCH_UNPACK_(type, name) , filch_args_->name
#define FILCH_FIELD_(type, name) FILCH_WRITABLE_(type) name; /* NOLINT(*-macro-parentheses) */
#define FILCH_LISTED_(...) FILCH_EACH_(FILCH_LIST_, __VA_ARGS__) FILCH_IF_NONE_(__VA_ARGS__)(0)
#define FILCH_LIST_(type, name) name,
#define FILCH_STORE_(type, name)                                                                   \
  __builtin_memcpy(filch_at_->payload + offsetof(filch_args_type_, name), &(name), sizeof(type));

/* Every call passes one more argument, which inlining removes, so that `...` is never empty. */
#define FILCH_END_ false
#define FILCH_END_PARAMETER_ bool filch_end_ __attribute__((unused))
#define FILCH_RUN_(pool, task, ...) task##_filch_run(pool, __VA_ARGS__)
#define FILCH_CALL_(task, ...) task##_filch_call(filch_unroll_, filch_cursor_, __VA_ARGS__)
#define FILCH_FORK_INTO_(handle, task, ...) task##_filch_fork(filch_cursor_, &(handle), __VA_ARGS__)
#define FILCH_FORK_(handle, join, task, ...)                                                       \
  FILCH_HANDLE(task) handle;                                                                       \
  task##_filch_join_fn *const join = task##_filch_join; /* NOLINT(*-macro-parentheses) */          \
  FILCH_FORK_INTO_(handle, task, __VA_ARGS__)

#define FILCH_RETURN_(type) FILCH_UNLESS_VOID_(type)(return)

#define FILCH_DECLARE_(linkage, type, task, ...)                                                   \
  FILCH_UNLESS_VOID_(type)(FILCH_MUST_BE_VALUE_(type, "the result of task " #task);)               \
  FILCH_EACH_(FILCH_CHECK_ARGUMENT_, __VA_ARGS__)                                                  \
  FILCH_DECLARE_TYPES_(type, task, __VA_ARGS__)                                                    \
  FILCH_DECLARE_CALL_(linkage, type, task, __VA_ARGS__)                                            \
  FILCH_DECLARE_FORK_(type, task, __VA_ARGS__)                                                     \
  FILCH_DECLARE_JOIN_(type, task, __VA_ARGS__)                                                     \
  FILCH_DECLARE_RUN_(type, task, __VA_ARGS__)                                                      \
  FILCH_UNLESS_VOID_(type)(FILCH_MUST_FIT_(type, "the result of task " #task);)                    \
  FILCH_MUST_FIT_(struct task##_filch_args, "the arguments of task " #task)

/* As a parameter it would be a pointer, and a frame would get that in place of the elements. */
#define FILCH_MUST_BE_VALUE_(type, what)                                                           \
  FILCH_STATIC_ASSERT_(!FILCH_DECAYS_(type),                                                       \
      what " must not be an array or a function: use a pointer, or put the array in a struct")
#define FILCH_CHECK_ARGUMENT_(type, name) FILCH_MUST_BE_VALUE_(type, "task argument " #name);

#define FILCH_MUST_FIT_(type, what)                                                                \
  FILCH_STATIC_ASSERT_(sizeof(type) <= FILCH_FRAME_BYTES && FILCH_IS_PLAIN_(type),                 \
                       what " must fit in a frame of 80 plain bytes: use a pointer instead")

#define FILCH_DECLARE_TYPES_(type, task, ...)                                                      \
  struct task##_filch_args {                                                                       \
    FILCH_EACH_(FILCH_FIELD_, __VA_ARGS__) FILCH_IF_NONE_(__VA_ARGS__)(char filch_none_;)          \
  };                                                                                               \
  struct task##_filch_handle {                                                                     \
    filch_frame *frame, *next;                                                                     \
    struct task##_filch_args args; /* a copy that the compiler can keep in registers */            \
  };                                                                                               \
  typedef type task##_filch_join_fn(bool, filch_frame **, const struct task##_filch_handle *);

#define FILCH_DECLARE_CALL_(linkage, type, task, ...)                                              \
  linkage type task##_filch_task(filch_frame *filch_at_ FILCH_PARAMETERS_(__VA_ARGS__))            \
      FILCH_NOEXCEPT_;                                                                             \
  linkage type task##_filch_twin(filch_frame *filch_at_ FILCH_PARAMETERS_(__VA_ARGS__))            \
      FILCH_NOEXCEPT_;                                                                             \
  /* It reads the cursor only after the arguments, one of which may be a join. */                  \
  FILCH_INLINE_ type task##_filch_call(bool filch_unroll_,                                         \
      filch_frame *const *filch_cursor_ FILCH_PARAMETERS_(__VA_ARGS__), FILCH_END_PARAMETER_) {    \
    FILCH_RETURN_(type) (filch_unroll_ ? task##_filch_twin : task##_filch_task)(                   \
        *filch_cursor_ FILCH_PASSED_(__VA_ARGS__));                                                \
  }                                                                                                \
  /* A filch_frame_fn. */                                                                          \
  static inline void task##_filch_unpack(void *filch_payload_, filch_frame *filch_at_) {           \
    struct task##_filch_args filch_args_[1];                                                       \
    __builtin_memcpy((void *)filch_args_, filch_payload_, sizeof filch_args_);                     \
    FILCH_UNLESS_VOID_(type)(type filch_result_ =)                                                 \
        task##_filch_task(filch_at_ FILCH_UNPACKED_(__VA_ARGS__));                                 \
    FILCH_UNLESS_VOID_(type)(__builtin_memcpy(filch_payload_, &filch_result_, sizeof(type));)      \
  }                                                                                                \
  FILCH_INLINE_ type task##_filch_result(const void *filch_payload_ __attribute__((unused))) {     \
    FILCH_UNLESS_VOID_(type)(                                                                      \
        type filch_result_;                                                                        \
        __builtin_memcpy((void *)&filch_result_, filch_payload_, sizeof(type));                    \
        return filch_result_;)                                                                     \
  }

#define FILCH_DECLARE_FORK_(type, task, ...)                                                       \
  FILCH_INLINE_ void task##_filch_fork(filch_frame **filch_cursor_,                                \
      struct task##_filch_handle *filch_handle_ FILCH_PARAMETERS_(__VA_ARGS__),                    \
      FILCH_END_PARAMETER_) {                                                                      \
    typedef struct task##_filch_args filch_args_type_;                                             \
    const filch_args_type_ filch_args_ = {FILCH_LISTED_(__VA_ARGS__)};                             \
    __builtin_memcpy((void *)&filch_handle_->args, &filch_args_, sizeof filch_args_);              \
    filch_frame *filch_at_ = filch_handle_->frame = *filch_cursor_;                                \
    FILCH_EACH_(FILCH_STORE_, __VA_ARGS__)                                                         \
    filch_handle_->next = *filch_cursor_ = filch_frame_fork(filch_at_, task##_filch_unpack);       \
  }

#define FILCH_DECLARE_JOIN_(type, task, ...)                                                       \
  FILCH_INLINE_ type task##_filch_join(bool filch_unroll_, filch_frame **filch_cursor_,            \
                                       const struct task##_filch_handle *filch_handle_) {          \
    assert(*filch_cursor_ == filch_handle_->next &&                                                \
           "a fork of " #task " was joined out of order: join each fork once, newest first");      \
    filch_frame *filch_at_ = *filch_cursor_ = filch_handle_->frame;                                \
    if (filch_frame_join(filch_at_)) {                                                             \
      return FILCH_UNLESS_VOID_(type)(task##_filch_result(filch_at_->payload));                    \
    }                                                                                              \
    const struct task##_filch_args *filch_args_ __attribute__((unused)) = &filch_handle_->args;    \
    FILCH_RETURN_(type)                                                                            \
        task##_filch_call(filch_unroll_, &filch_at_ FILCH_UNPACKED_(__VA_ARGS__), FILCH_END_);     \
  }

#define FILCH_DECLARE_RUN_(type, task, ...)                                                        \
  FILCH_INLINE_ type task##_filch_run(filch_pool *filch_pool_ FILCH_PARAMETERS_(__VA_ARGS__),      \
                                      FILCH_END_PARAMETER_) {                                      \
    union {                                                                                        \
      struct task##_filch_args args;                                                               \
      FILCH_UNLESS_VOID_(type)(type result;)                                                       \
    } filch_payload_ = {{FILCH_LISTED_(__VA_ARGS__)}};                                             \
    filch_frame_enter(filch_pool_, task##_filch_unpack, &filch_payload_);                          \
    FILCH_RETURN_(type) task##_filch_result(&filch_payload_);                                      \
  }

#define FILCH_DEFINE_(linkage, type, task, ...)                                                    \
  FILCH_RETAINED_ static const char *const task##_filch_layout = &FILCH_FRAME_LAYOUT_;             \
  FILCH_BODY_(type, task, __VA_ARGS__);                                                            \
  linkage type task##_filch_task FILCH_AROUND_BODY_(FILCH_UNROLL_, type, task, __VA_ARGS__)        \
  linkage type task##_filch_twin FILCH_AROUND_BODY_(false, type, task, __VA_ARGS__)                \
  FILCH_BODY_(type, task, __VA_ARGS__)

#define FILCH_BODY_(type, task, ...)                                                               \
  FILCH_BODY_INLINE_ type task##_filch_body(bool filch_unroll_ __attribute__((unused)),            \
      filch_frame **filch_cursor_ __attribute__((unused)) FILCH_PARAMETERS_(__VA_ARGS__))

#define FILCH_AROUND_BODY_(unroll, type, task, ...)                                                \
  (filch_frame *filch_at_ FILCH_PARAMETERS_(__VA_ARGS__)) FILCH_NOEXCEPT_ {                        \
    filch_frame *filch_cursor_ = filch_at_;                                                        \
    FILCH_UNLESS_VOID_(type)(type filch_result_ =)                                                 \
        task##_filch_body(unroll, &filch_cursor_ FILCH_PASSED_(__VA_ARGS__));                      \
    assert(filch_cursor_ == filch_at_ && "task " #task " returned with a fork left unjoined");     \
    FILCH_UNLESS_VOID_(type)(return filch_result_;)                                                \
  }

/* clang-format on */

#endif
