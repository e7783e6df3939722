sh_test(
    name = "driver_test",
    size = "small",
    srcs = ["driver_test.sh"],
    data = [
        "fake_runner.sh",
        "//bench/driver",
        "//bench/runner:serial",
        "//bench/runner:shared",
        "//bench/runner:static",
    ],
)
