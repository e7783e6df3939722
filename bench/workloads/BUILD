load("//bench:defs.bzl", "bench_library")

package(default_visibility = ["//bench:__subpackages__"])

# Each program adds libfilch itself, static or shared.
bench_library(
    name = "workloads",
    srcs = glob(
        ["**/*.c"],
        exclude = ["memory/*"],
    ),
    hdrs = glob(["**/*.h"]),
    linkopts = ["-lnettle"],
    deps = [
        "//bench/runner:contender",
        "//include:headers",
    ],
)

# Counts every allocation of the process, which would slow a peer down.
bench_library(
    name = "memory",
    srcs = glob(["memory/*.c"]),
    deps = [":workloads"],
)

# For the sample in docs/benchmarks.md.
exports_files(
    ["workload.h"],
    visibility = ["//tests/docs:__pkg__"],
)
