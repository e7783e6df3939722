load("//tools:defs.bzl", "filch_binary")

filch_binary(
    name = "expose",
    testonly = True,
    srcs = ["expose.c"],
    deps = ["//:filch"],
)
