load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:install.bzl", "installer", "merged_archive")

LAYERS = [
    "//deque",
    "//runtime",
    "//executor",
]

cc_library(
    name = "filch",
    visibility = ["//visibility:public"],
    deps = LAYERS + ["//include:headers"],
)

cc_library(
    name = "filch_shared",
    srcs = [":libfilch.so.0"],
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
)

cc_binary(
    name = "libfilch.so.0",
    additional_linker_inputs = ["//tools:libfilch.map"],
    linkopts = [
        "-Wl,-soname,libfilch.so.0",
        "-Wl,--version-script=$(location //tools:libfilch.map)",
        # Workers outlive dlclose, so their code must stay mapped.
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__subpackages__"],
    deps = LAYERS,
)

merged_archive(
    name = "archive",
    library = ":filch",
)

installer(
    name = "install",
    headers = "//include:files",
    shared_library = ":libfilch.so.0",
    static_library = ":archive",
    version = "0.1.0",
    visibility = ["//visibility:public"],
)

exports_files(
    ["README.md"],
    visibility = ["//tests:__subpackages__"],
)
