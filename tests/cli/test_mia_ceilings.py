"""With vectors, MIA scores only the guesses whose upper bounds reach their peaks. Scalar code
scores them all, and is held to numpy elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from attacks import INSTRUCTION_SETS, KEY, attack, leaky_set, save_set


def mixed_samples(count):
    """Flat, leaking, coarse, repeated, skewed and plain samples, over more than four tasks."""
    leaks, texts = leaky_set(count, 32, noise=0)
    traces = np.random.default_rng(count).standard_normal((count, 75))
    traces[:, :3] = traces[:, 40] = 7
    traces[:, 20:24] += leaks[:, :4] / np.sqrt(count) * 4
    traces[:, 24:36] = np.rint(traces[:, 24:36] * 1.5)
    traces[:, 50:53] = traces[:, 17:20]
    traces[:, 53:60] = np.exp(2 * traces[:, 53:60])
    traces[:, 70] = leaks[:, 2]
    return traces.astype(np.float32), texts


@pytest.mark.parametrize(
    ("count", "options"),
    [
        (5, []),
        (60, []),
        (1500, []),
        (20_000, []),
        (1500, ["--bins", 9]),
        (1500, ["--model", "bit:2"]),
        (100, ["--model", "value"]),
        (1500, ["--target", "present-sbox"]),
    ],
)
def test_peaks_and_timelines_are_those_of_scoring_everything(tmp_path, count, options):
    traces, texts = mixed_samples(count)
    present = "present-sbox" in options
    arguments = [*save_set(tmp_path, traces, texts[:, :8] if present else texts), *options]
    arguments += ["--subkeys", "0,2", "--search", "off", "--key", KEY.hex()]

    def scored(isa, *more):
        outcome = attack(tmp_path, *arguments, *more, isa=isa, using="mia")
        return outcome.likelihoods, outcome.results[0]["subkeys"]

    data = tmp_path / "data.npy"
    likelihoods, subkeys = scored("scalar", "--save-data", data)
    timelines = np.load(data)
    for isa in INSTRUCTION_SETS[1:]:
        for found in scored(isa), scored(isa, "--save-data", data):
            assert_array_equal(found[0], likelihoods)
            assert found[1] == subkeys
        assert_array_equal(np.load(data), timelines)
