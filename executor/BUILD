load("//tools:defs.bzl", "filch_layer")

filch_layer(
    name = "executor",
    layers = [
        "//executor/get",
        "//executor/monitor",
    ],
)
