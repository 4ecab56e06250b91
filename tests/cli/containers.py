"""What the tests of files with named arrays share."""

import json

import numpy as np
import pytest

from support import assert_refused, run, run_json

RANDOM = np.random.default_rng(7)
TRACES = RANDOM.integers(0, 100, (70, 21)).astype("i2")
TEXTS = RANDOM.integers(0, 256, (70, 16), dtype=np.uint8)
KEY = np.arange(16, dtype=np.uint8)
HEX = [bytes(row).hex() for row in TEXTS]


def converted(*arguments, **options):
    run("convert", *arguments, "--output", "converted.npz", **options)
    with np.load("converted.npz") as arrays:
        return dict(arrays)


def assert_traces(path, expected, *arguments):
    traces = converted(path, *arguments)["traces"]
    assert traces.dtype == expected.dtype.newbyteorder("=")
    np.testing.assert_array_equal(traces, expected)


def refused(path, *naming):
    assert_refused("convert", path, "--output", "out.npz", naming=[path, *naming])


def scores(*arguments):
    result = run_json("attack", *arguments, "--with", "cpa", "--subkeys", "0")["results"][0]
    return [result["subkeys"][0][field] for field in ("best", "sample", "score")]


def expected_arrays(data, folder):
    """Each public file's arrays, as FILE:NAME and what is known of them."""
    for file, arrays in json.loads((data / "formats" / "expected.json").read_text()).items():
        if file.startswith(folder + "/"):
            for name, facts in arrays.items():
                if isinstance(facts, dict):
                    yield f"{data / 'formats' / file}:{name}", facts


def assert_matches(array, facts):
    assert list(array.shape) == facts["shape"]
    assert array[0, :6].tolist() == facts["first_row_head"]
    assert array[-1, -3:].tolist() == facts["last_row_tail"]
    assert array.sum(dtype=float) == pytest.approx(facts["sum"], rel=1e-12)
