// What the checker stands in for. system.c and heap.c define these under their new names.
#ifndef FILCH_TESTS_MODEL_CHECKER_STAND_INS_H
#define FILCH_TESTS_MODEL_CHECKER_STAND_INS_H

#undef _FORTIFY_SOURCE

#define malloc model_malloc
#define calloc model_calloc
#define aligned_alloc model_aligned_alloc
#define free model_free
#define malloc_usable_size model_malloc_usable_size
#define madvise model_madvise
#define mmap model_mmap
#define munmap model_munmap

#define memcpy model_memcpy
#define memmove model_memmove
#define memset model_memset
#define __builtin_memcpy model_memcpy

#define syscall model_syscall
#define clock_gettime model_clock_gettime
#define prctl model_prctl
#define gettid model_gettid
#define getpid model_getpid
#define sched_getaffinity model_sched_getaffinity
#define sched_getcpu model_sched_getcpu
#define sched_yield model_sched_yield
#define atexit model_atexit
#define __assert_fail model_assert_fail

#define pthread_create model_pthread_create
#define pthread_join model_pthread_join
#define pthread_detach model_pthread_detach
#define pthread_self model_pthread_self
#define pthread_setname_np model_pthread_setname_np
#define pthread_atfork model_pthread_atfork
#define pthread_once model_pthread_once
#define pthread_key_create model_pthread_key_create
#define pthread_setspecific model_pthread_setspecific
#define pthread_mutex_trylock model_pthread_mutex_trylock
#define pthread_mutex_lock model_pthread_mutex_lock
#define pthread_mutex_unlock model_pthread_mutex_unlock

#endif
