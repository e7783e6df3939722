"""Rules that turn the library into the files a user installs."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

def _merged_archive_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    inputs = ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
    objects = [o for i in inputs for lib in i.libraries for o in lib.pic_objects or lib.objects]
    merged = ctx.actions.declare_file(ctx.label.name + "/filch.o")
    archive = ctx.actions.declare_file(ctx.label.name + "/libfilch.a")
    ctx.actions.run_shell(
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [merged, archive],
        command = '"$1" -r -o "$4" "${@:6}" && "$2" --localize-hidden "$4" && "$3" rcsD "$5" "$4"',
        arguments = [
            toolchain.ld_executable,
            toolchain.objcopy_executable,
            toolchain.ar_executable,
        ] + [file.path for file in [merged, archive] + objects],
        mnemonic = "MergeArchive",
    )
    return [DefaultInfo(files = depset([archive]))]

merged_archive = rule(
    doc = "libfilch.a as one object, in which internal names are local and cannot clash with a user's.",
    implementation = _merged_archive_impl,
    attrs = {
        "library": attr.label(providers = [CcInfo]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)

def _optimised_impl(_settings, _attr):
    return {"//command_line_option:compilation_mode": "opt"}

_optimised = transition(
    implementation = _optimised_impl,
    inputs = [],
    outputs = ["//command_line_option:compilation_mode"],
)

def _installer_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = script,
        substitutions = {
            "@HEADERS@": " ".join([header.short_path for header in ctx.files.headers]),
            "@SHARED_LIBRARY@": ctx.file.shared_library.short_path,
            "@STATIC_LIBRARY@": ctx.file.static_library.short_path,
            "@VERSION@": ctx.attr.version,
        },
        is_executable = True,
    )
    files = ctx.files.headers + ctx.files.shared_library + ctx.files.static_library
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(files))]

installer = rule(
    doc = "A program that installs the optimised library, whatever the compilation mode.",
    implementation = _installer_impl,
    attrs = {
        "headers": attr.label(allow_files = [".h"]),
        "shared_library": attr.label(allow_single_file = True, cfg = _optimised),
        "static_library": attr.label(allow_single_file = True, cfg = _optimised),
        "version": attr.string(),
        "_template": attr.label(allow_single_file = True, default = "//tools:install.sh"),
        "_allowlist_function_transition": attr.label(
            default = "@bazel_tools//tools/allowlists/function_transition_allowlist",
        ),
    },
    executable = True,
)
