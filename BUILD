load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/packaging:rules.bzl", "installer", "merged_archive", "payload", "release")

cc_library(
    name = "filch",
    visibility = ["//visibility:public"],
    deps = ["//executor"],
)

cc_library(
    name = "filch_shared",
    srcs = [":libfilch.so.0"],
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
)

cc_binary(
    name = "libfilch.so.0",
    additional_linker_inputs = ["//tools/packaging:libfilch.map"],
    linkopts = [
        "-Wl,-soname,libfilch.so.0",
        "-Wl,--version-script=$(location //tools/packaging:libfilch.map)",
        # The library's calls to its own exported functions are direct.
        "-Wl,-Bsymbolic-functions",
        # Workers outlive dlclose, so their code must stay mapped.
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__subpackages__"],
    deps = ["//executor:shared"],
)

merged_archive(
    name = "archive",
    library = ":filch",
    visibility = ["//:__subpackages__"],
)

payload(
    name = "library_files",
    files = {
        ":archive": "lib/",
        ":libfilch.so.0": "lib/",
        "CHANGELOG.md": "share/doc/filch/",
        "//include:files": "include/filch/",
        "//tools/packaging:filch-config-version.cmake.in": "lib/cmake/filch/",
        "//tools/packaging:filch-config.cmake": "lib/cmake/filch/",
        "//tools/packaging:filch.pc.in": "lib/pkgconfig/",
    },
)

payload(
    name = "all_files",
    base = [":library_files"],
    files = {
        "//bench/driver": "libexec/filch/",
        "//bench/latency": "libexec/filch/",
        "//bench/latency:runner": "libexec/filch/latency-runner",
        "//bench/runner:serial": "libexec/filch/serial-runner",
        "//bench/runner:static": "libexec/filch/filch-runner",
        "//tools/packaging:filch-bench.sh": "bin/filch-bench",
    },
)

[installer(
    name = name,
    payload = files,
    visibility = ["//visibility:public"],
) for name, files in [
    ("install", ":all_files"),
    ("install_library", ":library_files"),
]]

[release(
    name = format,
    format = format,
    payload = ":all_files",
    # Only Debian has the tools for a .deb, so `//...` leaves it out.
    tags = ["manual"] if format == "deb" else [],
    visibility = ["//visibility:public"],
) for format in [
    "deb",
    "tarball",
]]

exports_files(
    [
        "CHANGELOG.md",
        "README.md",
    ],
    visibility = ["//:__subpackages__"],
)
