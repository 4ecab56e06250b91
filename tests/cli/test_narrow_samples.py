"""Samples that use few bits of their type are packed narrowly, which changes no answer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from attacks import assert_matches_oracle, attack, leaky_set, save_set

# Type, the size of a step, and the mean and the deviation in steps.
SCOPES = [
    ("i2", 1, 0, 20),
    ("i2", 256, 0, 20),
    ("u2", 4, 128, 20),
    ("f4", 1, 0, 20),
    ("f4", 2**-10, 0, 200),
    ("f8", 2**-10, 0, 200),
    ("f8", 1, 40_000, 200),
]


def measured(dtype, step, mean, deviation, traces, samples):
    leaks, texts = leaky_set(traces, samples)
    steps = np.rint(mean + deviation * (leaks / 2).clip(-3, 3))
    return (step * steps).astype(dtype), texts


@pytest.mark.parametrize("scope", SCOPES)
def test_values_match_numpy(tmp_path, scope):
    assert_matches_oracle(tmp_path, *measured(*scope, 300, 139), using="cpa", subkeys=(10,))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_late_samples_that_do_not_fit(tmp_path, dtype):
    """The first needs 16 bits, and the second has no code; each lies in a later tile."""
    traces, texts = measured(dtype, 1, 0, 20, 26_000, 70)
    traces[13_000, 69], traces[25_000, 3] = 150, 0.3
    assert_matches_oracle(tmp_path, traces, texts, using="cpa", subkeys=(3,))
    files = [*save_set(tmp_path, traces, texts), "--subkeys", 3]
    one, three = (attack(tmp_path, *files, "--threads", n, using="cpa") for n in (1, 3))
    assert_array_equal(one.likelihoods, three.likelihoods)
