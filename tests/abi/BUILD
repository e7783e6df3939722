filegroup(
    name = "static_library",
    srcs = ["//:archive"],
)

sh_test(
    name = "abi_test",
    size = "small",
    srcs = ["//tests/docs:pytest.sh"],
    args = ["$(location abi_test.py)"],
    data = glob(["released/**"]) + [
        "abi_test.py",
        "old_program.c",
        ":static_library",
        "//:libfilch.so.0",
        "//include:files",
    ],
    # The programs it builds are plain ones, which cannot link an instrumented library.
    tags = ["no-sanitizer"],
)
