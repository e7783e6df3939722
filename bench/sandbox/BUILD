load("//tools:defs.bzl", "filch_binary")

filch_binary(
    name = "without_membarrier",
    srcs = ["without_membarrier.c"],
    linkopts = ["-lseccomp"],
    visibility = ["//tests:__subpackages__"],
)
