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

sh_test(
    name = "latency_test",
    size = "small",
    srcs = ["latency_test.sh"],
    data = [
        "//bench/latency",
        "//bench/latency:runner",
    ],
)
