load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

filegroup(
    name = "files",
    srcs = glob(["filch/**/*.h"]),
)

cc_library(
    name = "headers",
    hdrs = [":files"],
    # Unlike `includes`, this gives -I and not -isystem, which would hide the headers' warnings.
    strip_include_prefix = "/include",
)
