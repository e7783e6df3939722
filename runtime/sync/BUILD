load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "sync",
    layers = ["//runtime/os"],
)
