#include "runtime/os/openmp.h"

#include <stdlib.h>

/* Weak, so these are NULL unless the host has brought them. */
#define OF_HOST __attribute__((weak, visibility("default")))
OF_HOST int omp_get_num_places(void);
OF_HOST int omp_get_place_num_procs(int place);
OF_HOST void omp_get_place_proc_ids(int place, int *ids);
OF_HOST int kmp_get_blocktime(void);

/* LLVM's and Intel's runtimes pin nothing as they load, and asking them would start them. */
static bool has_libgomp(void) {
  return omp_get_num_places && omp_get_place_num_procs && omp_get_place_proc_ids &&
         !kmp_get_blocktime;
}

bool filch_openmp_places(struct filch_cpus *first, struct filch_cpus *all) {
  int places = has_libgomp() ? omp_get_num_places() : 0;
  int *ids = places > 0 ? malloc(FILCH_MAX_CPUS * sizeof *ids) : NULL;
  if (!ids) return false;
  *all = (struct filch_cpus){0};
  for (int place = 0; place < places; place++) {
    int count = omp_get_place_num_procs(place);
    if (count > FILCH_MAX_CPUS) count = 0;
    if (count > 0) omp_get_place_proc_ids(place, ids);
    for (int i = 0; i < count; i++) CPU_SET_S((size_t)ids[i], sizeof all->set, all->set);
    if (place == 0) *first = *all;
  }
  free(ids);
  return true;
}
