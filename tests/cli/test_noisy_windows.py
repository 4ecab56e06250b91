"""Alignment in low-pass noise: the shifts undo jitter, or they are undone."""

import numpy as np
import pytest

from attacks import KEY, leaky_set, save_set
from support import run_json

COUNT, LENGTH, MARGIN = 64, 400, 20
TIME = np.arange(LENGTH + 2 * MARGIN) - MARGIN
SPIKE = np.exp(-(((TIME - 140) / 1.5) ** 2))
BUMP = np.exp(-(((TIME - 150) / 15) ** 2))


def record(folder, pattern, memory, jitter=0):
    """Returns an attack and each trace's delay. The noise fades in `memory` samples."""
    random = np.random.default_rng(0)
    scene = random.standard_normal((COUNT, len(TIME)))
    kept = np.exp(-1 / memory)
    for i in range(1, len(TIME)):
        scene[:, i] = kept * scene[:, i - 1] + np.sqrt(1 - kept**2) * scene[:, i]
    leaks, texts = leaky_set(COUNT, noise=0)
    scene += pattern
    scene[:, 380:396] += 2 * leaks
    delays = np.append(0, random.integers(-jitter, jitter + 1, COUNT - 1))
    traces = np.take_along_axis(scene, np.arange(LENGTH) + MARGIN - delays[:, None], 1)
    traces = traces * random.uniform(0.8, 1.2, (COUNT, 1)) + random.standard_normal((COUNT, 1))
    return ["attack", *save_set(folder, traces, texts), "--key", KEY.hex(), "--with", "cpa"], delays


@pytest.mark.parametrize(
    ("pattern", "memory"),
    [(0, 50), (0, 500), (3 * BUMP, 10), (10 * BUMP, 10)],
    ids=["noise", "drift", "weak pattern", "smooth pattern"],
)
def test_a_window_that_follows_noise_hides_no_key(tmp_path, pattern, memory):
    command, _ = record(tmp_path, pattern, memory)
    assert run_json(*command)["results"][0]["recovered"]
    assert run_json(*command, "--align", "100:200")["results"][0]["recovered"]


@pytest.mark.parametrize("jitter", [0, 2, 15])
def test_a_lone_spike_in_that_noise_aligns(tmp_path, jitter):
    command, delays = record(tmp_path, 15 * SPIKE, 10, jitter)
    report = run_json(*command, "--align", "100:200")
    shifts = [report["alignment"][end] for end in ("least_shift", "greatest_shift")]
    assert shifts == [delays.min(), delays.max()]
    assert report["results"][0]["recovered"]
    assert not report["alignment"]["unconfirmed"]
