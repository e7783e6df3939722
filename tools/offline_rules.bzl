"""Stand-ins for the rule sets that Bazel would download, so that a build needs no network."""

_NATIVE_RULES = {
    "rules_cc": ("cc", ["cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]),
    "rules_java": ("java", ["java_binary", "java_import", "java_library", "java_runtime", "java_toolchain"]),
}

def _stand_in_impl(ctx):
    ctx.file("WORKSPACE", "")
    ctx.file("BUILD", 'filegroup(name = "coverage_report_generator", visibility = ["//visibility:public"])')
    if ctx.attr.package:
        forwarders = ["def %s(**kwargs):\n    native.%s(**kwargs)\n" % (r, r) for r in ctx.attr.rules]
        ctx.file(ctx.attr.package + "/BUILD", "")
        ctx.file(ctx.attr.package + "/defs.bzl", "\n".join(forwarders))

_stand_in = repository_rule(
    implementation = _stand_in_impl,
    attrs = {"package": attr.string(), "rules": attr.string_list()},
)

def offline_rules():
    """Defines each repository that the workspace has not defined already."""
    for name, (package, rules) in _NATIVE_RULES.items():
        if not native.existing_rule(name):
            _stand_in(name = name, package = package, rules = rules)
    if not native.existing_rule("remote_coverage_tools"):
        _stand_in(name = "remote_coverage_tools")
