load("//tools:defs.bzl", "filch_binary")

filch_binary(
    name = "filch_driver",
    testonly = True,
    srcs = ["filch_driver.c"],
    deps = [
        "//:filch",
        "//tests/support",
    ],
)

# Bazel's own Java rules would download a toolchain.
genrule(
    name = "jar",
    srcs = glob(["*.java"]),
    outs = ["compat.jar"],
    cmd = """
        classes=$$(mktemp -d)
        trap 'rm -rf "$$classes"' EXIT
        javac -Xlint:all,-serial -Werror -d "$$classes" $(SRCS)
        jar --create --file $@ --main-class Compare -C "$$classes" .
    """,
)

sh_test(
    name = "compat_test",
    size = "medium",
    srcs = ["compat_test.sh"],
    data = [
        "compat.jar",
        ":filch_driver",
    ],
)
