// A host that knows nothing of the library. PLUGIN in its environment names the file to load.
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "tests/host/scenario.h"

static void *plugin;

static void load_from(const char *path) {
  plugin = dlopen(path, RTLD_NOW);
  if (!plugin) check_fail(__FILE__, __LINE__, dlerror());
}

static void load(void) { load_from(getenv("PLUGIN")); }

static void call(const char *name) {
  union {
    void *address;
    void (*function)(void);
  } entry = {dlsym(plugin, name)};
  CHECK(entry.address != NULL);
  entry.function();
}

static void unload(void) {
  CHECK(dlclose(plugin) == 0);
  CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_NOLOAD) == NULL);
}

struct visit {
  struct latch used, unloaded;
};

static void use_and_outlive(void *context, unsigned index) {
  (void)index;
  struct visit *visit = context;
  call("plugin_use");
  latch_arrive(&visit->used);
  latch_wait(&visit->unloaded);
}

static void run_a_round(const char *last_call) {
  load();
  struct visit visit = {{1}, {1}};
  struct team *visitor = team_start(1, use_and_outlive, &visit);
  call("plugin_use");
  latch_wait(&visit.used);
  if (last_call) call(last_call);
  unload();
  latch_arrive(&visit.unloaded);
  team_join(visitor);
}

static void do_no_more(void) {}

SCENARIO(a_finalised_plugin_leaves_nothing_behind) {
  const unsigned settling = 10, count = rounds(200);
  size_t heap = 0;
  for (unsigned i = 0; i < settling + count; i++) {
    if (i == settling) heap = mallinfo2().uordblks;
    run_a_round(i % 2 ? "plugin_finalise" : "plugin_finalise_on_unload");
    AWAIT(thread_count("") == 1);
  }
  // The allocator's caches vary by some blocks.
  CHECK(mallinfo2().uordblks < heap + 65536 + 64 * (size_t)count);
  CHECK(in_child(do_no_more) == 0);
  pthread_exit(NULL);
}

static void load_and_use(void *unused, unsigned index) {
  (void)unused, (void)index;
  load();
  call("plugin_use");
}

SCENARIO(the_loading_thread_may_end_first) {
  team_join(team_start(1, load_and_use, NULL));
  AWAIT(thread_count("") == 1);
  call("plugin_use");
  pthread_exit(NULL);
}

SCENARIO(the_shared_library_needs_no_finalising) {
  for (unsigned i = rounds(20); i > 0; i--) run_a_round(NULL);
  CHECK(thread_count("filch-common") > 0);
}

// The loader takes a copy for another plugin. Its descriptor stays open, so each has its own name.
static void load_a_copy(void) {
  const char *name = getenv("PLUGIN");
  CHECK(name != NULL);
  int original = open(name, O_RDONLY), copy = memfd_create("plugin", 0);
  CHECK(original >= 0 && copy >= 0);
  for (ssize_t sent; (sent = sendfile(copy, original, NULL, 1 << 20));) CHECK(sent > 0);
  close(original);
  char path[32];
  snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  load_from(path);
}

SCENARIO(many_plugins_load_side_by_side) {
  for (int i = 0; i < 32; i++) {
    void *previous = plugin;
    load_a_copy();
    CHECK(plugin != previous);
    call("plugin_use");
  }
}
