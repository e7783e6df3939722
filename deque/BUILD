load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "deque",
    visibility = ["//runtime:__pkg__"],
)
