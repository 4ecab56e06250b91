"""The manual's pages, and the code blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
FENCED = re.compile(r"^(?:<!-- tested by (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    tested_by: str  # the file that runs a block which cannot run here
    language: str
    code: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(text):
    return [Block(*parts) for parts in FENCED.findall(text)]


def prose(text):
    return FENCED.sub("", text)
