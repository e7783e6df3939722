load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "context",
    layers = ["//runtime/rcu"],
)
