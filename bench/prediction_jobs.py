"""A model's predictions, against the usual sum of logarithms in NumPy."""

from functools import partial
from time import perf_counter
from typing import Literal

import numpy as np
import scared
from numpy.testing import assert_allclose

from job import Bench, Job, Shape, Timing, leakrank

BLOCK = 1000  # rows that stay in the cache, which is NumPy's fastest way


def race(classes: int, kind: Literal["prob", "log"], bench: Bench) -> tuple[Timing, Timing]:
    texts = bench.plaintexts
    logits = np.random.default_rng(3).standard_normal((len(texts), classes), np.float32)
    given = logits if kind == "log" else np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    start = perf_counter()
    ours = leakrank.attack(
        given,
        predictions=kind,
        plaintexts=texts,
        subkeys=[2],
        distinguishers="predictions",
        threads=bench.threads,
    )
    our_seconds = perf_counter() - start

    guesses = np.arange(256, dtype=np.uint8)
    values = scared.aes.SBOX[guesses[:, None] ^ guesses]
    table = values if classes == 256 else np.bitwise_count(values)
    start = perf_counter()
    scores = np.zeros(256)
    for row in range(0, len(texts), BLOCK):
        block = given[row : row + BLOCK]
        if kind == "log":
            block = block - block.max(axis=1, keepdims=True)
            logs = block - np.log(np.exp(block).sum(axis=1, keepdims=True))
        else:
            logs = np.log(block + 1e-36)
        chosen = np.take_along_axis(logs, table[texts[row : row + BLOCK, 2]], axis=1)
        scores += chosen.sum(axis=0, dtype=np.float64)
    their_seconds = perf_counter() - start
    assert_allclose(ours["predictions"].scores[0], scores, rtol=1e-6)
    return (
        Timing(our_seconds, f"--predictions {kind}, one subkey"),
        Timing(their_seconds, f"logarithms and take_along_axis, in blocks of {BLOCK:,} traces"),
    )


def job(name: str, classes: int, kind: Literal["prob", "log"]) -> Job:
    return Job(name, Shape(100_000, classes, "float32"), "numpy", partial(race, classes, kind))


JOBS = [
    job("predictions-values", 256, "prob"),
    job("predictions-logits", 256, "log"),
    job("predictions-weights", 9, "prob"),
]
