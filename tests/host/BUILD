load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:defs.bzl", "C_OPTIONS", "filch_binary", "filch_test", "filch_test_library")
load(":host.bzl", "LIBRARIES", "filch_host_test")

package(default_visibility = [":__subpackages__"])

cc_library(
    name = "archive",
    testonly = True,
    srcs = ["//:archive"],
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = [
        "//include:headers",
        "//tools:urcu",
    ],
)

filegroup(
    name = "archive_file",
    srcs = ["//:archive"],
)

SUPPORT = ["//tests/support:" + part for part in ("check", "latch", "random", "threads")]

# The support's sources and not its library, which would bring Criterion into the programs.
cc_library(
    name = "support",
    testonly = True,
    srcs = [part + ".c" for part in SUPPORT],
    hdrs = [part + ".h" for part in SUPPORT],
    copts = C_OPTIONS,
    linkopts = ["-pthread"],
    linkstatic = True,
)

cc_library(
    name = "scenario",
    testonly = True,
    srcs = ["scenario.c"],
    hdrs = ["scenario.h"],
    copts = C_OPTIONS,
    linkstatic = True,
    deps = [":support"],
)

cc_library(
    name = "workout",
    testonly = True,
    srcs = ["workout.c"],
    hdrs = ["workout.h"],
    copts = C_OPTIONS,
    linkstatic = True,
    deps = [
        ":support",
        "//include:headers",
    ],
)

filch_test_library(
    name = "child",
    srcs = ["child.c"],
    hdrs = ["child.h"],
)

# A sanitizer's own locks and threads survive neither fork() nor pthread_exit in main.
[filch_host_test(
    name = name,
    size = "medium",
    linkopts = ["-lm"],
    tags = ["no-sanitizer"] if name in ("exit", "fork") else [],
    deps = [":workout"],
) for name in [
    "exit",
    "finalise",
    "fork",
    "independence",
    "properties",
    "resize",
    "signals",
]]

# Sanitizers lose track of a stack that is switched or given up.
[filch_host_test(
    name = name,
    tags = ["no-sanitizer"],
    deps = [":workout"],
) for name in [
    "fibers",
    "jumps",
]]

filch_host_test(
    name = "unwinding",
    deps = [":workout"],
)

# A sanitizer has a thread of its own, which is one of the host's.
[filch_host_test(
    name = name,
    size = "medium",
    linkopts = linkopts,
    tags = ["no-sanitizer"],
    deps = [":workout"],
) for name, linkopts in [
    ("affinity", []),
    ("openmp", ["-l:libgomp.so.1"]),
]]

filch_host_test(
    name = "sandbox",
    data = ["//docs:pages"],
    linkopts = ["-lseccomp"],
    # A sanitizer makes system calls of its own.
    tags = ["no-sanitizer"],
    deps = [":workout"],
)

[filch_binary(
    name = "plugin_%s.so" % linkage,
    testonly = True,
    srcs = ["plugin.c"],
    linkshared = True,
    deps = [":workout"] + [library],
) for linkage, library in LIBRARIES.items()]

filch_binary(
    name = "unload_host",
    testonly = True,
    srcs = ["unload_host.c"],
    deps = [":scenario"],
)

filch_test(
    name = "unload_test",
    size = "medium",
    srcs = ["unload_test.c"],
    data = [":unload_host"] + ["plugin_%s.so" % linkage for linkage in LIBRARIES],
    tags = ["no-sanitizer"],
    deps = [":child"],
)

filch_test(
    name = "library_files_test",
    srcs = ["library_files_test.c"],
    data = [
        "from_python.py",
        ":archive_file",
        "//:libfilch.so.0",
    ],
    # Python cannot load an instrumented library.
    tags = ["no-sanitizer"],
    deps = [":child"],
)
