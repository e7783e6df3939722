"""The C and C++ in the manual compiles, its programs run, and the names in its text exist.

A sample without `main` is a fragment. It is compiled after context/fragment.h and, if there is
one, context/PAGE.h, which declares what that page leaves to the reader.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from programs import HANG_SECONDS

PAGES = [Path("README.md"), *sorted(Path("docs").rglob("*.md"))]
CONTEXT = Path("tests/docs/context")
COMPILERS = {"c": ["cc", "-std=gnu11", "-xc"], "cpp": ["c++", "-std=c++17", "-xc++"]}
OPTIONS = "-D_GNU_SOURCE -I. -Iinclude -Wall -Wextra -Werror -Wno-unused-parameter".split()
NAMES_IN_BACKTRACES = {"filch_task_was_left_without_returning"}

# A definition starts in the first column, and ends on that line or with a brace there.
DEFINITION = re.compile(
    r"""^(?: \#.*
           | (?: static | typedef | extern | FILCH_TASK | __attribute__ | (?:\w+\ )+\**\w+\( )
             (?: .*[;}] (?:\ */[*/].*)? | (?s:.*?) \n}.* )
           | (?: struct\ \w+ | BENCH_WORKLOAD.* )\ { (?: .*}; | (?s:.*?) \n}; )
         )$""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass
class Sample:
    page: Path
    line: int
    language: str
    code: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    def is_program(self) -> bool:
        return "int main(" in self.code

    def compile(self, source: str, *options: str) -> None:
        command = [*COMPILERS[self.language], "-", *OPTIONS, *options]
        subprocess.run(command, input=source, text=True, check=True)

    def located(self, code: str, offset: int = 0) -> str:
        """Has the compiler's messages name the page and its line."""
        line = self.line + self.code.count("\n", 0, offset)
        return f'#line {line} "{self.page}"\n{code}\n'


SAMPLES = [
    Sample(page, token.map[0] + 2, token.info.replace("c++", "cpp"), token.content)
    for page in PAGES
    for token in MarkdownIt().parse(page.read_text())
    if token.map and token.type == "fence" and token.info in ("c", "cpp", "c++")
]


@pytest.mark.parametrize("sample", [s for s in SAMPLES if s.is_program()], ids=str)
def test_program_runs(sample: Sample, tmp_path: Path) -> None:
    library = Path("libfilch.so.0").resolve()
    link = ["-xnone", str(library), f"-Wl,-rpath,{library.parent}", "-pthread"]
    sample.compile(sample.located(sample.code), *link, "-o", str(tmp_path / "app"))
    subprocess.run(["./app"], cwd=tmp_path, check=True, timeout=HANG_SECONDS)


@pytest.mark.parametrize("sample", [s for s in SAMPLES if not s.is_program()], ids=str)
def test_fragment_compiles(sample: Sample) -> None:
    headers = [CONTEXT / "fragment.h", CONTEXT / f"{sample.page.stem}.h"]
    source = "".join(f'#include "{header}"\n' for header in headers if header.exists())
    for definition in DEFINITION.finditer(sample.code):
        source += sample.located(definition[0], definition.start())
    statements = DEFINITION.sub(lambda found: "\n" * found[0].count("\n"), sample.code)
    source += f"int main(int argc, char **argv) {{\n{sample.located(statements)}}}\n"
    sample.compile(source, "-fsyntax-only", "-Wno-unused")


def test_samples_of_both_kinds_were_found() -> None:
    assert {sample.is_program() for sample in SAMPLES} == {True, False}


# The page on verification is about the library's insides.
@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "verification"], ids=str)
def test_calls_and_constants_in_the_text_exist(page: Path) -> None:
    """A name that ends in an underscore is a prefix, as at the head of a table's column."""
    headers = "".join(header.read_text() for header in Path("include/filch").glob("*.h"))
    known = set(re.findall(r"\w+", headers)) | NAMES_IN_BACKTRACES
    unknown = [
        name
        for name in re.findall(r"`((?:filch|FILCH)_\w+)[`(]", page.read_text())
        if name not in known
        and not (name.endswith("_") and any(other.startswith(name) for other in known))
    ]
    assert unknown == []
