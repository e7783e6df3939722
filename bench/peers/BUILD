load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bench:defs.bzl", "peer")

# Bazel takes system headers only from the compiler's own directories, and this one is elsewhere.
genrule(
    name = "copy_glibconfig",
    outs = ["glibconfig/glibconfig.h"],
    cmd = "cp $$(pkg-config --variable=libdir glib-2.0)/glib-2.0/include/glibconfig.h $@",
    tags = ["manual"],
)

cc_library(
    name = "glibconfig_header",
    hdrs = ["glibconfig/glibconfig.h"],
    includes = ["glibconfig"],
    tags = ["manual"],
)

peer(
    "glib.c",
    copts = ["-isystem/usr/include/glib-2.0"],
    linkopts = ["-lglib-2.0"],
    deps = [":glibconfig_header"],
)

peer("jdk-forkjoin.java")

peer("jdk-futures.java")

peer("jdk-threadpool.java")

[peer(
    src,
    linkopts = [
        "-ltbb",
        "-lstdc++",
    ],
) for src in [
    "onetbb.cc",
    "onetbb-enqueue.cc",
]]

peer(
    "openmp.c",
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
)

peer(
    "pthreadpool.c",
    linkopts = ["-lpthreadpool"],
)

peer("pthreads.c")

peer("rayon.rs")

peer("rayon-spawn.rs")

exports_files(["support/build_java.sh"])
