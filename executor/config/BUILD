load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "config",
    layers = ["//executor/schedule"],
)
