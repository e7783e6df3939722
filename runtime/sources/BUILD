load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "sources",
    layers = ["//runtime/pool"],
)
