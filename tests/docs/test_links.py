"""Every relative link in the Markdown files, and every page that the code cites."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

from support.project import ROOT
from support.repository import git

FENCED = re.compile(r"^ *(`{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"(`+)[^`\n].*?\1")
INLINE_LINK = re.compile(r"\]\(<?([^\s)>]+)")
LINK_DEFINITION = re.compile(r"^\[[^]]+\]: +(\S+)", re.MULTILINE)


def files(*patterns):
    names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    """As GitHub makes them: a repeated heading gets a number."""
    seen = Counter()
    for heading in re.findall(r"^#+ +(.+)", prose(path), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", INLINE_LINK.sub("", heading).lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def resolves(link, page):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / unquote(address.path) if address.path else page
    return target.exists() and (not address.fragment or address.fragment in anchors(target))


def broken_links(page):
    text = CODE_SPAN.sub("", prose(page))
    links = INLINE_LINK.findall(text) + LINK_DEFINITION.findall(text)
    return [link for link in links if not resolves(link, page)]


def test_every_link_resolves():
    pages = files("*.md")
    assert ROOT / "README.md" in pages
    assert {str(page.relative_to(ROOT)): links for page in pages if (links := broken_links(page))} == {}


def test_every_page_that_the_code_cites_exists():
    cited = {
        link
        for path in files("pytest_cbm_savings", "benchmarks/*.py", "conftest_examples", "Makefile")
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(encoding="utf-8"))
    }
    assert cited
    assert [link for link in cited if not resolves(link, ROOT / "README.md")] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# `init` and more\n## Twice\n## Twice\n```\n# Comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](other.md#init-and-more) [b](other.md#twice-1) [c](#top) [d](https://example.invalid)\n"
        "`[e](quoted.md)` [`f`](gone.md) ![g](gone.png) [h](other.md#comment) [i](#gone)\n\n[j]: lost.md\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "other.md#comment", "#gone", "lost.md"]
