sh_test(
    name = "install_test",
    size = "small",
    srcs = ["install_test.sh"],
    data = [
        "cases.sh",
        "fib.c",
        "version.c",
        "//:README.md",
        "//:install",
    ],
    # The programs it builds are plain ones, which cannot link an instrumented library.
    tags = ["no-sanitizer"],
)
