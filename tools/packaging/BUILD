exports_files(
    glob(["*"]),
    visibility = ["//:__subpackages__"],
)
