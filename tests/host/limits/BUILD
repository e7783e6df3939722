load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests/host:host.bzl", "LIBRARIES", "filch_host_test")
load("//tools:defs.bzl", "C_OPTIONS", "filch_binary", "filch_test")

cc_library(
    name = "jobs",
    testonly = True,
    srcs = ["//tests/support:%s.c" % part for part in ("heap", "pools")],
    hdrs = ["//tests/support:%s.h" % part for part in ("heap", "pools")],
    copts = C_OPTIONS + ["-O2"],
    linkstatic = True,
    deps = [
        "//include:headers",
        "//tests/host:scenario",
    ],
)

filch_host_test(
    name = "sandbox",
    linkopts = ["-lseccomp"],
    deps = [":jobs"],
)

config_setting(
    name = "address_sanitizer",
    define_values = {"sanitizer": "address"},
)

INSTRUMENTED = select({
    ":address_sanitizer": [],
    "//conditions:default": ["-fsanitize=thread"],
})

CHECKERS = [
    ("thread_sanitizer", INSTRUMENTED, []),
    ("valgrind", [], ["no-sanitizer"]),
]

[filch_binary(
    name = "%s_%s" % (checker, linkage),
    testonly = True,
    srcs = [
        "checked_program.c",
        "handovers.h",
        "handovers_in_executors.c",
        "handovers_in_pools.c",
        "//tests/support:pools.c",
        "//tests/support:pools.h",
    ],
    copts = options + ["-gdwarf-4"],
    linkopts = options,
    tags = tags,
    deps = ["//tests/host:scenario"] + [library],
) for checker, options, tags in CHECKERS for linkage, library in LIBRARIES.items()]

[filch_test(
    name = checker + "_test",
    srcs = [checker + "_test.c"],
    data = ["%s_%s" % (checker, linkage) for linkage in LIBRARIES],
    tags = tags,
    deps = ["//tests/host:child"],
) for checker, _, tags in CHECKERS]

cc_library(
    name = "sweep",
    testonly = True,
    srcs = [
        "scarcity.c",
        "sweep.c",
    ],
    hdrs = [
        "scarcity.h",
        "sweep.h",
    ],
    copts = C_OPTIONS + ["-O2"],
    linkstatic = True,
    tags = ["no-sanitizer"],
    deps = [":jobs"],
    alwayslink = True,
)

# A sanitizer brings an allocator of its own.
[filch_host_test(
    name = name,
    size = "medium",
    tags = ["no-sanitizer"],
    deps = [":sweep"],
) for name in ("pool_shortage", "executor_shortage")]

filch_host_test(
    name = "neighbours",
    linkopts = ["-lurcu-bp"],
    deps = [":jobs"],
)

# ThreadSanitizer cannot see the host's own grace periods.
filch_host_test(
    name = "flavours",
    linkopts = ["-lurcu-" + flavour for flavour in ("bp", "mb", "memb", "qsbr", "signal")],
    tags = ["no-sanitizer"],
    deps = [":jobs"],
)

filch_host_test(
    name = "system",
    tags = ["no-sanitizer"],
    deps = [":jobs"],
)
