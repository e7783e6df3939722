// A plugin that uses the library, for unload_host.c to load.
#include "tests/host/workout.h"
#include "tests/support/check.h"

#define ENTRY(name)                                       \
  __attribute__((visibility("default"))) void name(void); \
  void name(void)

static bool finalises_on_unload;

// Far more than the loader keeps in reserve for initial-exec storage.
static _Thread_local volatile char scratch[16384];

ENTRY(plugin_use) {
  scratch[0]++;
  use_everything();
  free_a_burst_of_futures();
}

ENTRY(plugin_finalise) { CHECK(filch_finalise() == FILCH_OK); }

ENTRY(plugin_finalise_on_unload) { finalises_on_unload = true; }

// The loader's lock is held meanwhile, which none of the library's threads may need.
__attribute__((constructor)) static void on_load(void) { share_a_fork(NULL); }

__attribute__((destructor)) static void on_unload(void) {
  if (finalises_on_unload) plugin_finalise();
}
