load("//tools:defs.bzl", "filch_binary", "filch_test", "filch_test_library")

# events.c stands in for these.
_COUNTED = [
    "filch_barrier",
    "filch_cpu_count",
    "filch_deque_peek",
    "filch_deque_steal",
    "filch_futex_wake",
    "filch_bitmap_next",
]

filch_test_library(
    name = "workloads",
    srcs = [
        "events.c",
        "workloads.c",
    ],
    hdrs = glob(["*.h"]),
    linkopts = ["-Wl,--wrap=" + function for function in _COUNTED],
    deps = [
        "//:filch",
        "//tests/support",
    ],
)

filch_test(
    name = "growth_test",
    srcs = ["growth_test.c"],
    # Slowed threads probe fewer times in a spin, and hundreds of them take long to start.
    tags = ["no-sanitizer"],
    deps = [":workloads"],
)

filch_binary(
    name = "counts",
    testonly = True,
    srcs = ["counts.c"],
    deps = [":workloads"],
)
