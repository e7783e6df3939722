load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "schedule",
    layers = ["//executor/core"],
)
