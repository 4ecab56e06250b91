"""The distinguisher `repeated`, for a value that leaks at several samples."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, KEY, attack, save_set
from support import run_json

PLAIN = ("--search", "off", "--key", KEY.hex())


def device(samples, repeats, height, *, signs=(1,), width=1, traces=300, seed=1):
    """Each subkey leaks `repeats` times, `height` standard errors high. Noise and leaks alike are
    then summed over `width` neighbours."""
    random = np.random.default_rng(seed)
    texts = random.integers(256, size=(traces, 16), dtype=np.uint8)
    weights = WEIGHT[SBOX[texts ^ np.array(list(KEY))]] - 4.0
    values = random.standard_normal((traces, samples))
    places = random.permutation(samples)[: 16 * repeats].reshape(repeats, 16)
    for at, sign in zip(places, itertools.cycle(signs)):
        values[:, at] += sign * height * np.sqrt(width / (2 * traces)) * weights
    return sum(np.roll(values, shift, axis=1) for shift in range(width)), texts


def log_sum_exp(values, axis):
    return np.logaddexp.reduce(values, axis=axis, keepdims=True)


def expected_scores(traces, texts):
    """The mixture, summed sample by sample."""
    traces = traces[:, np.ptp(traces, axis=0) > 0]
    count, samples = traces.shape
    predictions = [oracle.predictions(column, "hw") for column in texts.T]
    z = np.array([np.corrcoef(y, traces.T)[:256, 256:] for y in predictions]) * np.sqrt(count)
    knots, line = np.arange(-6, 7), np.linspace(-12, 12, 4801)
    density = np.exp(-(line**2) / 2) / np.exp(-(line**2) / 2).sum()
    patterns = []
    for leaking, height, positive in itertools.product(
        [2, 8, 32, 128, 512], [0.75, 1.5, 2.25, 3], [0, 0.5, 1]
    ):
        chance = min(leaking / samples, 0.5)
        ratio = positive * np.exp(height * knots) + (1 - positive) * np.exp(-height * knots)
        f = np.log(1 - chance + chance * ratio * np.exp(-(height**2) / 2))
        extended = [-106, *knots, 106], [101 * f[0] - 100 * f[1], *f, 101 * f[-1] - 100 * f[-2]]
        sums, noise = np.interp(z, *extended).sum(axis=2), np.interp(line, *extended)
        wrong = np.sort(sums)[:, :-1]
        variance = samples * (density @ noise**2 - (density @ noise) ** 2)
        excess = samples * (np.log(density @ np.exp(noise)) - density @ noise)
        inflation = max(wrong.var(axis=1).mean() / variance, 1)
        patterns.append((sums - wrong.mean(axis=1, keepdims=True) - excess) / inflation)
    evidence = log_sum_exp(patterns, 2)
    whole = evidence.sum(axis=1, keepdims=True)
    scores = log_sum_exp(patterns - evidence + whole - log_sum_exp(whole, 0), 0)[0]
    gaps = np.diff(np.sort(-scores))[:, 1:17] * np.arange(2, 18)
    return scores / max(gaps.mean(axis=1).max(), 1), z / np.sqrt(count)


@pytest.mark.parametrize(("height", "width"), [(2.5, 1), (9, 1), (2.5, 4)])
def test_every_guess_matches_the_definition(tmp_path, height, width):
    traces, texts = device(70, 4, height, signs=(1, -1, 1), width=width)
    traces[:, 9] = 3
    expected, rho = expected_scores(traces, texts[:, :3])
    arguments = [*save_set(tmp_path, traces, texts), *PLAIN, "--subkeys", "0:3"]
    outcome, *others = (
        attack(tmp_path, *arguments, using="repeated", isa=isa) for isa in INSTRUCTION_SETS
    )
    assert_allclose(outcome.likelihoods[0], expected, rtol=0.01, atol=0.03)
    for other in others:
        assert_array_equal(other.likelihoods, outcome.likelihoods)
    for subkey, of_guess in zip(outcome.results[0]["subkeys"], rho, strict=True):
        row = np.insert(of_guess[subkey["best"]], 9, 0)
        assert subkey["sample"] == abs(row).argmax()
        assert subkey["score"] == pytest.approx(row[subkey["sample"]])


@pytest.mark.parametrize(
    ("samples", "repeats", "height", "options"),
    [
        (100, 2, 3.6, {}),
        (900, 10, 2.7, {"signs": (-1,)}),
        (900, 10, 3.1, {"signs": (1, -1)}),
        (900, 50, 1.5, {}),
        (2000, 10, 2.9, {"width": 6}),
    ],
)
def test_it_leaves_far_fewer_bits_than_the_peak(tmp_path, samples, repeats, height, options):
    files = save_set(tmp_path, *device(samples, repeats, height, **options))
    results = attack(tmp_path, *files, *PLAIN, using="cpa,repeated").results
    cpa, repeated = (result["rank"]["log2_best_case"] for result in results)
    assert repeated < min(cpa - 10, 45)


def test_overlapping_blocks_threads_and_curves_count_each_sample_once(tmp_path):
    traces, texts = device(1100, 8, 3)
    arguments = [*save_set(tmp_path, (9 * traces).astype(np.int16), texts), *PLAIN]
    arguments += ["--subkeys", "0:2", "--samples", "3:1090"]
    alone = attack(tmp_path, *arguments, "--threads", 1, using="repeated")
    options = ["--threads", 3, "--memory", "16M", "--curve", 2, "--window", 7]
    beside = attack(tmp_path, *arguments, *options, using="repeated,window")
    assert_array_equal(beside.likelihoods[0], alone.likelihoods[0])


@pytest.mark.parametrize("shared", [slice(0), slice(100, 140), slice(None)])
def test_samples_that_share_their_noise_give_no_wide_margins(tmp_path, shared):
    """Sixteen margins of chance add up to 23 bits on average, and to 45 in 1 run of 1,000."""
    for seed in range(3):
        traces, texts = device(400, 0, 0, width=1 + 4 * seed, seed=seed)
        traces[:, shared] += 30 * np.random.default_rng(9).standard_normal((len(traces), 1))
        files = save_set(tmp_path, traces, texts)
        report = attack(tmp_path, *files, "--search", "off", using="repeated").report
        assert sum(subkey["margin"] for subkey in report["results"][0]["subkeys"]) < 45
        assert not report["search"]["found"]


def test_guesses_that_predict_opposite_leakage_tie(tmp_path):
    traces, texts = device(40, 0, 0)
    traces[:, :8] -= WEIGHT[texts[:, :1] ^ KEY[0]]
    np.save(tmp_path / "xor.npy", np.arange(256)[:, None] ^ np.arange(256))
    options = ["--target", f"table:{tmp_path}/xor.npy", "--subkeys", 0]
    files = save_set(tmp_path, traces, texts)
    (result,) = attack(tmp_path, *files, *PLAIN, *options, using="repeated").results
    assert (result["subkeys"][0]["best_case_rank"], result["subkeys"][0]["rank"]) == (1, 2)


def test_flat_traces_tie_every_guess(tmp_path):
    traces, texts = device(40, 0, 0)
    files = save_set(tmp_path, 0 * traces + 0.1, texts)
    (result,) = attack(tmp_path, *files, *PLAIN, using="repeated").results
    assert all(subkey["tied"] == 256 for subkey in result["subkeys"])


@pytest.mark.parametrize("samples", [16, 17])
def test_it_is_a_default_beyond_the_widest_window(tmp_path, samples):
    files = save_set(tmp_path, *device(samples, 0, 0))
    results = run_json("attack", *files, *PLAIN, "--subkeys", 0)["results"]
    assert ("repeated" in [result["distinguisher"] for result in results]) == (samples == 17)
