load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "rcu",
    layers = [
        "//deque",
        "//runtime/sync",
    ],
    deps = ["//tools:urcu"],
)
