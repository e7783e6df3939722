load("//tests/support:suite.bzl", "filch_tests_in_folder")

filch_tests_in_folder()
