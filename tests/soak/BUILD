load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:defs.bzl", "C_OPTIONS")

# The library as it ships, and with delays at its race points.
[
    cc_test(
        name = name,
        size = "medium",
        srcs = glob([
            "*.c",
            "*.h",
        ]),
        copts = C_OPTIONS + ["-O2"],
        linkstatic = True,
        deps = [
            library,
            "//tests/support",
        ],
    )
    for name, library in [
        ("ledger", "//:filch"),
        ("ledger_with_delays", "//executor:race_points"),
    ]
]

sh_test(
    name = "faults_test",
    size = "small",
    srcs = ["faults_test.sh"],
    data = [":ledger"],
    tags = ["no-sanitizer"],
)
