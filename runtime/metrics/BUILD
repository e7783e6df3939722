load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "metrics",
    layers = [
        "//deque",
        "//runtime/sync",
    ],
)
