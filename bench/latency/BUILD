load("//tools:defs.bzl", "filch_binary")

package(default_visibility = ["//:__subpackages__"])

[filch_binary(
    name = name,
    srcs = sources + glob(["*.h"]),
    deps = [
        "//:filch",
        "//bench/common",
        "//bench/workloads",
    ],
) for name, sources in [
    ("latency", glob(["*.c"], exclude = ["runner.c"])),
    ("runner", ["runner.c"]),
]]

genrule(
    name = "jdk_jar",
    srcs = ["jdk.java"],
    outs = ["jdk"],
    cmd = "$(location //bench/peers:support/build_java.sh) $@ $(SRCS)",
    executable = True,
    tags = ["manual"],
    tools = ["//bench/peers:support/build_java.sh"],
)
