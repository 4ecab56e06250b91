"""An input that changes during a run ends it."""

import os

import pytest

from changing_files import CHANGES, KINDS, key_after, write
from support import assert_refused, run

OPTIONS = ["--plaintexts", "plaintexts.npy", "--with", "cpa", "--search", "off", "--quiet"]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_file_is_named(kind, change):
    operand, file = write(kind)
    with key_after(lambda: change(file)) as key:
        message = assert_refused("attack", operand, "--key", key, *OPTIONS, naming=[file])
    assert "while it was in use" in message


def test_an_open_file_may_be_removed():
    operand, file = write("npy")
    with key_after(lambda: os.remove(file)) as key:
        assert "is recovered" in run("attack", operand, "--key", key, *OPTIONS).stdout
