load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tests/support:suite.bzl", "filch_tests_in_folder")

filch_tests_in_folder()

cc_test(
    name = "task_cxx_test",
    size = "small",
    srcs = ["task_cxx_test.cc"],
    copts = [
        "-std=c++17",
        "-O2",
        "-Wall",
        "-Wextra",
        "-Wpedantic",
    ],
    linkopts = ["-lstdc++"],
    linkstatic = True,
    deps = ["//:filch"],
)

sh_test(
    name = "task_oversized_test",
    size = "small",
    srcs = ["task_oversized_test.sh"],
    args = ["$(CC)"],
    data = ["//include:files"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)
