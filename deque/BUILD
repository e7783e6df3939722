load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "deque",
    layers = ["//deque/atomics"],
)
