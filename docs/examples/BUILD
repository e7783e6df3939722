load("//tools:defs.bzl", "filch_binary")

package(default_visibility = ["//tests/docs:__pkg__"])

filch_binary(
    name = "hash_tree",
    srcs = ["hash_tree.c"],
    linkopts = ["-lnettle"],
    deps = ["//:filch"],
)

filch_binary(
    name = "factor",
    srcs = ["factor.c"],
    linkopts = ["-luv"],
    deps = ["//:filch"],
)

filch_binary(
    name = "service",
    srcs = glob(["http_service/*"]),
    linkopts = ["-lmicrohttpd"],
    deps = ["//:filch"],
)

# Only mpicc knows where Open MPI lives. Its packages are heavy, so `//...` leaves this out.
genrule(
    name = "build_uts",
    srcs = [
        "uts.c",
        "//:archive",
        "//include:files",
    ],
    outs = ["uts"],
    cmd = "mpicc -std=c11 -O2 -Wall -Wextra -Werror -Iinclude -o $@ " +
          "$(location uts.c) $(location //:archive) -lurcu-bp -lnettle",
    executable = True,
    tags = ["manual"],
)

exports_files(
    ["README.md"],
    visibility = ["//docs:__pkg__"],
)
