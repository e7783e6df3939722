load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:defs.bzl", "C_OPTIONS")

# Needs --config=fuzz. For a longer run, add --test_arg=-runs=N and a --test_timeout.
cc_test(
    name = "settings",
    size = "small",
    srcs = ["settings_fuzzer.c"],
    args = [
        "-dict=$(location settings.dict)",
        "-max_len=400",
        "-runs=300000",
    ],
    copts = C_OPTIONS + ["-UNDEBUG"],
    data = ["settings.dict"],
    linkopts = ["-fsanitize=fuzzer"],
    linkstatic = True,
    tags = ["manual"],
    deps = ["//:filch"],
)
