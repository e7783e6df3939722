load("//bench:defs.bzl", "bench_library", "bench_runner")

package(default_visibility = ["//:__subpackages__"])

bench_library(
    name = "contender",
    srcs = ["reply.c"],
    hdrs = [
        "contender.h",
        "reply.h",
    ],
    linkopts = ["-ljansson"],
)

bench_library(
    name = "main",
    srcs = ["main.c"],
    deps = ["//bench/workloads"],
)

bench_runner(
    name = "serial",
    src = "serial.c",
    deps = ["//:filch"],
)

[bench_runner(
    name = linkage,
    src = "filch.c",
    deps = [
        library,
        "//bench/workloads:memory",
    ],
) for linkage, library in [
    ("static", "//:filch"),
    ("shared", "//:filch_shared"),
]]

# For the sample in docs/benchmarks.md.
exports_files(
    ["contender.h"],
    visibility = ["//tests/docs:__pkg__"],
)
