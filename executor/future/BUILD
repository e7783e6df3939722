load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "future",
    layers = ["//runtime"],
)
