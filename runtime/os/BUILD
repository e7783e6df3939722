load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "os",
    layers = [
        "//runtime/base",
        "//runtime/process",
    ],
)
