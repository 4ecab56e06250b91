"""CPA, MIA and LRA equal numpy's on every kind of prediction: plain, a distance, and a table."""

import itertools

import numpy as np
import pytest

import oracle
from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, attack
from support import assert_refused

INVERSE_SBOX = np.argsort(SBOX)
PRESENT_SBOX = np.array([int(digit, 16) for digit in "c56b90ad3ef84712"])
GUESSES = np.arange(256)[:, None]


def sample_set(tmp_path, count, width=16, texts_below=256):
    random = np.random.default_rng(count)
    texts = random.integers(0, texts_below, (count, width), dtype=np.uint8)
    traces = random.normal(0, 9, (count, 3)) + WEIGHT[texts[:, :1]]
    traces = traces.round().astype(np.int16)
    np.savez(tmp_path / "set.npz", traces=traces, plaintexts=texts, ciphertexts=texts)
    return traces.astype(float), texts


def bit_products(values, bits, degree):
    """The design for one guess: a constant, the bits, then their products."""
    columns = values[:, None] >> np.arange(bits) & 1
    subsets = [s for d in range(degree + 1) for s in itertools.combinations(range(bits), d)]
    return np.stack([columns[:, list(subset)].prod(axis=1) for subset in subsets], axis=1)


def regression(traces, design):
    """The log-likelihood at the best sample, and the coefficients for every sample."""
    coefficients = np.linalg.lstsq(design, traces, rcond=1e-10)[0]
    left = ((traces - design @ coefficients) ** 2).mean(axis=0) / traces.var(axis=0)
    return -(len(design) - design.shape[1]) / 2 * np.log(left.min()), coefficients


def check_cpa_and_mia(likelihoods, traces, y):
    levels = np.unique(y, return_inverse=True)[1].reshape(y.shape)
    if levels.max() > 255:
        levels = np.array([np.unique(row, return_inverse=True)[1] for row in y])
    cpa = np.max([oracle.cpa(x, y)[1] for x in traces.T], axis=0)
    mia = np.max([oracle.mia(x, levels, "auto")[1] for x in traces.T], axis=0)
    assert likelihoods[0] == pytest.approx(cpa, abs=1e-6)
    assert likelihoods[1] == pytest.approx(mia, abs=1e-6)


def check_lra(likelihoods, traces, values, bits, degree):
    for guess in range(0, len(values), 1 + len(values) // 8):
        expected = regression(traces, bit_products(values[guess], bits, degree))[0]
        assert likelihoods[guess] == pytest.approx(expected, abs=1e-6)


def run_on_subkey_1(tmp_path, *options, **settings):
    options = (tmp_path / "set.npz", "--subkeys", "1", *options)
    return attack(tmp_path, *options, using="cpa,mia,lra", **settings)


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_the_vectors_residuals(tmp_path, isa):
    i = np.arange(24)
    texts = (37 * i + 11) % 256
    x = np.array([1, 2, 3, 4, 0, -4, -3, -2, -1])[WEIGHT[SBOX[texts ^ 0x2B]]] + 7 * i % 5 - 2
    np.savez(tmp_path / "set.npz", traces=x[:, None], plaintexts=np.tile(texts[:, None], 16))
    likelihoods = run_on_subkey_1(tmp_path, isa=isa).likelihoods[2, 0, [0x2B, 0]]
    residuals = np.exp(-2 * likelihoods / (24 - 9)) * 24 * x.var()
    assert residuals == pytest.approx([42.538087, 166.793223], abs=1e-6)


# With few text values, most designs are rank-deficient.
@pytest.mark.parametrize(("degree", "texts_below"), [(1, 5), (2, 40), (3, 256), (4, 170)])
def test_lra(tmp_path, degree, texts_below):
    traces, texts = sample_set(tmp_path, 400, texts_below=texts_below)
    outcome = run_on_subkey_1(tmp_path, "--lra-degree", degree)
    check_lra(outcome.likelihoods[2, 0], traces, SBOX[GUESSES ^ texts[:, 1]], 8, degree)


def test_lra_reports_the_fitted_weights(tmp_path):
    traces, texts = sample_set(tmp_path, 300)
    subkey = run_on_subkey_1(tmp_path).results[2]["subkeys"][0]
    design = bit_products(SBOX[texts[:, 1] ^ subkey["best"]], 8, 1)
    assert subkey["weights"] == pytest.approx(regression(traces, design)[1][1:, subkey["sample"]])


@pytest.mark.parametrize(("count", "texts_below"), [(37, 256), (400, 12)])
def test_a_fit_that_every_guess_achieves_is_a_tie(tmp_path, count, texts_below):
    sample_set(tmp_path, count, texts_below=texts_below)
    subkey = run_on_subkey_1(tmp_path, "--lra-degree", 2 if count == 37 else 4).results[2]
    assert subkey["subkeys"][0]["tied"] == 256


@pytest.mark.parametrize(("model", "degree"), [("hw", 1), ("bit:3", 2), ("table", 1)])
def test_a_hamming_distance(tmp_path, model, degree):
    traces, texts = sample_set(tmp_path, 200)
    leakage = {"hw": WEIGHT, "bit:3": np.arange(256) >> 3 & 1, "table": (SBOX % 7 - 3) * 0.3}[model]
    np.save(tmp_path / "model.npy", leakage)
    model = f"table:{tmp_path / 'model.npy'}" if model == "table" else model
    options = ("--target", "aes-last-round-hd", "--model", model, "--lra-degree", degree)
    likelihoods = run_on_subkey_1(tmp_path, *options).likelihoods[:, 0]
    values = INVERSE_SBOX[GUESSES ^ texts[:, 1]] ^ texts[:, 5]
    check_cpa_and_mia(likelihoods, traces, leakage[values])
    check_lra(likelihoods[2], traces, values, 8, degree)


def test_four_bit_subkeys(tmp_path):
    traces, texts = sample_set(tmp_path, 100, width=8)
    options = ("--target", "present-sbox", "--lra-degree", 2)
    likelihoods = run_on_subkey_1(tmp_path, *options).likelihoods[:, 0]
    values = PRESENT_SBOX[GUESSES[:16] ^ texts[:, 0] & 15]
    check_cpa_and_mia(likelihoods, traces, WEIGHT[values])
    check_lra(likelihoods[2], traces, values, 4, 2)


def run_on_table(tmp_path, table, *options):
    np.save(tmp_path / "table.npy", table)
    target = f"table:{tmp_path / 'table.npy'}"
    return run_on_subkey_1(tmp_path, "--target", target, *options).likelihoods[:, 0]


@pytest.mark.parametrize("shape", [(7, 13), (256, 256)])
def test_a_table_of_bytes(tmp_path, shape):
    traces, texts = sample_set(tmp_path, 150, width=3, texts_below=shape[1])
    table = np.random.default_rng(1).integers(0, 32, shape)
    likelihoods = run_on_table(tmp_path, table, "--model", "hw")
    check_cpa_and_mia(likelihoods, traces, WEIGHT[table[:, texts[:, 1]]])
    check_lra(likelihoods[2], traces, table[:, texts[:, 1]], 5, 1)


def test_a_table_of_negative_fractions(tmp_path):
    traces, texts = sample_set(tmp_path, 150, width=2, texts_below=50)
    table = np.random.default_rng(2).integers(-9, 5, (30, 50)) * 0.1
    likelihoods = run_on_table(tmp_path, table, "--lra-degree", 3)
    y = table[:, texts[:, 1]]
    check_cpa_and_mia(likelihoods, traces, y)
    powers = [regression(traces, np.vander(row, 4))[0] for row in y]
    assert likelihoods[2] == pytest.approx(powers, abs=1e-6)


def test_a_text_beyond_the_table_is_refused_with_its_place(tmp_path):
    texts = np.zeros((9, 2), np.uint8)
    texts[6, 1] = 5
    np.savez(tmp_path / "set.npz", traces=np.eye(9), plaintexts=texts)
    np.save(tmp_path / "table.npy", np.eye(5))
    options = (tmp_path / "set.npz", "--target", f"table:{tmp_path / 'table.npy'}")
    assert_refused("attack", *options, naming=["set.npz", "row 6, column 1 is 5"])
