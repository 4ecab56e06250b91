"""The pairs of samples of `leakrank ttest --order 2`, against SciPy."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from support import run, run_json


def noise(traces, samples, seed=1):
    random = np.random.default_rng(seed)
    return random.standard_normal((traces, samples)), random.integers(2, size=traces)


def masked(count, samples, first, second, strength=1.0):
    """Two shares, which are equal in group 0 and independent in group 1."""
    traces, groups = noise(count, samples)
    mask, other = np.random.default_rng(2).choice([-strength, strength], (2, count))
    traces[:, first] += mask.reshape(-1, *[1] * isinstance(first, slice))
    traces[:, second] += np.where(groups, other, mask).reshape(-1, *[1] * isinstance(first, slice))
    return traces, groups


def save(folder, traces, groups):
    np.savez(folder / "set.npz", traces=traces, groups=groups)
    return folder / "set.npz"


def pair_t(traces, groups):
    """|t| above the diagonal."""
    summaries = []
    for group in 0, 1:
        values = traces[groups == group].astype(float) - traces[0].astype(float)
        values -= values.mean(axis=0)
        count = len(values)
        mean = values.T @ values / count
        variance = ((values**2).T @ values**2 - count * mean**2) / (count - 1)
        summaries += [mean, np.sqrt(variance), count]
    (a, a_deviation, a_count, b, b_deviation, b_count) = summaries
    return np.triu(abs(a - b) / np.sqrt(a_deviation**2 / a_count + b_deviation**2 / b_count), 1)


def assert_peak(pairs, expected, offset=0):
    place = np.unravel_index(expected.argmax(), expected.shape)
    assert (pairs["sample"] - offset, pairs["second_sample"] - offset) == place
    assert_allclose(pairs["max_abs_t"], expected.max(), rtol=1e-9)


@pytest.mark.parametrize("order", [2, 3])
def test_shares_that_no_single_sample_shows_fail_the_gate(tmp_path, order):
    traces, groups = masked(2000, 30, 11, 14)
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", order, "--fail-on-leak"]
    result = run_json(*arguments, status=3)
    products = [
        np.prod(part - part.mean(axis=0), axis=1)
        for part in (traces[groups == group][:, [11, 14]] for group in (0, 1))
    ]
    expected = stats.ttest_ind(*products, equal_var=False).statistic
    assert_allclose(result["pairs"]["max_abs_t"], expected, rtol=1e-9)
    assert not any(each["leaks"] for each in result["orders"])
    assert result["pairs"]["leaks"] is result["leaks_at_any_order"] is True
    assert result["search"]["found"]
    assert result["search"]["tried"][0]["evidence_bits"] > 40
    assert "pair of samples 11 and 14" in result["gate"]["reasons"][0]
    assert re.match(r"Verdict: leaks at order 2: .* 11 and 14,", run(*arguments, status=3).stdout)
    assert "pairs" not in run_json(*arguments[:2])


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [("u1", 9, 128), ("i2", 4, 30_000), ("i8", 3, 2**45), ("f4", 1e-30, 0), ("f8", 1e40, 1e49)],
)
def test_any_type_scale_and_offset(tmp_path, dtype, gain, offset):
    traces, groups = noise(1100, 40)
    traces = (offset + gain * (traces + 2 * noise(1100, 1, seed=2)[0])).astype(dtype)
    path = save(tmp_path, traces, groups)
    result = run_json("ttest", path, "--order", 2, "--search", "off", "--samples", "3:")
    assert_peak(result["pairs"], pair_t(traces[:, 3:], groups), offset=3)
    assert (result["pairs"]["tested"], result["pairs"]["leaks"]) == (37 * 36 // 2, False)


@pytest.mark.parametrize("place", [(0, 699), (255, 256), (300, 511), (511, 512), (698, 699)])
def test_every_tile_with_any_memory_threads_and_distance(tmp_path, place):
    traces, groups = masked(600, 700, *place, strength=3)
    traces, groups = traces[groups.argsort()].astype("f4"), np.sort(groups)
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", 2, "--search", "off"]
    expected, distance = pair_t(traces, groups), place[1] - place[0]
    small = ["--memory", "16M", "--threads", 3]
    pairs = run_json(*arguments, "--threads", 1)["pairs"]
    assert_peak(pairs, expected)
    assert run_json(*arguments, *small)["pairs"] == pairs
    assert_peak(run_json(*arguments, *small, "--pair-distance", distance)["pairs"], expected)
    nearer = run_json(*arguments, "--pair-distance", distance - 1)
    assert not nearer["leaks_at_any_order"]
    if distance > 1:
        assert_peak(nearer["pairs"], np.tril(expected, distance - 1))


def test_constant_and_noiseless_samples(tmp_path):
    traces, groups = noise(400, 6)[0], np.arange(400) % 2
    bits = np.arange(400) // 2 % 2
    traces[:, 0], traces[:, 1], traces[:, 2] = 0.1, 0.3 + 1e-9 * groups, bits
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", 2, "--search", "off"]
    assert not run_json(*arguments)["pairs"]["leaks"]
    traces[:, 4] = bits ^ groups
    save(tmp_path, traces, groups)
    pairs = run_json(*arguments)["pairs"]
    assert (pairs["sample"], pairs["second_sample"], pairs["leaks"]) == (2, 4, True)


def test_the_threshold_counts_every_pair(tmp_path):
    path = save(tmp_path, noise(4000, 200)[0], np.arange(4000) % 2)
    result = run_json("ttest", path, "--order", 2, "--fail-on-leak")
    least = stats.t.isf(2**-11 / (200 * 199 / 2), 3998)
    assert least < result["pairs"]["threshold"] < 1.03 * least
    given = run_json("ttest", path, "--order", 2, "--threshold", 3)["pairs"]
    assert (given["threshold"], given["leaks"]) == (3, True)


def test_small_groups_of_bits_that_split_perfectly_by_chance_are_no_leak(tmp_path):
    bits = np.random.default_rng(1).permuted(np.tile(np.arange(10) % 2, (2, 400, 1)), axis=2)
    path = save(tmp_path, np.vstack([bits[0].T, bits[1].T]), np.arange(20) // 10)
    pairs = run_json("ttest", path, "--order", 2, "--search", "off")["pairs"]
    assert pairs["max_abs_t"] > 1000
    assert not pairs["leaks"]


def test_wide_shares_are_found_after_smoothing(tmp_path):
    traces, groups = masked(3000, 300, slice(40, 56), slice(230, 246), strength=0.25)
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", 2]
    assert not run_json(*arguments, "--search", "off")["leaks_at_any_order"]
    result = run_json(*arguments)
    assert result["pairs"]["leaks"]
    assert "--smooth" in result["search"]["repeat"]
    assert 40 <= result["pairs"]["sample"] < 56
    assert 230 <= result["pairs"]["second_sample"] < 246


def test_pairs_over_the_budget_are_named_and_fail_the_gate(tmp_path):
    traces = np.random.default_rng(1).integers(-50, 50, (1500, 6600), "i1")
    path = save(tmp_path, traces, np.arange(1500) % 2)
    arguments = ["ttest", path, "--order", 2, "--search", "quick", "--smooth", 1, "--fail-on-leak"]
    result = run_json(*arguments, status=3)
    words = f"pairs of samples more than {result['pairs']['distance']} apart"
    assert 0 < result["pairs"]["tested"] < 6600 * 6599 / 2
    assert any(words in line for line in result["search"]["not_tried"])
    (reason,) = result["gate"]["reasons"]
    assert words in reason
    assert "up to 100 apart" in run(*arguments, "--pair-distance", 100).stdout


def test_the_report_maps_the_leak_in_bounded_space(tmp_path):
    path, report = save(tmp_path, *masked(500, 1280, 305, 1005, strength=3)), tmp_path / "r.html"
    run("ttest", path, "--order", 2, "--report", report)
    (figure,) = re.findall(r"<title>Welch&#39;s t for each pair.*?</svg>", report.read_text(), re.S)
    leaking = re.findall(r'stroke="#(?:d55e00|000000)" d="M0 0(.*?)"', figure)
    assert "".join(leaking) == "M100 30.5h1"
    assert len(figure) < 100_000
