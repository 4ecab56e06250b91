"""Batches of several tiles, in which one is packed while another is summed or counted."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from leakrank import CpaAccumulator, MiaAccumulator

ROWS, SAMPLES = 17_000, 301  # three chunks, several bands and a partial line
TEXTS = np.random.default_rng(1).integers(256, size=(ROWS, 16), dtype=np.uint8)
NOISE = np.random.default_rng(2).integers(-100, 100, size=(ROWS, SAMPLES), dtype=np.int8)


def widening(dtype):
    """The second chunk outgrows 8 bits in a few samples. The third outgrows 14, with fractions."""
    traces = (np.abs(NOISE) if dtype == "uint16" else NOISE).astype(dtype)
    if traces.itemsize > 1:
        traces[9000:9100, 130:140] *= 3
        traces[-60:, 200] = 65535 if dtype == "uint16" else -8193
    if traces.dtype.kind == "f":
        traces[-50:, -1] += 0.25
    return traces


def correlations(traces):
    """Of the last subkey's guesses with each sample."""
    centred = traces - traces.mean(axis=0, dtype=float)
    by_text = np.array([centred[TEXTS[:, 15] == text].sum(axis=0) for text in range(256)])
    model = WEIGHT[SBOX[np.arange(256)[:, None] ^ np.arange(256)]].astype(float)
    shares = np.bincount(TEXTS[:, 15]) / ROWS
    deviations = np.sqrt(model**2 @ shares - (model @ shares) ** 2)
    return model @ by_text / ROWS / np.outer(deviations, centred.std(axis=0))


@pytest.mark.parametrize("dtype", ["int8", "int16", "uint16", "int32", "float32", "float64"])
def test_correlations_against_numpy(dtype):
    traces = widening(dtype)
    rho = correlations(traces)
    for subkeys, threads in [(range(8, 16), 1), (range(8, 16), 3), ([15], 2)]:
        sums = CpaAccumulator(SAMPLES, dtype, subkeys=subkeys, threads=threads)
        peaks = np.abs(sums.update(traces, TEXTS).result().statistics[-1])
        np.testing.assert_allclose(peaks, np.abs(rho).max(axis=1), rtol=1e-10)


def peaks_of(traces, threads=2):
    sums = CpaAccumulator(traces.shape[1], traces.dtype, subkeys=[15], threads=threads)
    return np.abs(sums.update(traces, TEXTS).result().statistics[0])


@pytest.mark.parametrize("offset", [0, -0.7131])
@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
def test_volts_give_the_correlations_of_their_codes(monkeypatch, isa, offset):
    """Sums of the float32 samples themselves would be off by 1e-8."""
    monkeypatch.setenv("LEAKRANK_ISA", isa)
    codes = widening("int16")[:, 100:201]
    volts = codes * np.float32(0.0037) + np.float32(offset)
    volts[:, 3] = volts[0, 3]  # a flat sample must show nothing
    expected = np.abs(correlations(np.delete(codes, 3, axis=1))).max(axis=1)
    np.testing.assert_allclose(peaks_of(volts), expected, rtol=1e-10)


@pytest.mark.parametrize("stray", [None, (0, 150), (9000, 70), (16_999, 255)])
@pytest.mark.parametrize("gain", [0.25, 0.0037])
@pytest.mark.parametrize("spread", [1, 9], ids=["bytes", "words"])
def test_all_subkeys_of_volts_in_batches(spread, gain, stray):
    """One sample between the levels turns the whole sums, made so far, into doubles."""
    codes = NOISE[:, :256].astype(np.int16) * spread + NOISE[:, 1:257] % spread
    volts = codes * np.float32(gain)
    if stray:
        volts[stray] += np.float32(0.4 * gain)
    sums = CpaAccumulator(256, "float32", threads=2)
    sums.update(volts[:16_300], TEXTS[:16_300]).update(volts[16_300:], TEXTS[16_300:])
    expected = np.abs(correlations(volts)).max(axis=1)
    for each in sums, sums.empty().merge(sums):
        np.testing.assert_allclose(np.abs(each.result().statistics[-1]), expected, rtol=1e-6)


def test_sums_of_volts_outgrow_32_bits():
    """Nearly all traces are in one class, at the far end of 16 bits from the first."""
    rows = 70_000
    volts = np.full((rows, 40), 65535 / 4, np.float32)
    volts[:ROWS] = np.abs(NOISE[:, :40]) / 4 + 5000
    texts = np.zeros((rows, 16), np.uint8)
    texts[:ROWS] = TEXTS
    sums = CpaAccumulator(40, "float32", subkeys=[15])
    for part in np.array_split(np.arange(rows), 4):
        sums.update(volts[part], texts[part])
    model = WEIGHT[SBOX[texts[:, 15] ^ 7]]
    expected = np.abs(np.corrcoef(model, volts.T)[0, 1:]).max()
    np.testing.assert_allclose(abs(sums.result().statistics[0][7]), expected, rtol=1e-10)


@pytest.mark.parametrize("offset", [0, -0.0037 * 50, -0.7131])
@pytest.mark.parametrize("size", [1e-9, 1e-5, 1e-3])
def test_a_leak_between_the_levels_of_volts_is_kept(offset, size):
    volts = NOISE[:, :100] * np.float32(0.0037) + np.float32(offset)
    volts[:, 90] = size * (WEIGHT[SBOX[TEXTS[:, 15]]] + NOISE[:, 90] / 50)
    np.testing.assert_allclose(peaks_of(volts), np.abs(correlations(volts)).max(axis=1), rtol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "bins"), [("int8", "auto"), ("int16", "distinct"), ("float32", 40), ("float64", 4)]
)
def test_counts_equal_those_of_one_tile_at_a_time(dtype, bins):
    traces = (NOISE[:, :45] // 8).astype(dtype)
    whole = MiaAccumulator(45, dtype, bins=bins, pilot=traces, subkeys=[0, 1], threads=2)
    parts = whole.empty()
    for rows in np.array_split(np.arange(ROWS), 4):
        parts.update(traces[rows], TEXTS[rows])
    assert whole.update(traces, TEXTS).state() == parts.state()
