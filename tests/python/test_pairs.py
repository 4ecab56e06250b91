"""The map of the t-test's pairs, and the ratio of products and of labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import leakrank


def masked(count, samples):
    random = np.random.default_rng(1)
    mask, value = random.integers(2, size=(2, count))
    traces = 1e6 + random.standard_normal((count, samples))
    traces[:, 3] += 3 * mask
    traces[:, 9] += 3 * (mask ^ value)
    return traces, mask, value


@pytest.mark.parametrize(("samples", "width", "distance"), [(20, 1, 19), (20, 1, 7), (130, 2, 50)])
def test_the_map_holds_each_cells_greatest_t(samples, width, distance):
    traces, _, groups = masked(600, samples)
    result = leakrank.ttest(traces, groups, order=2, pair_distance=distance)
    first, second = np.nonzero(np.triu(np.tri(samples, k=distance), 1))
    centred = [part - part.mean(axis=0) for part in (traces[groups == 0], traces[groups == 1])]
    t = stats.ttest_ind(*(z[:, first] * z[:, second] for z in centred), equal_var=False).statistic
    expected = np.full((samples // width, samples // width), np.nan)
    np.fmax.at(expected, (first // width, second // width), abs(t))
    pairs = result.pairs
    assert_allclose(pairs.map, expected, rtol=1e-5, atol=1e-5)
    assert pairs.map_samples == list(range(0, samples, width))
    assert (pairs.sample, pairs.second_sample, pairs.tested) == (3, 9, len(t))
    assert result.leaks
    assert result.preprocessing.pairs == 0
    assert leakrank.ttest(traces, groups).pairs is None


def test_labels_show_the_mask_at_order_1_and_the_value_at_order_2():
    traces, mask, value = masked(600, 20)
    shown, hidden = leakrank.snr(traces, labels=np.c_[mask, value]).subkeys
    assert (shown.sample, shown.second_sample, shown.stands_out) == (3, 3, True)
    assert not hidden.stands_out
    (joined,) = leakrank.snr(traces, labels=value, order=2).subkeys
    assert (joined.sample, joined.second_sample, joined.stands_out) == (3, 9, True)
    with pytest.raises(ValueError, match="labels: is 599 x 1"):
        leakrank.snr(traces, labels=value[1:])
