load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:defs.bzl", "filch_test", "filch_test_library")

# Only the test is built by wildcards, so one tag keeps all this out of a build variant.
ON_DEMAND = ["manual"]

# The sanitizer's instrumentation reports plain accesses to checker/shadow.c.
UNDER_THE_CHECKER = [
    "-include",
    "tests/model/checker/seam.h",
    "-fsanitize=thread",
    "-O1",
    # The seam's macros nest, and the small capacities make some comparisons constant.
    "-Wno-shadow",
    "-Wno-type-limits",
]

# checker/system.c stands in for these.
REPLACED = [
    "filch_affinity_known",
    "filch_barrier_slowly",
    "filch_cpu_count",
    "filch_inheritance_prepare",
    "filch_inheritance_shed",
    "filch_join_finished_threads",
    "filch_roster_follow",
    "filch_roster_start",
    "filch_thread_cpu_time",
    "filch_thread_finish",
    "filch_thread_id",
    "filch_thread_is_asleep",
]

cc_library(
    name = "relacy",
    testonly = True,
    srcs = ["checker/relacy.cc"],
    hdrs = ["checker/relacy.h"],
    copts = [
        "-std=c++17",
        "-O3",
        "-Wall",
        "-Wextra",
        # A fortified longjmp refuses to change stacks, which is how Relacy's fibres work.
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-lstdc++"],
    linkstatic = True,
    tags = ON_DEMAND,
)

filch_test_library(
    name = "checker",
    srcs = glob(["checker/*.c"]),
    hdrs = glob(["checker/*.h"]) + ["model.h"],
    copts = [
        "-U_FORTIFY_SOURCE",
        # The compiler and the library call many of these functions without a header.
        "-Wno-missing-prototypes",
    ],
    linkopts = ["-Wl,--wrap=" + function for function in REPLACED] + [
        # The library seeds choices from addresses, and a failure must repeat from run to run.
        "-no-pie",
    ],
    tags = ON_DEMAND,
    deps = [
        ":relacy",
        "//tests/support",
    ],
    alwayslink = True,
)

filch_test(
    name = "model_test",
    size = "medium",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [
        "//executor:files",
    ],
    copts = UNDER_THE_CHECKER,
    tags = [
        "model",
        "no-sanitizer",
    ],
    deps = [
        ":checker",
        "//include:headers",
    ],
)
