#include "runtime/base/sized_struct.h"

#include <string.h>

/* Copies all but the leading `size`, which each struct keeps. */
static filch_status copy_fields(const struct filch_sized_struct *kind, size_t size, void *to,
                                const void *from) {
  if (size < kind->first_size || size > kind->size || size % sizeof size) {
    return INVALID("%s.size is %zu, %s %zu: start from %s%s", kind->name, size,
                   size > kind->size ? "above this library's" : "which no release has; it is now",
                   kind->size, kind->init, size > kind->size ? ", or use a newer library" : "");
  }
  memcpy((size_t *)to + 1, (const size_t *)from + 1, size - sizeof size);
  return FILCH_OK;
}

filch_status filch_sized_read(const struct filch_sized_struct *kind, const void *given,
                              void *whole) {
  memcpy(whole, kind->defaults, kind->size);
  return given ? copy_fields(kind, *(const size_t *)given, whole, given) : FILCH_OK;
}

filch_status filch_sized_write(const struct filch_sized_struct *kind, void *given,
                               const void *whole) {
  return copy_fields(kind, *(size_t *)given, given, whole);
}
