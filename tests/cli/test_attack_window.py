"""The window regression equals numpy's least squares, wherever the scan cuts the trace."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, KEY, assert_subkey_matches, attack, leaky_set, save_set
from support import assert_refused, run_json

GUESSES = np.arange(256)[:, None]


def regression(traces, y, window):
    """(R^2, log-likelihood), each (windows, guesses)."""
    window = min(window, traces.shape[1])
    x = traces.astype(float) - traces[0].astype(float)
    x -= x.mean(axis=0)
    x /= np.where(x.any(axis=0), np.abs(x).max(axis=0), 1)
    y = (y - y.mean(axis=1, keepdims=True)).T
    shares = []
    for first in range(x.shape[1] - window + 1):
        design = x[:, first : first + window]
        fitted = design @ (np.linalg.pinv(design, rcond=1e-9) @ y)
        shares.append((fitted**2).sum(axis=0) / (y**2).sum(axis=0))
    return np.array(shares), -(len(x) - window) / 2 * np.log1p(-np.array(shares))


def check(folder, traces, texts, *options, y=None, window=4):
    """Checks every guess of subkey 1, and that all instruction sets give the same bits."""
    np.savez(folder / "set.npz", traces=traces, plaintexts=texts, ciphertexts=texts)
    y = oracle.predictions(texts[:, 1], "hw") if y is None else y
    arguments = (folder / "set.npz", "--subkeys", 1, "--window", window, *options)
    arguments += ("--search", "off")
    first, *others = (attack(folder, *arguments, using="window", isa=i) for i in INSTRUCTION_SETS)
    subkey = first.results[0]["subkeys"][0]
    assert_subkey_matches(subkey, first.likelihoods[0, 0], regression(traces, y, window))
    for other in others:
        assert_array_equal(other.likelihoods, first.likelihoods)


def smooth_set(count, samples):
    """Neighbours share most of their noise."""
    traces, texts = leaky_set(count, samples)
    return traces + np.random.default_rng(2).normal(0, 2, traces.shape).cumsum(axis=1), texts


@pytest.mark.parametrize(
    ("window", "samples"), [(2, 9), (4, 1), (4, 3), (4, 132), (5, 8), (9, 17), (10, 30), (16, 150)]
)
def test_each_width(tmp_path, window, samples):
    check(tmp_path, *smooth_set(70, samples), window=window)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("i1", 3, 0),
        ("u1", 3, 128),
        ("i2", 1, -30000),
        ("u2", 800, 32768),
        ("i4", 1, 30000),
        ("i8", 2**39, 0),
        ("f2", 1, 0),
        ("f4", 1, 30000),
        ("f8", 1e-3, 30000),
        ("f8", 1e90, 0),
        ("f8", 1e-90, 0),
    ],
)
def test_each_type_and_offset(tmp_path, dtype, scale, offset):
    traces, texts = smooth_set(100, 10)
    check(tmp_path, (traces * scale + offset).astype(dtype), texts)


def test_more_traces_than_a_tile(tmp_path):
    traces, texts = smooth_set(13000, 5)
    check(tmp_path, (traces * 1000).astype("i2"), texts)


def test_a_leak_under_far_larger_shared_noise(tmp_path):
    traces, texts = leaky_set(100, 2)
    shared = np.random.default_rng(5).integers(-30000, 30000, (100, 1))
    files = save_set(tmp_path, (traces * [0, 1] + shared).round().astype("i2"), texts)
    cpa, window = attack(tmp_path, *files, "--subkeys", 1, using="cpa,window").results
    assert window["subkeys"][0]["best"] == KEY[1] != cpa["subkeys"][0]["best"]


def test_a_hamming_distance(tmp_path):
    traces, texts = smooth_set(150, 12)
    y = WEIGHT[np.argsort(SBOX)[GUESSES ^ texts[:, 1]] ^ texts[:, 5]]
    check(tmp_path, traces, texts, "--target", "aes-last-round-hd", y=y)


def test_four_bit_subkeys(tmp_path):
    traces, texts = smooth_set(90, 12)
    sbox = np.array([int(digit, 16) for digit in "c56b90ad3ef84712"])
    y = WEIGHT[sbox[GUESSES[:16] ^ texts[:, 0] & 15]]
    check(tmp_path, traces, texts[:, :8], "--target", "present-sbox", y=y)


def test_a_table(tmp_path):
    traces, texts = smooth_set(90, 12)
    table = np.random.default_rng(2).integers(-9, 5, (37, 256)) * 0.1
    np.save(tmp_path / "table.npy", table)
    target = f"table:{tmp_path / 'table.npy'}"
    check(tmp_path, traces, texts, "--target", target, y=table[:, texts[:, 1]])


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_flat_and_dependent_samples_add_no_fit(tmp_path, dtype):
    traces, texts = leaky_set(60, 3)
    a, b, c = (traces * 10).round().T
    flat = np.full(60, 7)
    columns = [flat, flat, flat, flat, a, a, 3 * a, flat, b, a - b, a, b, flat, c, -c, c]
    check(tmp_path, (np.stack(columns, axis=1) + 30000).astype(dtype), texts)


def test_flat_traces_score_nothing_and_a_perfect_fit_stays_finite(tmp_path):
    traces, texts = leaky_set(40, 6, noise=0)
    flat = attack(tmp_path, *save_set(tmp_path, traces * 0 + 0.1, texts), using="window")
    assert not flat.likelihoods.any()
    perfect = attack(tmp_path, *save_set(tmp_path, traces, texts), using="window")
    assert_allclose(perfect.likelihoods[0, 0, KEY[0]], (40 - 4) / 2 * np.log(24))


@pytest.mark.parametrize("count", [3, 5])
def test_saturated_fits_tie(tmp_path, count):
    outcome = attack(tmp_path, *save_set(tmp_path, *leaky_set(count)), using="window")
    assert not outcome.likelihoods.any()
    assert outcome.results[0]["subkeys"][0]["tied"] == 256


@pytest.mark.parametrize(("count", "is_default"), [(11, False), (12, True)])
def test_it_is_a_default_with_traces_to_spare(tmp_path, count, is_default):
    results = run_json("attack", *save_set(tmp_path, *leaky_set(count)))["results"]
    assert ("window" in [result["distinguisher"] for result in results]) == is_default


@pytest.mark.parametrize("window", [4, 16])
def test_blocks_and_threads_change_nothing(tmp_path, window):
    """With 4,096 guesses among 600 windows, nearly every window is some guess's best."""
    traces, texts = leaky_set(50, 600, noise=30)
    traces = traces.astype("i2")
    arguments = [*save_set(tmp_path, traces, texts), "--window", window, "--samples", "7:600"]
    expected = attack(tmp_path, *arguments, "--threads", 8, using="cpa,window")
    for index in 0, 15:
        y = oracle.predictions(texts[:, index], "hw")
        best = regression(traces[:, 7:], y, window)[1].max(axis=0)
        assert_allclose(expected.likelihoods[1, index], best, rtol=0, atol=1e-6)
    for threads, memory in (1, "1G"), (3, "24M"), (1, "16M"):
        resources = ["--threads", threads, "--memory", memory]
        actual = attack(tmp_path, *arguments, *resources, using="cpa,window")
        assert_array_equal(actual.likelihoods, expected.likelihoods)
        assert actual.report == expected.report


def test_a_searched_target_that_needs_more_memory_is_named(tmp_path):
    traces, texts = leaky_set(50, 40, noise=30)
    command = ["attack", *save_set(tmp_path, traces, texts), "--with", "cpa,window"]
    left_out = run_json(*command, "--memory", "16M")["search"]["not_tried"]
    assert any("aes-bus-hd" in line and "memory" in line for line in left_out)


@pytest.mark.parametrize("window", [1, 17])
def test_a_window_out_of_range_is_refused(tmp_path, window):
    files = save_set(tmp_path, *leaky_set(30))
    assert_refused("attack", *files, "--window", window, naming=["from 2 to 16"], status=2)
