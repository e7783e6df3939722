load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "base",
    deps = ["//include:headers"],
)
