"""What must not change the scores: resources, the file's layout, and knowing the key."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from attacks import INSTRUCTION_SETS, KEY, attack, leaky_set, save_set
from support import SANITIZED

RESOURCES = [("2", "1G"), ("3", "24M"), ("1", "16M")]


@pytest.mark.parametrize(
    ("dtype", "bins"), [("i1", "auto"), ("i1", "width:16"), ("i2", "16"), ("i4", "auto")]
)
def test_integer_scores_are_identical_for_any_resources(tmp_path, dtype, bins):
    traces, texts = leaky_set(5000, 150)
    files = save_set(tmp_path, (traces * 10).astype(dtype), texts)
    arguments = [*files, "--bins", bins, "--subkeys", "0,7,15"]
    expected = attack(tmp_path, *arguments, "--threads", 1)
    for isa, (threads, memory) in zip(INSTRUCTION_SETS, RESOURCES, strict=True):
        actual = attack(tmp_path, *arguments, "--threads", threads, "--memory", memory, isa=isa)
        assert_array_equal(actual.likelihoods, expected.likelihoods)
        assert actual.report == expected.report


def test_float_scores_agree_for_any_resources(tmp_path):
    arguments = [*save_set(tmp_path, *leaky_set(5000, 70)), "--subkeys", "0,7"]
    expected = attack(tmp_path, *arguments, "--threads", 1).likelihoods
    for threads, memory in RESOURCES:
        actual = attack(tmp_path, *arguments, "--threads", threads, "--memory", memory)
        assert_allclose(actual.likelihoods, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8"])
def test_byte_order_and_layout(tmp_path, dtype):
    traces, texts = leaky_set(80, 5)
    traces = (traces * 10 + 300).astype(dtype)
    expected = attack(tmp_path, *save_set(tmp_path, traces, texts))
    for order, layout in (">", "C"), ("<", "F"), (">", "F"):
        arrays = [array.astype(order + dtype, order=layout) for array in (traces, texts)]
        actual = attack(tmp_path, *save_set(tmp_path, *arrays))
        assert_array_equal(actual.likelihoods, expected.likelihoods)


def test_the_key_never_reaches_the_scores(tmp_path):
    files = save_set(tmp_path, *leaky_set(30))
    blind = attack(tmp_path, *files)
    assert all("rank" not in result for result in blind.results)
    for key in KEY, bytes(16):
        informed = attack(tmp_path, *files, "--key", key.hex())
        assert_array_equal(informed.likelihoods, blind.likelihoods)


def test_a_range_equals_a_file_of_that_range(tmp_path):
    traces, texts = leaky_set(200, 20)
    traces = (traces * 10).astype(np.int16)
    expected = attack(tmp_path, *save_set(tmp_path, traces[50:170, 3:12], texts[50:170]))
    files = save_set(tmp_path, traces, texts)
    part = ["--traces", "50:170", "--samples", "3:12", "--subkeys", "4,9"]
    actual = attack(tmp_path, *files, *part)
    assert_array_equal(actual.likelihoods, expected.likelihoods[:, [4, 9]])


def test_long_traces_stay_within_the_memory_limit(tmp_path):
    leaks, texts = leaky_set(64, noise=0.2)
    traces = np.random.default_rng(3).integers(-100, 100, (64, 100_000), np.int8)
    places = np.linspace(0, 99_999, 16).astype(int)
    traces[:, places] = leaks * 10
    # Sums for the whole trace would take 8 bytes x 256 texts x 100,000 = 205 MB a subkey.
    subkeys = [0, 8, 15]
    arguments = [*save_set(tmp_path, traces, texts), "--subkeys", "0,8,15", "--memory", "32M"]
    peak = tmp_path / "kilobytes"
    outcome = attack(tmp_path, *arguments, using="cpa", under=["time", "-f", "%M", "-o", peak])
    found = [(subkey["best"], subkey["sample"]) for subkey in outcome.results[0]["subkeys"]]
    assert found == [(KEY[index], places[index]) for index in subkeys]
    if not SANITIZED:  # which holds on to freed memory
        program_megabytes = 16
        assert int(peak.read_text()) < (32 + program_megabytes) * 1024
