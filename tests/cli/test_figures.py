"""The manual's figures are what the program draws today."""

import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import EXECUTABLE, SANITIZED

DOCS = Path(__file__).resolve().parents[2] / "docs"
PROGRAM = Path(EXECUTABLE).parent / "docs" / "figures" / "draw_figures"


@pytest.mark.skipif(SANITIZED, reason="it takes a minute under the sanitizers")
def test_the_quickest_figure_is_drawn_again_byte_for_byte(tmp_path):
    subprocess.run([PROGRAM, tmp_path, "figure-2.svg"], check=True, timeout=120)
    [drawn] = tmp_path.iterdir()
    assert drawn.read_bytes() == (DOCS / "figures" / drawn.name).read_bytes(), "run make figures"


def test_the_page_shows_every_figure_and_each_is_svg():
    shown = re.findall(r"\]\((figures/\S+\.svg)\)", (DOCS / "distinguishers.md").read_text())
    assert {DOCS / name for name in shown} == set(DOCS.glob("figures/*.svg"))
    for name in shown:
        assert ElementTree.parse(DOCS / name).getroot().tag == "{http://www.w3.org/2000/svg}svg"
