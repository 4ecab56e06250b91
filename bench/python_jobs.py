"""The Python package against the C calls that it makes. The ratio is Python's time over C's."""

import warnings
from time import perf_counter

import numpy as np

from attack_jobs import our_attack
from job import Array, Bench, Job, Shape, Timing, leakrank
from rank_jobs import our_ranks, tables_of_each_rank

SIDES = ("C", "Python")
TURNS = 15


def attack(bench: Bench) -> tuple[Timing, Timing]:
    """As in C, the second of two calls is timed."""
    in_c, rho = our_attack(bench, "cpa")
    for _ in range(2):
        start = perf_counter()
        result = leakrank.attack(
            bench.traces,
            plaintexts=bench.plaintexts,
            distinguishers="cpa",
            search="off",
            threads=bench.threads,
        )
        seconds = perf_counter() - start
    assert np.array_equal(result["cpa"].statistics, rho)
    return in_c, Timing(seconds, "leakrank.attack")


def python_rank(table: Array) -> tuple[float, float, float]:
    key, calls, start = bytes(len(table)), 0, perf_counter()
    while (seconds := perf_counter() - start) < 0.02:
        bounds = leakrank.rank(table, key, scores="cost")
        calls += 1
    return seconds / calls, bounds.log2_lower, bounds.log2_upper


def best_of_turns(bench: Bench, table: Array) -> Array:
    """A turn is so short that one disturbance would decide it, so each side's best counts."""
    turns = [(our_ranks(bench, table[None], "auto")[0], python_rank(table)) for _ in range(TURNS)]
    return np.asarray(np.min(turns, axis=0))


def rank(bench: Bench) -> tuple[Timing, Timing]:
    """Gives the table on which Python is furthest behind."""
    tables = tables_of_each_rank(bench)
    # A rank at chance level is warned of, and that is timed too.
    with warnings.catch_warnings(record=True):
        pairs = [best_of_turns(bench, table) for table in tables]
    in_c, in_python = np.array(pairs).transpose(1, 0, 2)
    assert np.allclose(in_c[:, 1:], in_python[:, 1:], rtol=0, atol=1e-8)
    ratios = in_python[:, 0] / in_c[:, 0]
    worst = ratios.argmax()
    each = ", ".join(
        f"2^{bits:.0f} {ratio:.2f}" for bits, ratio in zip(in_c[:, 1], ratios, strict=True)
    )
    return Timing(in_c[worst, 0], "lr_rank"), Timing(in_python[worst, 0], f"the worst of {each}")


JOBS = [
    Job("python-attack", Shape(10_000, 5_000, "int16"), SIDES, attack),
    Job("python-rank", None, SIDES, rank),
]
