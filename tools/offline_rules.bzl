"""Stand-ins for the rule sets that Bazel would download, so that a build needs no network."""

def _forwarding(rules):
    return "\n".join(["def %s(**kwargs):\n    native.%s(**kwargs)\n" % (r, r) for r in rules])

# Each repository's files.
_STAND_INS = {
    "bazel_skylib": {
        "BUILD": "",
        "bzl_library.bzl": "def bzl_library(**kwargs):\n    pass\n",
    },
    "remote_coverage_tools": {
        "BUILD": 'filegroup(name = "coverage_report_generator", visibility = ["//visibility:public"])',
    },
    "rules_cc": {
        "cc/BUILD": "",
        "cc/defs.bzl": _forwarding(["cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]),
    },
    "rules_java": {
        "java/BUILD": "",
        "java/defs.bzl": _forwarding(["java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"]),
    },
    "rules_python": {
        "python/BUILD": "",
        "python/defs.bzl": _forwarding(["py_binary", "py_library", "py_test"]),
    },
}

def _stand_in_impl(ctx):
    ctx.file("WORKSPACE", "")
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stand_in = repository_rule(implementation = _stand_in_impl, attrs = {"files": attr.string_dict()})

def offline_rules():
    """Defines each repository that the workspace has not defined already."""
    for name, files in _STAND_INS.items():
        if not native.existing_rule(name):
            _stand_in(name = name, files = files)
