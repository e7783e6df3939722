load("//tools:defs.bzl", "filch_test_library")

package(default_visibility = ["//:__subpackages__"])

filch_test_library(
    name = "main",
    srcs = ["main.c"] + select({
        "//tools:thread_sanitizer": ["tsan_arena.c"],
        "//conditions:default": [],
    }),
    alwayslink = True,
)

filch_test_library(
    name = "support",
    srcs = glob(
        ["*.c"],
        exclude = [
            "main.c",
            "tsan_arena.c",
        ],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//include:headers"],
)
