load("//tools:defs.bzl", "filch_binary")

filch_binary(
    name = "driver",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    linkopts = [
        "-ljansson",
        "-lpopt",
    ],
    visibility = ["//bench:__subpackages__"],
    deps = [
        "//:filch",
        "//bench/workloads",
        "//bench/workloads:memory",
    ],
)
