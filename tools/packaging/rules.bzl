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

_PayloadInfo = provider(fields = {"files": "Each destination under the prefix, with its file."})

def _payload_impl(ctx):
    files = {}
    for base in ctx.attr.base:
        files.update(base[_PayloadInfo].files)
    for target, place in ctx.attr.files.items():
        for file in target.files.to_list():
            files[place + file.basename if place.endswith("/") else place] = file
    return [_PayloadInfo(files = files)]

payload = rule(
    doc = "Files to install, which are optimised whatever the compilation mode.",
    implementation = _payload_impl,
    attrs = {
        "base": attr.label_list(providers = [_PayloadInfo]),
        "files": attr.label_keyed_string_dict(
            doc = "Where each target goes under the prefix. A folder ends with a slash.",
            allow_files = True,
            cfg = _optimised,
        ),
        "_allowlist_function_transition": attr.label(
            default = "@bazel_tools//tools/allowlists/function_transition_allowlist",
        ),
    },
)

_PAYLOAD_ATTRIBUTES = {
    "payload": attr.label(providers = [_PayloadInfo]),
    "_layout": attr.label(allow_single_file = True, default = "//tools/packaging:layout.sh"),
}

def _manifest_and_inputs(ctx, path_field):
    """The list that layout.sh reads, and every file that it needs."""
    files = ctx.attr.payload[_PayloadInfo].files
    manifest = ctx.actions.declare_file(ctx.label.name + ".manifest")
    lines = ["%s %s\n" % (place, getattr(file, path_field)) for place, file in files.items()]
    ctx.actions.write(manifest, "".join(lines))
    return manifest, files.values() + [manifest, ctx.file._layout]

def _installer_impl(ctx):
    manifest, inputs = _manifest_and_inputs(ctx, "short_path")
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = script,
        substitutions = {"@LAYOUT@": ctx.file._layout.short_path, "@MANIFEST@": manifest.short_path},
        is_executable = True,
    )
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(inputs))]

installer = rule(
    doc = "A program that installs the payload under the prefix that it is given.",
    implementation = _installer_impl,
    attrs = dict(
        _PAYLOAD_ATTRIBUTES,
        _template = attr.label(allow_single_file = True, default = "//tools/packaging:install.sh"),
    ),
    executable = True,
)

def _release_impl(ctx):
    manifest, inputs = _manifest_and_inputs(ctx, "path")
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = [ctx.file._layout.path, manifest.path, ctx.attr.format, folder.path],
        inputs = inputs,
        outputs = [folder],
        mnemonic = "Release",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([folder]))]

release = rule(
    doc = "A folder with one package, whose name has the version that <filch/version.h> gives.",
    implementation = _release_impl,
    attrs = dict(
        _PAYLOAD_ATTRIBUTES,
        format = attr.string(values = ["deb", "tarball"]),
        _script = attr.label(allow_single_file = True, default = "//tools/packaging:release.sh"),
    ),
)
