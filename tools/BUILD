load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

config_setting(
    name = "release_build",
    values = {"compilation_mode": "opt"},
)

config_setting(
    name = "debug_build",
    values = {"compilation_mode": "dbg"},
)

config_setting(
    name = "thread_sanitizer",
    define_values = {"sanitizer": "thread"},
)

cc_library(
    name = "urcu",
    linkopts = ["-lurcu-bp"],
)

cc_library(
    name = "criterion",
    testonly = True,
    linkopts = [
        "-lcriterion",
        # Nothing refers to the section that lists the tests, so a release link would drop them all.
        "-Wl,--no-gc-sections",
        "-pthread",
    ],
)
