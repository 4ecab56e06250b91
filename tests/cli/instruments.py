"""Checks on what the readers of instruments' files give."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support import assert_refused, run


def converted(folder, *arguments, **options):
    """The set's arrays, and under "notes" what was said about it."""
    output = folder / "converted.npz"
    done = run("convert", *arguments, "-o", output, **options)
    with np.load(output) as arrays:
        return {**arrays, "notes": done.stderr}


def assert_unreadable(folder, *arguments, naming):
    assert_refused("convert", *arguments, "-o", folder / "converted.npz", naming=naming)


def expected_values(data, name):
    return json.loads((data / "formats" / "expected.json").read_text())[name]


def assert_as_expected(array, expected):
    assert list(array.shape) == expected["shape"]
    assert array.dtype == expected["dtype"]
    assert_array_equal(array[0, :6], expected["first_row_head"])
    assert_array_equal(array[-1, -3:], expected["last_row_tail"])
    assert array.sum(dtype=np.float64) == pytest.approx(expected["sum"], rel=1e-12)
