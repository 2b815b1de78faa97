"""Every relative link in the README and the manual leads to a file, and to a heading in it."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub spells them."""
    found = tokens(page)
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for token in (child for block in tokens(page) for child in block.children or ()):
        link = token.attrGet("href") or token.attrGet("src")
        if not link or (url := urlsplit(link)).scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            yield link


def test_every_link_resolves():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    assert [(page.name, link) for page in pages for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `msg` it\n[a](#msg-it) [b](#other) [c](page.md) ![d](gone.png) `[e](code)`")
    assert list(broken_links(page)) == ["#other", "gone.png"]
