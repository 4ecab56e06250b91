"""Faults that the screen for wild traces misses let no leak pass a gate, and fail none alone."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from attacks import KEY, leaky_set, save_set
from support import run

TRACES, SAMPLES = 2000, 48
GATE = ["--with", "cpa", "--key", KEY.hex(), "--subkeys", "0:4", "--require-bits", 10]


def noise(seed=1, traces=TRACES):
    return np.random.default_rng(seed).standard_normal((traces, SAMPLES))


def some(share, shape=TRACES):
    return np.random.default_rng(2).random(shape) < share


def glitch_at_quiet_samples(traces):
    traces[:, :30] *= 100
    traces[[700, 1301], 40:44] += 800


def common_offset(traces):
    traces[some(0.35)] += 100


def common_noise(traces):
    traces[some(0.6)] += 100 * noise(3)[some(0.6)]


def mild_spikes(traces):
    traces += 10 * some(0.2, traces.shape)


FAULTS = [glitch_at_quiet_samples, common_offset, common_noise, mild_spikes]


def ttest(folder, traces, *options, status):
    np.save(folder / "t.npy", traces)
    np.save(folder / "g.npy", np.arange(len(traces), dtype=np.uint8) % 2)
    files = [folder / "t.npy", "--groups", folder / "g.npy"]
    return run("ttest", *files, *options, "--fail-on-leak", status=status).stdout


def attack(folder, traces, texts, *options, status):
    files = save_set(folder, traces, texts)
    return run("attack", *files, *GATE, *options, "--allow-no-leak", status=status).stderr


@pytest.mark.parametrize("spoil", FAULTS)
@pytest.mark.parametrize("leaks", [True, False])
def test_the_ttest_gate_sees_past_strays(tmp_path, spoil, leaks):
    traces = noise()
    traces[::2, 41] += 0.6 * leaks
    spoil(traces)
    summary = ttest(tmp_path, (20 * traces).astype("i2"), "--samples", "2:46", status=3 * leaks)
    assert "no leak found" in summary
    assert ("stray values hide a leak" in summary) == leaks


@pytest.mark.parametrize("spoil", FAULTS)
@pytest.mark.parametrize("leaks", [True, False])
def test_the_attack_gate_sees_past_strays(tmp_path, spoil, leaks):
    leaking, texts = leaky_set(TRACES, 4, noise=6)
    traces = noise(4)
    if leaks:
        traces[:, 40:44] = leaking / 6
    spoil(traces)
    reason = attack(tmp_path, traces, texts, "--traces", "10:", status=3 * leaks)
    assert ("stray values hide a leak" in reason) == leaks


def test_strays_are_sought_after_alignment_and_without_dead_traces(tmp_path):
    traces = noise()
    traces[::2, 41] += 0.8
    traces[:, 40:] += 100 * some(0.35)[:, None]
    traces[:, 10] += 8
    shifts = np.random.default_rng(3).integers(-3, 4, TRACES) * (np.arange(TRACES) > 0)
    traces = np.stack([np.roll(trace, shift) for trace, shift in zip(traces, shifts, strict=True)])
    traces[5::50] = 0
    assert "stray values" in ttest(tmp_path, traces, "--align", "4:18", status=3)


def test_strays_are_replaced_before_samples_are_multiplied(tmp_path):
    texts = leaky_set(TRACES)[1]
    masks = np.random.default_rng(3).integers(256, size=(TRACES, 4))
    traces = noise()
    traces[:, 40::2] += WEIGHT[masks]
    traces[:, 41::2] += WEIGHT[masks ^ SBOX[texts[:, :4] ^ np.array(list(KEY[:4]))]]
    traces += 100 * some(0.35, traces.shape)
    options = ["--order", 2, "--pair-distance", 1]
    assert "stray values" in attack(tmp_path, traces, texts, *options, status=3)


def test_a_profile_is_left_out_of_the_second_attack(tmp_path):
    leaking, texts = leaky_set(2 * TRACES, 4, noise=6)
    traces = np.hstack([noise(4, 2 * TRACES), leaking / 6])
    traces += 100 * some(0.35, traces.shape)
    keys = np.array([list(KEY)], np.uint8)
    np.savez(tmp_path / "p.npz", traces=traces[TRACES:], plaintexts=texts[TRACES:], key=keys)
    files = [*save_set(tmp_path, traces[:TRACES], texts[:TRACES]), "--profile", tmp_path / "p.npz"]
    done = run("attack", *files, "--with", "template", *GATE[2:], "--allow-no-leak", status=3)
    assert "stray values" in done.stderr
