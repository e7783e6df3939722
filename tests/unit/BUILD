load("//tests/support:suite.bzl", "filch_tests_in_folder")

filch_tests_in_folder()

sh_test(
    name = "freeze_points_test",
    size = "small",
    srcs = ["freeze_points_test.sh"],
    data = [
        "freeze_race_test.c",
        "//executor:files",
    ],
)
