#include "tests/support/heap.h"

#include <malloc.h>

// Sanitizers bring their own allocator, and this with it.
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

long heap_in_use(void) {
  if (__sanitizer_get_current_allocated_bytes) {
    return (long)__sanitizer_get_current_allocated_bytes();
  }
  struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}
