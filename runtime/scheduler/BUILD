load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "scheduler",
    layers = ["//runtime/sources"],
)
