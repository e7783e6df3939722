"""Checks that the relative links in the given Markdown files lead to a file, and to a heading."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token


def parse(page: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """As GitHub derives them from the headings."""
    tokens = parse(page)
    titles = [text.content for tag, text in zip(tokens, tokens[1:]) if tag.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page: Path) -> list[str]:
    spans = [span for token in parse(page) for span in token.children or []]
    return [str(span.attrs[key]) for span in spans for key in ("href", "src") if key in span.attrs]


def is_broken(page: Path, link: str) -> bool:
    url = urlsplit(link)
    if url.scheme:
        return False
    target = page.parent / unquote(url.path) if url.path else page
    if not target.exists():
        return True
    return bool(url.fragment) and target.suffix == ".md" and url.fragment not in anchors(target)


if __name__ == "__main__":
    broken = [
        f"{page}: broken link to {link}"
        for page in map(Path, sys.argv[1:])
        for link in links(page)
        if is_broken(page, link)
    ]
    sys.exit("\n".join(broken) or None)
