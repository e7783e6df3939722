load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "algorithms",
    layers = ["//runtime/scheduler"],
)
