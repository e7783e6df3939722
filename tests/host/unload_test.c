#include <stdlib.h>

#include "tests/host/child.h"

static void run_with(const char *plugin, const char *scenario) {
  cr_assert(setenv("PLUGIN", plugin, 1) == 0);
  expect_ending((const char *const[]){"tests/host/unload_host", scenario, NULL}, 0);
}

#define SHARED_TEST(scenario) \
  Test(shared, scenario) { run_with("tests/host/plugin_shared.so", #scenario); }
#define PLUGIN_TEST(scenario) \
  SHARED_TEST(scenario)       \
  Test(archive, scenario) { run_with("tests/host/plugin_static.so", #scenario); }

PLUGIN_TEST(a_finalised_plugin_leaves_nothing_behind)
PLUGIN_TEST(the_loading_thread_may_end_first)
SHARED_TEST(the_shared_library_needs_no_finalising)

Test(archive, many_plugins_load_side_by_side) {
  run_with("tests/host/plugin_static.so", "many_plugins_load_side_by_side");
}
