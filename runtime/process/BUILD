load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "process",
    layers = ["//deque/atomics"],
)
