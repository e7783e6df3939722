# Makes bench a package, so that its folders can load defs.bzl.
