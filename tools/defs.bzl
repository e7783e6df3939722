"""The three kinds of C target in filch: library code, programs and tests."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

C_OPTIONS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-pthread",
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wformat=2",
    "-Wmissing-prototypes",
    "-Wold-style-definition",
    "-Wpointer-arith",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wundef",
    "-Wwrite-strings",
]

# Criterion's macros do not pass these, so tests go without.
_STRICT_OPTIONS = C_OPTIONS + ["-Wconversion", "-Wvla"]

_LIBRARY_OPTIONS = ["-fPIC", "-fvisibility=hidden", "-fno-semantic-interposition", "-fno-plt"]

_OPTIMISED = select({
    str(Label("//tools:debug_build")): [],
    "//conditions:default": ["-O2"],
})

# Line numbers for backtraces. Valgrind 3.19 gives up on clang's DWARF 5.
_DEBUG_INFO = select({
    str(Label("//tools:release_build")): ["-gdwarf-4", "-g1"],
    "//conditions:default": [],
})

def filch_layer(name, layers = [], deps = []):
    """A folder of libfilch, built on `layers`. Only what the public headers mark is exported.

    Its target `race_points` is the same code with the hooks at which tests pause threads.
    `shared` is the same code for libfilch.so, whose thread-locals need not suit a plugin.
    `files` is its files and those below, which the model checker compiles in its own way.
    """
    native.filegroup(
        name = "files",
        srcs = native.glob(["*.c", "*.h"]) + [layer + ":files" for layer in layers],
        visibility = ["//:__subpackages__"],
    )
    variants = [
        (name, layers, []),
        ("race_points", [layer + ":race_points" for layer in layers], ["FILCH_RACE_POINTS"]),
        ("shared", [layer + ":shared" for layer in layers], ["FILCH_SHARED_LIBRARY"]),
    ]
    for target, below, defines in variants:
        cc_library(
            name = target,
            srcs = native.glob(["*.c"]),
            hdrs = native.glob(["*.h"]),
            copts = _STRICT_OPTIONS + _LIBRARY_OPTIONS + _OPTIMISED + _DEBUG_INFO,
            defines = defines,
            linkopts = ["-pthread"],
            alwayslink = True,
            linkstatic = True,
            testonly = target == "race_points",
            deps = below + deps,
            visibility = ["//:__subpackages__"],
        )

def filch_binary(name, copts = [], **kwargs):
    """A C program."""
    cc_binary(name = name, copts = _STRICT_OPTIONS + _OPTIMISED + copts, **kwargs)

def filch_test_library(name, copts = [], deps = [], **kwargs):
    """Code shared between tests."""
    cc_library(
        name = name,
        testonly = True,
        copts = C_OPTIONS + ["-UNDEBUG"] + _OPTIMISED + copts,
        linkstatic = True,
        deps = deps + [Label("//tools:criterion")],
        **kwargs
    )

def filch_test(name, srcs, deps = [], copts = [], size = "small", **kwargs):
    """A Criterion test. Tag it "no-sanitizer" if it cannot run under one."""
    cc_test(
        name = name,
        srcs = srcs,
        size = size,
        copts = C_OPTIONS + ["-UNDEBUG"] + _OPTIMISED + copts,
        linkstatic = True,
        deps = deps + [Label("//tests/support:main")],
        **kwargs
    )
