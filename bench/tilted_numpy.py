"""The tilted convolution in plain numpy, as a peer for long keys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

TAIL = 1e-9  # of the mass, cut from each end of each histogram

Histogram = tuple[int, NDArray[Any]]  # the first bin, and the masses from there on


def find_tilt(costs: NDArray[Any], key_cost: float) -> tuple[float, float]:
    """Newton's method on the logarithm of the mean. Also gives the total's deviation."""
    theta = 0.0
    while True:
        weights = np.exp(-theta * costs)
        totals = weights.sum(axis=1)
        weights *= costs
        means = weights.sum(axis=1) / totals
        variance = (np.einsum("ij,ij->i", weights, costs) / totals - means**2).sum()
        mean, deviation = means.sum(), np.sqrt(variance)
        if abs(mean - key_cost) < deviation / 2 or (theta == 0 and mean < key_cost):
            return theta, deviation
        theta += np.clip(np.log(mean / key_cost) * mean / variance, -theta / 2, 1 + theta / 2)


def trim(first: int, masses: NDArray[Any]) -> Histogram:
    running = np.cumsum(masses)
    begin, end = np.searchsorted(running, [TAIL, running[-1] - TAIL])
    return first + int(begin), masses[begin : end + 1]


def convolve(rows: list[Histogram]) -> Histogram:
    if len(rows) == 1:
        return rows[0]
    (i, a), (j, b) = convolve(rows[: len(rows) // 2]), convolve(rows[len(rows) // 2 :])
    length = len(a) + len(b) - 1
    size = 1 << (length - 1).bit_length()
    return trim(i + j, np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size), size)[:length])


def tilted_rank(table: NDArray[Any]) -> tuple[float, float]:
    """Logarithms of bounds about 1 bit apart, for the key of all zeros in a table of costs."""
    costs = table - table.min(axis=1, keepdims=True)
    key_cost = costs[:, 0].sum()
    theta, deviation = find_tilt(costs, key_cost)
    width = 0.95 * np.log(2) / (max(theta, 1 / deviation) * len(costs))
    bins = (costs / width).astype(np.intp)
    weights = np.exp(-theta * width * bins)
    totals = weights.sum(axis=1)
    weights /= totals[:, None]
    first, masses = convolve(
        [trim(0, np.bincount(row, mass)) for row, mass in zip(bins, weights, strict=True)]
    )

    def keys_up_to(last: int) -> float:
        below = masses[: last + 1 - first]
        tilted = below @ np.exp(theta * width * (first + np.arange(len(below)) - last))
        return float((np.log(totals).sum() + theta * width * last + np.log(tilted)) / np.log(2))

    key_bin = int(key_cost / width)
    return keys_up_to(key_bin - len(costs)), keys_up_to(key_bin)
