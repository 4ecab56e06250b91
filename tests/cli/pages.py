"""Reads a report as a browser's parser would."""

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from support import run


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.rows, self.lines = source, set(), [], []
        self.inside = None
        self.feed(source[source.index("<h1>") :])
        self.text = "".join(self.lines)
        self.figures = [
            ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", source, re.S)
        ]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.inside = tag

    def handle_endtag(self, tag):
        if tag == self.inside:
            self.inside = None

    def handle_data(self, data):
        self.lines.append(data)
        if self.inside:
            self.rows[-1][-1] += data

    def row(self, first):
        return next([cell.strip() for cell in row[1:]] for row in self.rows if row[0] == first)

    def figure(self, title):
        return next(svg for svg in self.figures if svg.findtext("{*}title") == title)

    @property
    def grades(self):
        """The labels of the verdict and of the gate."""
        return [label.strip() for label in re.findall('<p class="grade">([^<]*)', self.source)]

    @property
    def verdict(self):
        """The lines above the first section."""
        return Page(self.source[: self.source.index("<section>")]).text


def report(*arguments, **options):
    """Runs a command with --report in the current folder. Returns the page and the run."""
    done = run(*arguments, "--report", "report.html", **options)
    return Page(Path("report.html").read_text()), done
