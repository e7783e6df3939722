load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:defs.bzl", "C_OPTIONS", "filch_test_library")
load("//tools/packaging:rules.bzl", "merged_archive")
load(":host.bzl", "filch_host_test")

package(default_visibility = [":__subpackages__"])

merged_archive(
    name = "merged",
    library = "//:filch",
)

cc_library(
    name = "archive",
    testonly = True,
    srcs = [":merged"],
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = [
        "//include:headers",
        "//tools:urcu",
    ],
)

# It takes the support's sources and not its library, which would bring Criterion into the programs.
cc_library(
    name = "scenario",
    testonly = True,
    srcs = ["scenario.c"] + ["//tests/support:%s.c" % part for part in ("check", "latch", "threads")],
    hdrs = ["scenario.h"] + ["//tests/support:%s.h" % part for part in ("check", "latch", "threads")],
    copts = C_OPTIONS,
    linkopts = ["-pthread"],
    linkstatic = True,
)

filch_test_library(
    name = "child",
    srcs = ["child.c"],
    hdrs = ["child.h"],
)

filch_host_test(name = "exit")
