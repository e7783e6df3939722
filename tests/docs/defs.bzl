"""Tests of the manual and its examples, which are written for pytest."""

def python_test(name, data, **kwargs):
    """Runs NAME.py, with `data` under its workspace paths in the current directory."""
    native.sh_test(
        name = name,
        size = "small",
        srcs = ["pytest.sh"],
        args = ["$(location %s.py)" % name],
        data = data + [name + ".py", "programs.py"],
        **kwargs
    )
