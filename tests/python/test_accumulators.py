import pickle

import numpy as np
import pytest
import scipy.stats

import leakrank
from leakrank import CpaAccumulator, LraAccumulator, MiaAccumulator, TTestAccumulator


@pytest.fixture
def traces(device):
    return (4 * device.traces).round().astype(np.int16)


@pytest.mark.filterwarnings("ignore:nothing was found")
@pytest.mark.parametrize("name", ["cpa", "lra", "mia"])
def test_merged_pickles_give_the_attack(device, traces, name):
    chosen = {"subkeys": [3, 9]}
    total = {
        "cpa": CpaAccumulator(48, "int16", **chosen),
        "lra": LraAccumulator(48, "int16", degree=2, **chosen),
        "mia": MiaAccumulator(48, "int16", pilot=traces, **chosen),
    }[name]
    for rows in [slice(70, None), slice(0, 1), slice(1, 1), slice(1, 70)]:
        part = pickle.loads(pickle.dumps(total.empty()))
        part.update(traces[rows], device.plaintexts[rows].astype(int))
        total.merge(pickle.loads(pickle.dumps(part)))
    expected = leakrank.attack(
        traces, plaintexts=device.plaintexts, key=device.key, lra_degree=2, **chosen
    )[name]
    result = total.result(device.key)
    assert total.traces == 120
    assert np.array_equal(result.scores, expected.scores)
    assert result.best.tolist() == [subkey.best for subkey in expected.subkeys]
    assert result.rank == expected.rank


def test_ttest_against_scipy(device, traces):
    groups = device.plaintexts[:, 0] > 99
    total = TTestAccumulator(48, np.int16, order=2).update(traces[:50], groups[:50])
    total.merge(total.empty().update(traces[50:], groups[50:]).state())
    parts = traces[~groups], traces[groups]
    squares = [(part - part.mean(axis=0)) ** 2 for part in parts]
    expected = [scipy.stats.ttest_ind(*pair, equal_var=False)[0] for pair in (parts, squares)]
    np.testing.assert_allclose(total.result(), expected, rtol=1e-8, atol=1e-10)


def test_pilots_must_be_given_and_shared(traces):
    with pytest.raises(ValueError, match="pilot="):
        MiaAccumulator(48, "int16")
    with pytest.raises(ValueError, match="pilot has 40 samples"):
        MiaAccumulator(48, "int16", pilot=traces[:, :40])
    first, second = (MiaAccumulator(48, "int16", pilot=part) for part in np.split(traces, 2))
    with pytest.raises(ValueError, match="pilot must all agree"):
        first.merge(second)


def test_a_refusal_leaves_it_as_it_was(device, traces):
    sums = CpaAccumulator(48, "int16").update(traces, device.plaintexts)
    state = sums.state()
    flipped = state[:999] + bytes([state[999] ^ 1]) + state[1000:]
    other = CpaAccumulator(48, "int16", model="bit:0").update(traces, device.plaintexts)
    for bad in [flipped, state[:-1], b"", other, TTestAccumulator(48, "int16"), sums]:
        with pytest.raises(ValueError, match=r"state|settings|itself"):
            sums.merge(bad)
    for batch in [traces[:, 1:], traces[1:], traces.astype(float)]:
        with pytest.raises(ValueError, match="traces"):
            sums.update(batch, device.plaintexts)
    assert sums.state() == state
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(sums).replace(state, flipped))


def test_a_fault_in_a_late_batch_adds_nothing(device, monkeypatch):
    monkeypatch.setattr("leakrank._accumulators.BATCH_BYTES", 48 * 8 * 50)
    traces = np.asfortranarray(device.traces, float)
    sums = CpaAccumulator(48, float).update(traces, device.plaintexts)
    whole = sums.empty().update(traces.copy("C"), device.plaintexts)
    np.testing.assert_allclose(sums.result().scores, whole.result().scores, rtol=1e-5)
    state = sums.state()
    traces[110, 3] = np.inf
    with pytest.raises(ValueError, match="from row 100"):
        sums.update(traces, device.plaintexts)
    assert sums.state() == state
