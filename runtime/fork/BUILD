load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "fork",
    layers = ["//runtime/context"],
)
