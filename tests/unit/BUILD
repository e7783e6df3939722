load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tests/support:suite.bzl", "filch_tests_in_folder")

filch_tests_in_folder()

cc_test(
    name = "task_in_cxx",
    size = "small",
    srcs = ["task_in_cxx.cc"],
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
    name = "oversized_task_test",
    size = "small",
    srcs = ["oversized_task_test.sh"],
    args = ["$(CC)"],
    data = ["//include:files"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

sh_test(
    name = "freeze_points_test",
    size = "small",
    srcs = ["freeze_points_test.sh"],
    data = [
        "freeze_race_test.c",
        "//executor:files",
    ],
)
