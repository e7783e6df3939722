load("//tools:defs.bzl", "filch_binary")

filch_binary(
    name = "driver",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//:__subpackages__"],
    deps = [
        "//:filch",
        "//bench/common",
        "//bench/workloads",
        "//bench/workloads:memory",
    ],
)
