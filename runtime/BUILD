load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "runtime",
    layers = ["//deque"],
    visibility = ["//executor:__pkg__"],
    deps = [
        "//include:headers",
        "//tools:urcu",
    ],
)
