"""Rho, MI and the log-likelihoods equal numpy's."""

import itertools

import numpy as np
import pytest

import oracle
from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, KEY, assert_matches_oracle, attack, leaky_set, save_set

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
LARGEST_INTEGER = 2**46  # beyond which a sample is refused
BIN_RULES = ["auto", "distinct", "7", "width:2.5"]


def vector():
    i = np.arange(24)
    texts = (37 * i + 11) % 256
    psi = np.array([1, 2, 3, 4, 0, -4, -3, -2, -1])
    return psi[WEIGHT[SBOX[texts ^ 0x2B]]] + 7 * i % 5 - 2, texts


VECTOR_GUESSES = [0x2B, 0x00]
VECTOR_RHO = np.array([-0.783235, -0.047629])
VECTOR_INFORMATION = {"width:5": [12.948581, 10.359442], "distinct": [25.125650, 31.205174]}
VECTOR_SHIFTED = [8.752826, 4.067162]


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
@pytest.mark.parametrize("bins", [*VECTOR_INFORMATION, "auto"])
def test_vector(tmp_path, isa, bins):
    x, texts = vector()
    files = save_set(tmp_path, x[:, None], np.tile(texts[:, None], 16))
    outcome = attack(tmp_path, *files, "--bins", bins, isa=isa)
    if bins == "auto":
        counts = oracle.contingency(x, oracle.predictions(texts, "hw")[VECTOR_GUESSES])
        expected = np.logaddexp(VECTOR_SHIFTED, oracle.log_bayes_factor(counts))
    else:
        expected = VECTOR_INFORMATION[bins]
    cpa, mia = outcome.likelihoods[:, 0, VECTOR_GUESSES]
    assert np.sqrt(-np.expm1(-cpa / 12)) == pytest.approx(-VECTOR_RHO, abs=1e-6)
    assert outcome.results[0]["subkeys"][0]["score"] == pytest.approx(VECTOR_RHO[0], abs=1e-6)
    assert mia == pytest.approx(expected, abs=1e-6)


def test_the_oracles_bias_is_the_mean_over_all_pairings():
    x = np.array([0, 0, 0, 1, 1, 2])
    counts = oracle.contingency(x, np.array(list(itertools.permutations([0, 0, 1, 1, 1, 2]))))
    assert oracle.chance_information(counts[:1]) == pytest.approx(oracle.information(counts).mean())


@pytest.mark.parametrize("bins", BIN_RULES)
@pytest.mark.parametrize("model", ["hw", "bit:0", "bit:7", "value"])
def test_models(tmp_path, model, bins):
    traces, texts = leaky_set(300, 2)
    traces = np.rint(traces).astype(np.int8)
    assert_matches_oracle(tmp_path, traces, texts, model=model, bins=bins, subkeys=(1, 15))


@pytest.mark.parametrize("bins", BIN_RULES)
@pytest.mark.parametrize("dtype", TYPES)
def test_types(tmp_path, dtype, bins):
    traces, texts = leaky_set(90, 2)
    # Unsigned values straddle 128, where a signed reading of a byte would wrap.
    traces = (traces * [2, 9] + (128 if dtype.startswith("u") else 0)).astype(dtype)
    assert_matches_oracle(tmp_path, traces, texts, bins=bins)


@pytest.mark.parametrize("dtype", TYPES[:8])
def test_the_whole_range_of_each_integer_type(tmp_path, dtype):
    _, texts = leaky_set(300)
    low, high = (
        max(np.iinfo(dtype).min, -LARGEST_INTEGER),
        min(np.iinfo(dtype).max, LARGEST_INTEGER),
    )
    traces = np.random.default_rng(2).integers(low, high, (300, 2), dtype)
    traces[:2] = [[low], [high]]
    assert_matches_oracle(tmp_path, traces, texts)


@pytest.mark.parametrize("bins", ["2", "16", "17", "300", "width:0.1"])
def test_few_and_many_bins(tmp_path, bins):
    assert_matches_oracle(tmp_path, *leaky_set(400, 2), using="mia", bins=bins)


@pytest.mark.parametrize(("count", "values"), [(100, 2), (100, 32), (100, 33), (20, 15), (20, 16)])
def test_the_limits_of_one_bin_a_value(tmp_path, count, values):
    traces, texts = leaky_set(count, 1, noise=30)
    levels = traces.argsort(axis=0).argsort(axis=0) * values // count
    assert_matches_oracle(tmp_path, levels.astype(np.int16), texts, using="mia")


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4"])
def test_a_peak_in_the_tail_of_a_row(tmp_path, dtype):
    traces, texts = leaky_set(60, 67, noise=2)
    traces[:, 66] = leaky_set(60, 67, noise=0.3)[0][:, 0]
    assert_matches_oracle(tmp_path, (traces * 8).astype(dtype), texts, bins="16")


def test_unbalanced_texts(tmp_path):
    traces, texts = leaky_set(700, 2)
    texts[100:, 0] = 0x41
    assert_matches_oracle(tmp_path, (traces * 8).astype(np.int8), texts)


def test_an_exact_fit_by_chance_does_not_inflate_the_rank(tmp_path):
    """One more sample, which a wrong guess of one subkey fits exactly, costs only a few bits."""
    leaks, texts = leaky_set(10, noise=0.3)
    traces = np.round(leaks)
    fitting = WEIGHT[SBOX[texts[:, :1] ^ KEY[0] ^ 1]]
    ranks = []
    for samples in (traces, np.hstack([traces, fitting]), np.hstack([traces, fitting]) / 7 + 3):
        files = save_set(tmp_path, samples.astype(np.float32), texts)
        results = attack(tmp_path, *files, "--key", KEY.hex(), using="cpa,joint").results
        ranks.append([result["rank"]["log2_best_case"] for result in results])
    assert results[0]["subkeys"][0]["best"] == KEY[0] ^ 1
    assert np.max(ranks[1:]) < np.min(ranks[0]) + 12
