"""Makes a test of every *_test.c in a folder."""

load("//tools:defs.bzl", "filch_test")

# faults.c stands in for these.
_WRAPPED = ["malloc", "calloc", "realloc", "aligned_alloc", "pthread_create"]

# The top layer, which brings those below it.
_WITH_RACE_POINTS = "//executor:race_points"

def filch_tests_in_folder(size = "small"):
    """Each test sees the folder's headers. A *_race_test.c gets the library with its race points."""
    for source in native.glob(["*_test.c"]):
        library = _WITH_RACE_POINTS if source.endswith("_race_test.c") else "//:filch"
        filch_test(
            name = source[:-len(".c")],
            srcs = [source] + native.glob(["*.h"]),
            size = size,
            linkopts = ["-Wl,--wrap=" + function for function in _WRAPPED],
            # The library goes first, so that the linker looks in the support for what it needs.
            deps = [library, "//tests/support"],
        )
