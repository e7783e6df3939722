load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "monitor",
    layers = ["//executor/config"],
)
