load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "core",
    layers = ["//executor/future"],
)
