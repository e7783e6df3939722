#include "tests/model/checker/locals.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#include "tests/model/checker/relacy.h"
#include "tests/support/check.h"

static char *block;
static size_t size;
static int *error_number;

static struct locals {
  char bytes[4096];
  int error_number;
} initial, saved[MODEL_THREADS];

// The program itself comes first, and the library is linked into it.
static int find_block(struct dl_phdr_info *program, size_t info_size, void *unused) {
  (void)info_size, (void)unused;
  for (int i = 0; i < program->dlpi_phnum; i++) {
    if (program->dlpi_phdr[i].p_type == PT_TLS) size = program->dlpi_phdr[i].p_memsz;
  }
  block = program->dlpi_tls_data;
  return 1;
}

void locals_start(void) {
  if (!error_number) {
    error_number = &errno;
    dl_iterate_phdr(find_block, NULL);
    CHECK(block && size <= sizeof initial.bytes);
    memcpy(initial.bytes, block, size);
  }
  memcpy(block, initial.bytes, size);
}

void locals_reset(int thread) { memcpy(saved[thread].bytes, initial.bytes, size); }

void locals_switch(int from, int to) {
  memcpy(saved[from].bytes, block, size);
  memcpy(block, saved[to].bytes, size);
  saved[from].error_number = *error_number;
  *error_number = saved[to].error_number;
}

bool locals_include(const void *address) {
  return (uintptr_t)address - (uintptr_t)block < size || address == error_number;
}
