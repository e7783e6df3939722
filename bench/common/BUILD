load("//bench:defs.bzl", "bench_library")

bench_library(
    name = "common",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-ljansson",
        "-lpopt",
    ],
    visibility = ["//bench:__subpackages__"],
)
