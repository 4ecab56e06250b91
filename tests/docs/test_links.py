"""Every relative link in the README and the manual leads to a file, and to a heading in it."""

import re

import pytest

from manual import MANUAL, PAGES, README, ROOT, name_of, prose


def anchors(page):
    """GitHub's names for the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page.read_text()))


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    return [link for link in relative_links(page) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# MIA's bins\n[a](#mias-bins) [b](page.md#gone) ![c](gone.svg) [d](https://x)")
    assert broken_links(page) == ["page.md#gone", "gone.svg"]


def test_the_readmes_table_lists_every_page():
    rows = re.findall(r"^\|.*", README.read_text(), re.M)
    listed = re.findall(r"\]\((docs/.*?)\)", "\n".join(rows))
    assert sorted(ROOT / name for name in listed) == MANUAL
