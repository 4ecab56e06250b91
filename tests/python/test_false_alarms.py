"""`ttest` and `snr` find no leak in noise that is far from normal."""

import numpy as np
import pytest

import leakrank

pytestmark = pytest.mark.filterwarnings("ignore")

NOISES = {
    "normal": lambda random, shape: random.standard_normal(shape),
    "coarse": lambda random, shape: np.rint(random.normal(0.1, random.uniform(0.15, 0.4), shape)),
    "spiky": lambda random, shape: random.normal(30 * (random.random(shape) < 0.01)),
    "skewed": lambda random, shape: random.lognormal(0, 1.2, shape),
    "drifting": lambda random, shape: random.normal(
        np.cumsum(random.normal(0, 0.3, (shape[0], 1)), axis=0), 1, shape
    ),
}


def false_alarms(noise, seed, count, search):
    random = np.random.default_rng([seed, count])
    traces = NOISES[noise](random, (count, 40)).astype("f4")
    texts = random.integers(256, size=(count, 16), dtype="u1")
    options = {"search": search, "threads": 1}
    for model in "hw", "value":
        ratios = leakrank.snr(traces, plaintexts=texts, key=bytes(16), model=model, **options)
        yield ratios.search.found
    for groups in np.arange(count) % 2, random.permutation(count) < count // 10:
        yield leakrank.ttest(traces, groups.astype("u1"), order=3, **options).leaks


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_no_leak(noise):
    runs = [(100, "off"), (400, "off"), (3000, "off"), (300, "quick")]
    alarms = [any(false_alarms(noise, seed, *run)) for seed in range(6) for run in runs]
    assert not any(alarms)
