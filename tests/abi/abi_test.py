"""Programs built with a release's headers work with today's library, and mismatched ones fail early.

released/VERSION is a copy of that release's include/ folder, and is never edited.
"""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

TODAY = Path("include").absolute()
RELEASES = sorted(Path("tests/abi/released").absolute().iterdir())
VERSIONS = [release.name for release in RELEASES]
PROGRAM = Path("tests/abi/old_program.c").absolute()
SHARED = Path("libfilch.so.0").absolute()
STATIC = Path("archive/libfilch.a").absolute()
URCU = ["-lurcu-bp", "-lurcu-common"]
CC = "cc -std=c11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wpedantic -Werror -pthread".split()

each_library = pytest.mark.parametrize("library", [SHARED, STATIC], ids=["shared", "static"])
each_release = pytest.mark.parametrize("release", RELEASES, ids=VERSIONS)

Layout = dict[str, tuple[int, int]]  # each field's offset and size; "" is the whole struct


class Failed(Exception):
    pass


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}:{SHARED.parent}")


def run(*command: str | Path, source: str = "") -> str:
    done = subprocess.run(command, input=source, text=True, capture_output=True, timeout=50)
    if done.returncode:
        raise Failed(f"{done.returncode}: {done.stdout}{done.stderr}")
    return done.stdout


def build(headers: Path, library: Path, *options: str) -> None:
    below = URCU if library == STATIC else []
    run(*CC, *options, "-I", headers, "-o", "app", PROGRAM, library, *below)


def edited_headers(original: Path, header: str, old: str, new: str) -> Path:
    shutil.copytree(original, "edited", copy_function=shutil.copyfile)
    path = Path("edited/filch", header)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return Path("edited")


def layouts(headers: Path) -> dict[str, Layout]:
    """Of every public struct. They are found in the headers, so none can be forgotten."""
    include = "#include <filch/filch.h>\n#include <stdio.h>\n"
    text = run(*CC, "-I", headers, "-E", "-P", "-xc", "-", source=include)
    prints = []
    for name, body in re.findall(r"struct (filch_\w+) {(.*?)}", text, re.DOTALL):
        prints.append(f'printf("{name},,0,%zu\\n", sizeof({name}));')
        body = re.sub(r"\(\*(\w+)\)\([^;]*", r" \1", body)  # pointers to functions
        for field in re.findall(r"(\w+)(?:\[[^]]*\])?[,;]", body):
            place = f"offsetof({name}, {field}), sizeof((({name} *)0)->{field})"
            prints.append(f'printf("{name},{field},%zu,%zu\\n", {place});')
    source = f"{include}int main(void) {{ {' '.join(prints)} }}\n"
    run(*CC, "-I", headers, "-o", "layouts", "-xc", "-", source=source)
    found: dict[str, Layout] = {}
    for line in run("./layouts").split():
        name, field, offset, size = line.split(",")
        found.setdefault(name, {})[field] = (int(offset), int(size))
    # A frame's fields go by position, and those after the payload are the library's.
    found["filch_frame"] = dict(
        zip(["", "run", "signal", "payload"], found["filch_frame"].values())
    )
    return found


def faults(release: Path, headers: Path) -> list[str]:
    found = []
    now = layouts(headers)
    for name, old in layouts(release).items():
        may_grow = "size" in old
        for field in old | now[name]:
            if field in old:
                if now[name].get(field) != old[field] and (field or not may_grow):
                    found.append(f"{name}.{field} has changed")
            elif now[name][field][0] < old[""][1]:
                found.append(f"{name}.{field} lies in old padding: use FILCH_PAST_PADDING_")
    return found


def test_the_present_version_has_its_headers_frozen() -> None:
    parts = re.findall(r"_(?:MAJOR|MINOR|PATCH) (\d+)", (TODAY / "filch/version.h").read_text())
    assert ".".join(parts) in VERSIONS


@each_release
def test_structs_have_only_grown_beyond_their_released_size(release: Path) -> None:
    assert faults(release, TODAY) == []


def test_a_flag_in_trailing_padding_is_noticed() -> None:
    end = "} filch_group_config;"
    headers = edited_headers(RELEASES[0], "group.h", end, "bool flag;" + end)
    assert faults(RELEASES[0], headers) == [
        "filch_group_config.flag lies in old padding: use FILCH_PAST_PADDING_"
    ]


def test_the_program_uses_every_sized_struct() -> None:
    sized = {name for name, layout in layouts(RELEASES[0]).items() if "size" in layout}
    assert sized == set(re.findall(r"SIZED\((filch_\w+)", PROGRAM.read_text()))


@each_library
@pytest.mark.parametrize("headers", [*RELEASES, TODAY], ids=[*VERSIONS, "today"])
def test_the_program_builds_and_runs(headers: Path, library: Path) -> None:
    build(headers, library)
    assert run("./app") == "started\nfinished\n"


@each_library
@pytest.mark.parametrize("setting", ["FILCH_FRAME_BYTES ", "FILCH_FRAME_LAYOUT_NUMBER_ "])
def test_a_program_with_another_frame_does_not_link(setting: str, library: Path) -> None:
    headers = edited_headers(TODAY, "frame.h", f"#define {setting}", f"#define {setting}96 //")
    with pytest.raises(Failed, match="undefined.*filch_frame_layout_"):
        build(headers, library, "-fdata-sections", "-Wl,--gc-sections")


def test_a_frame_cannot_change_under_the_same_name() -> None:
    headers = edited_headers(
        TODAY, "frame.h", "struct filch_frame {", "struct filch_frame { int a;"
    )
    with pytest.raises(Failed, match="does not have the layout"):
        build(headers, SHARED)


@pytest.mark.parametrize("options", ["-pie", "-no-pie", "-fdata-sections -Wl,--gc-sections"])
def test_a_program_does_not_load_with_a_library_of_another_frame(options: str) -> None:
    build(TODAY, SHARED, "-Wl,-z,lazy", *options.split())
    other = SHARED.read_bytes().replace(b"filch_frame_layout_1", b"filch_frame_layout_9")
    Path(SHARED.name).write_bytes(other)
    with pytest.raises(Failed, match="^127: ./app: .*undefined symbol: filch_frame_layout_"):
        run("./app")
