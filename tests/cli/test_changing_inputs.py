"""An input that changes during a run ends it."""

import os

import pytest

from changing_files import CASES, traces_after, write
from support import assert_refused, run

TTEST = ["ttest", "--search", "off", "--quiet"]


@pytest.mark.parametrize(("kind", "change"), CASES)
def test_the_file_is_named(kind, change):
    operand, file = write(kind)
    with traces_after(lambda: change(file)) as pipe:
        assert_refused(*TTEST, operand, pipe, naming=[file, "while it was in use"])


def test_an_open_file_may_be_removed():
    operand, file = write("npy")
    with traces_after(lambda: os.remove(file)) as pipe:
        during = run(*TTEST, operand, pipe).stdout
    write("npy")
    os.remove(pipe)
    with traces_after(lambda: None) as pipe:
        assert run(*TTEST, operand, pipe).stdout == during
