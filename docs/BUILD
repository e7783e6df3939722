filegroup(
    name = "pages",
    srcs = glob(["*.md"]) + ["//docs/examples:README.md"],
    visibility = ["//tests:__subpackages__"],
)
