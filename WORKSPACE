workspace(name = "filch")

load("//tools:offline_rules.bzl", "offline_rules")

offline_rules()
