"""Benchmark code, which is all compiled with the same options."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools:defs.bzl", "C_OPTIONS")

# Jobs share one signature, and few need all of it.
_COMMON_OPTIONS = ["-O3", "-Wconversion", "-Wno-unused-parameter"]

def bench_library(name, **kwargs):
    """Always linked whole, because workloads register themselves."""
    cc_library(
        name = name,
        copts = C_OPTIONS + _COMMON_OPTIONS,
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def bench_runner(name, src, deps, copts = [], **kwargs):
    """The runner program for a contender in C or C++."""
    language = ["-std=c++17", "-Wall", "-Wextra"] if src.endswith(".cc") else C_OPTIONS
    cc_binary(
        name = name,
        srcs = [src],
        copts = language + _COMMON_OPTIONS + copts,
        deps = deps + ["//bench/runner:main"],
        **kwargs
    )

def peer(src, deps = [], **kwargs):
    """A runner named after its source file, which is C, C++, Rust or Java.

    Peers need heavy packages, so `//...` leaves them out.
    """
    name, language = src.split(".")
    if language == "java":
        native.genrule(
            name = name + "_jar",
            srcs = [src] + native.glob(["support/*.java"]),
            outs = [name],
            cmd = "$(location support/build_java.sh) $@ $(SRCS)",
            executable = True,
            tags = ["manual"],
            tools = ["support/build_java.sh"],
        )
        return
    if language == "rs":
        native.genrule(
            name = name + "_crate",
            srcs = [src, "support/Cargo.toml"],
            outs = ["lib%s.a" % name],
            cmd = "$(location support/build_rust.sh) $(SRCS) $@",
            tags = ["manual"],
            tools = ["support/build_rust.sh"],
        )
        src = "lib%s.a" % name

        # The linker meets the archive before the code that calls into it.
        kwargs["linkopts"] = ["-Wl,--undefined=contender_start"]
    bench_runner(name, src, deps = deps + ["//:filch"], tags = ["manual"], **kwargs)
