load("//bench:defs.bzl", "peer")

peer("jdk-forkjoin.java")

peer(
    "onetbb.cc",
    linkopts = [
        "-ltbb",
        "-lstdc++",
    ],
)

peer(
    "openmp.c",
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
)

peer(
    "pthreadpool.c",
    linkopts = ["-lpthreadpool"],
)

peer("rayon.rs")
