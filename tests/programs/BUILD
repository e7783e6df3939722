load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:defs.bzl", "filch_test", "filch_test_library")

_CLOCKS = [
    "engine/real_clock.c",
    "engine/virtual_clock.c",
]

filch_test_library(
    name = "generator",
    srcs = glob(
        ["*/*.c"],
        exclude = _CLOCKS,
    ),
    hdrs = glob(["*/*.h"]),
    linkopts = ["-lm"],
    deps = ["//tests/support"],
    alwayslink = True,
)

# The library as it ships, and with delays at its race points and a virtual clock.
[
    (
        filch_test_library(
            name = name + "_clock",
            srcs = [clock],
            deps = [
                library,
                ":generator",
            ],
            alwayslink = True,
        ),
        cc_binary(
            name = name,
            testonly = True,
            deps = [name + "_clock"],
        ),
    )
    for name, clock, library in [
        ("runner", _CLOCKS[0], "//:filch"),
        ("runner_with_delays", _CLOCKS[1], "//executor:race_points"),
    ]
]

[
    filch_test(
        name = name,
        size = "medium",
        srcs = [
            name + ".c",
            "launch.h",
        ],
        data = [
            ":runner",
            ":runner_with_delays",
        ],
        deps = ["//tests/support"],
    )
    for name in [
        "checker_test",
        "programs_test",
    ]
]
