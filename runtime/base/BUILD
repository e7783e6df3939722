load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "base",
    layers = ["//deque/atomics"],
    deps = ["//include:headers"],
)
