/* From a member back to the struct that holds it. */
#ifndef FILCH_RUNTIME_BASE_CONTAINER_OF_H
#define FILCH_RUNTIME_BASE_CONTAINER_OF_H

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
