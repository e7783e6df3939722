load(":defs.bzl", "python_test")

exports_files(
    ["pytest.sh"],
    visibility = ["//tests:__subpackages__"],
)

[
    python_test(
        name = example + "_test",
        data = ["//docs/examples:" + example],
    )
    for example in [
        "factor",
        "hash_tree",
        "service",
    ]
]

# It needs Open MPI, so only `tools/test --all` runs it.
python_test(
    name = "uts_test",
    data = ["//docs/examples:uts"],
    tags = ["manual"],
)

python_test(
    name = "samples_test",
    data = glob(["context/*.h"]) + [
        "//:README.md",
        "//:libfilch.so.0",
        "//bench/runner:contender.h",
        "//bench/workloads:workload.h",
        "//docs:pages",
        "//include:files",
    ],
    # The programs it builds are plain ones, which cannot link an instrumented library.
    tags = ["no-sanitizer"],
)
