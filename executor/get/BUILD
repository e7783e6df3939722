load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "get",
    layers = ["//executor/core"],
)
