load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "group",
    layers = ["//runtime/scheduler"],
)
