load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "runtime",
    layers = [
        "//runtime/algorithms",
        "//runtime/group",
    ],
)
