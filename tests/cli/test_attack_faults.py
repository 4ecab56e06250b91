"""Inputs on which side-channel tools have been known to give wrong answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from attacks import INSTRUCTION_SETS, KEY, assert_matches_oracle, attack, leaky_set, save_set
from support import run

every_isa = pytest.mark.parametrize("isa", INSTRUCTION_SETS)


def grouped_correlation(x, texts):
    """|rho| of each guess in extended precision, for sets too large for the plain oracle."""
    x = x.astype(np.longdouble)
    x -= x.mean()
    sums, sizes = np.zeros(256, np.longdouble), np.bincount(texts, minlength=256)
    np.add.at(sums, texts, x)
    y = oracle.predictions(np.arange(256), "hw")
    y = y - (y @ sizes / len(x))[:, None]
    return np.abs(y @ sums / np.sqrt((x @ x) * (y**2 @ sizes))).astype(float)


def assert_no_drift(folder, traces, texts):
    expected = grouped_correlation(traces[:, 0], texts[:, 0])
    layouts = zip(INSTRUCTION_SETS, "FCC", ["1G", "16M", "1G"], strict=True)
    for isa, layout, memory in layouts:
        files = save_set(folder, traces.copy(layout), texts)
        part = ["--subkeys", 0, "--samples", "0:1", "--memory", memory, "--search", "off"]
        likelihoods = attack(folder, *files, *part, isa=isa, using="cpa").likelihoods[0, 0]
        assert_allclose(likelihoods, -len(traces) / 2 * np.log1p(-(expected**2)), 1e-9, 1e-6)


@pytest.mark.parametrize("extreme", [np.int16(-32768), np.uint16(65535), np.uint8(255)])
def test_many_extreme_samples_with_one_text_do_not_overflow(tmp_path, extreme):
    leaks, texts = leaky_set(70_500, 2)
    traces = np.full(leaks.shape, extreme)
    traces[:500] = leaks[:500] * 5 + 100
    texts[500:] = 7
    assert_no_drift(tmp_path, traces, texts)


def test_counts_above_65535_in_one_cell(tmp_path):
    leaks, texts = leaky_set(70_500, 1)
    traces = np.full(leaks.shape, -32768, np.int16)
    traces[:500] = leaks[:500]
    texts[500:] = 7
    files = [*save_set(tmp_path, traces, texts), "--subkeys", 0, "--bins", "distinct"]
    files += ["--search", "off"]
    guesses = [0, KEY[0], 255]
    y = oracle.predictions(texts[:, 0], "hw")[guesses]
    expected = oracle.mia(traces[:, 0], y, "distinct")[1]
    for isa in INSTRUCTION_SETS:
        actual = attack(tmp_path, *files, isa=isa, using="mia").likelihoods[0, 0, guesses]
        assert_allclose(actual, expected, rtol=0, atol=1e-6)


def test_a_million_float32_traces_do_not_drift(tmp_path):
    traces, texts = leaky_set(1_000_000, 2, noise=4)
    assert_no_drift(tmp_path, (traces + 30_000).astype(np.float32), texts)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("i2", 30_000), ("f4", 30_000), ("i4", 2e9), ("f8", 1e9), ("i8", 1e12)]
)
def test_a_large_offset_loses_nothing(tmp_path, dtype, offset):
    traces, texts = leaky_set(200, 2, noise=4)
    assert_matches_oracle(tmp_path, (traces + offset).astype(dtype), texts)


@pytest.mark.parametrize("bins", ["auto", "distinct", "16", "width:8"])
def test_later_traces_outside_the_pilots_range_are_counted(tmp_path, bins):
    traces, texts = leaky_set(oracle.PILOT_TRACES + 300, 1)
    traces[oracle.PILOT_TRACES :] *= 15
    assert_matches_oracle(tmp_path, traces.astype(np.int16), texts, using="mia", bins=bins)


@every_isa
@pytest.mark.parametrize("value", [np.int16(-32768), np.float32(0.1), np.float64(1e9 / 3)])
def test_constant_traces_tie_every_key(tmp_path, isa, value):
    files = save_set(tmp_path, np.full((300, 3), value), leaky_set(300)[1])
    outcome = attack(tmp_path, *files, "--key", bytes(16).hex(), isa=isa)
    assert_array_equal(outcome.likelihoods, 0)
    for result in outcome.results:
        assert {(subkey["score"], subkey["tied"]) for subkey in result["subkeys"]} == {(0, 256)}
        assert not result["recovered"]
        assert 127 <= result["rank"]["log2_lower"] <= 128 <= result["rank"]["log2_upper"]


def test_a_constant_sample_does_not_hide_a_leak(tmp_path):
    traces, texts = leaky_set(100, 3)
    traces[:, 1] = 0.1
    assert_matches_oracle(tmp_path, traces, texts)


@every_isa
@pytest.mark.parametrize("dtype", ["i1", "f4", "f8"])
def test_no_noise_gives_finite_scores_and_rank_one(tmp_path, isa, dtype):
    traces, texts = leaky_set(100, noise=0)
    files = save_set(tmp_path, traces.astype(dtype), texts)
    outcome = attack(tmp_path, *files, "--key", KEY.hex(), isa=isa)
    assert np.isfinite(outcome.likelihoods).all()
    assert [result["rank"]["log2_upper"] for result in outcome.results] == [0, 0]
    assert [subkey["score"] for subkey in outcome.results[0]["subkeys"]] == pytest.approx([1] * 16)


@every_isa
def test_equivalent_guesses_are_reported_as_a_tie(tmp_path, isa):
    """The S-box is a bijection, so under `value` every guess sorts the traces alike."""
    files = [*save_set(tmp_path, *leaky_set(600, 2)), "--model", "value", "--subkeys", 0]
    key = bytes(16).hex()  # which would come first, were ties broken by index
    (result,) = attack(tmp_path, *files, "--key", key, isa=isa, using="mia").results
    (subkey,) = result["subkeys"]
    assert (subkey["tied"], subkey["rank"], subkey["best_case_rank"]) == (256, 256, 1)
    assert result["rank"]["log2_best_case"] == 0
    assert not result["recovered"]


def test_the_summary_never_shows_a_tie_as_a_recovered_key(tmp_path):
    files = save_set(tmp_path, np.zeros((50, 2)), leaky_set(50)[1])
    summary = run("attack", *files, "--key", bytes(16).hex()).stdout
    assert "every guess ties" in summary
    assert "key is recovered" not in summary


@pytest.mark.parametrize("bits", [1, 0.05])
def test_the_rank_is_that_of_the_saved_scores(tmp_path, bits):
    files = save_set(tmp_path, *leaky_set(12, 2, noise=3))
    outcome = attack(tmp_path, *files, "--key", KEY.hex(), "--subkeys", "0,1", "--bits", bits)
    for result, (first, second) in zip(outcome.results, outcome.likelihoods, strict=True):
        keys = first[:, None] + second
        rank = np.log2((keys >= keys[KEY[0], KEY[1]]).sum())
        bounds = result["rank"]
        assert bounds["log2_lower"] <= rank <= bounds["log2_upper"] <= bounds["log2_lower"] + bits
        assert result["subkeys"][0]["rank"] == (first >= first[KEY[0]]).sum()
