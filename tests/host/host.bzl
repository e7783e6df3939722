"""Tests that run a program of their own against the shared and the static library."""

load("//tools:defs.bzl", "filch_binary", "filch_test")

LIBRARIES = {
    "shared": "//:filch_shared",
    "static": "//tests/host:archive",
}

def filch_host_test(name, program_srcs = [], linkopts = [], deps = [], data = [], tags = [], **kwargs):
    """NAME_test.c runs the scenarios of NAME_program.c, which is linked once with each library."""
    programs = []
    for linkage, library in LIBRARIES.items():
        programs.append("%s_%s" % (name, linkage))
        filch_binary(
            name = programs[-1],
            testonly = True,
            srcs = [name + "_program.c"] + program_srcs,
            linkopts = linkopts,
            tags = tags,
            deps = deps + ["//tests/host:scenario"] + [library],
        )
    filch_test(
        name = name + "_test",
        srcs = [name + "_test.c"],
        data = data + programs,
        tags = tags,
        deps = ["//tests/host:child"],
        **kwargs
    )
