"""Devices whose timing varies, with the true place of everything in each trace."""

import numpy as np

from attacks import leaky_set


def delayed_set(count, length, places, longest, noise=0.1, seed=1):
    """A program that idles for up to `longest` samples before each of `places`.

    Returns the traces, the texts and, for each sample, which one of the program it is, or -1.
    """
    random = np.random.default_rng(seed)
    leaks, texts = leaky_set(count, noise=0, seed=seed)
    program = np.convolve(random.normal(0, 3, length), [1, 2, 1], "same") * np.ones((count, 1))
    program[:, np.linspace(0.2 * length, 0.6 * length, 16).astype(int)] += leaks
    delays = np.zeros((count, length), int)
    delays[:, places] = random.integers(longest + 1, size=(count, len(places)))
    times = np.minimum(np.arange(length) + delays.cumsum(axis=1), length)
    origins = np.full((count, length + 1), -1)
    np.put_along_axis(origins, times, np.arange(length), axis=1)
    origins = origins[:, :length]
    traces = np.where(origins < 0, 0, np.take_along_axis(program, origins, axis=1))
    return traces + random.normal(0, noise, traces.shape), texts, origins


def clocked_set(count, period, jitter=0.0, drift=0.0, cycles=80, seed=1):
    """A pulse for each cycle, of which 16 leak. Returns the traces, texts and pulses' heights."""
    random = np.random.default_rng(seed)
    leaks, texts = leaky_set(count, noise=0, seed=seed)
    heights = random.uniform(25, 45, cycles) * np.ones((count, 1))
    heights[:, 15:63:3] += leaks
    speed = np.sin(np.arange(cycles) / 11 + random.uniform(0, 7, (count, 1)))
    lengths = 1 + drift * speed + random.uniform(-jitter, jitter, (count, cycles))
    edges = period * lengths.cumsum(axis=1)
    traces = random.normal(0, 0.3, (count, int(period * (cycles + 6))))
    for offset in range(-int(period / 2), int(period / 2) + 2):
        at = edges.astype(int) + offset
        pulses = heights * np.exp(-(((at - edges) / max(period / 5.5, 1.3)) ** 2))
        np.add.at(traces, (np.arange(count)[:, None], at), pulses)
    return traces, texts, heights
