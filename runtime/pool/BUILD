load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "pool",
    layers = [
        "//runtime/fork",
        "//runtime/metrics",
        "//runtime/time",
    ],
)
