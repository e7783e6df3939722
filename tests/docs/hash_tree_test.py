"""The hashing example against find, sort and sha256sum."""

import os
import random
from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import public_copy, run_unprivileged

PIPELINE = 'set -o pipefail; find "$@" -type f -print0 | sort -z | xargs -0r sha256sum --'


@pytest.fixture
def tree() -> Iterator[Path]:
    os.umask(0o022)
    with public_copy("hash_tree") as directory:
        (directory / "tree").mkdir()
        yield directory / "tree"


def compare(tree: Path, *roots: str, lines: int) -> list[str]:
    """Checks that both print the same and that both succeed or fail. Returns our complaints."""
    ours = run_unprivileged(["./hash_tree", *roots], tree.parent)
    theirs = run_unprivileged(["bash", "-c", PIPELINE, "pipeline", *roots], tree.parent)
    assert ours.stdout == theirs.stdout
    assert ours.stdout.count(b"\n") == lines
    assert ours.returncode == (1 if theirs.returncode else 0), ours.stderr
    return ours.stderr.decode().splitlines()


def test_many_files_of_many_sizes(tree: Path) -> None:
    chance = random.Random(1)
    sizes = [0, 65535, 65536, 65537, 3_000_000] + [chance.randrange(3000) for _ in range(495)]
    for number, size in enumerate(sizes):
        folder = tree.joinpath(*chance.choices(["a", "a.b", "B"], k=chance.randrange(4)))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_bytes(chance.randbytes(size))
    assert compare(tree, "tree", lines=500) == []


def test_names_with_any_byte(tree: Path) -> None:
    names = [b"x%cy" % byte for byte in range(1, 256) if byte != ord("/")]
    names += [b"-", b"--help", b" ", b"\n", b"\\n\r\n\\", b"%s%n", "żółw".encode(), b"n" * 255]
    (tree / "line\nbreak").mkdir()
    for name in names + [b"line\nbreak/plain"]:
        (tree / os.fsdecode(name)).write_bytes(name)
    assert compare(tree, "tree", lines=len(names) + 1) == []


def test_links_and_pipes_are_left_out(tree: Path) -> None:
    (tree / "file").write_text("text")
    (tree / "link").symlink_to("file")
    (tree / "loop").symlink_to(".")
    (tree / "dangling").symlink_to("nowhere")
    os.mkfifo(tree / "pipe")
    assert compare(tree, "tree", lines=1) == []


def test_roots_keep_their_spelling(tree: Path) -> None:
    (tree / "file").write_text("text")
    assert compare(tree, "tree/", "./tree", "tree/file", str(tree), lines=4) == []


def test_an_empty_tree_prints_nothing(tree: Path) -> None:
    assert compare(tree, "tree", lines=0) == []


def test_what_cannot_be_read_is_named_and_the_rest_is_hashed(tree: Path) -> None:
    for name in ["first", "secret", "zlast"]:
        (tree / name).write_text(name)
    (tree / "secret").chmod(0)
    (tree / "locked").mkdir(mode=0)
    assert compare(tree, "tree", "missing", lines=2) == [
        "hash_tree: missing: No such file or directory",
        "hash_tree: tree/locked: Permission denied",
        "hash_tree: tree/secret: Permission denied",
    ]


def test_a_full_disk_is_an_error(tree: Path) -> None:
    (tree / "file").write_text("text")
    result = run_unprivileged(["bash", "-c", "./hash_tree tree >/dev/full"], tree.parent)
    assert result.returncode == 1
    assert result.stderr == b"hash_tree: cannot write the output: No space left on device\n"
