"""`lr_rank` on 16 x 256 and 256 x 3,329 costs, to 1 bit, on one thread."""

import subprocess
from functools import partial
from time import perf_counter

import numpy as np
from scalib.config import Config
from scalib.postprocessing import rank_accuracy

from job import Array, Bench, Job, Timing
from tilted_numpy import tilted_rank

RANKS = [20, 35, 50, 65, 80, 95, 110, 125]
# Where SCALib cannot reach the gap it refines for minutes. The cap can only shorten its time.
MOST_BINS = 2**16
# The key's leads that give ML-KEM's table ranks from about 2^100 to 2^2900.
LONG_LEADS = [5.05, 4.0, 3.3, 2.6, 1.7, 0.72]


def our_ranks(bench: Bench, tables: Array, method: str) -> Array:
    """Seconds, log2 lower and log2 upper, for each table."""
    np.save(bench.scratch / "tables.npy", tables)
    command = [bench.programs / "time_rank", bench.scratch / "tables.npy"]
    return np.loadtxt(subprocess.check_output([*command, method], text=True).splitlines(), ndmin=2)


def tables_of_each_rank(bench: Bench) -> Array:
    """Gaussian costs, in which the key's lead is whichever comes nearest to each rank."""
    leads = np.linspace(-0.6, 4.5, 60)
    tables = np.random.default_rng(1).standard_normal((len(leads), 16, 256))
    tables[:, :, 0] = -leads[:, None] + tables[:, :, 0]
    ranks = our_ranks(bench, tables, "auto")[:, 1]
    return np.asarray(tables[[np.abs(ranks - rank).argmin() for rank in RANKS]] + 10)


def scalib_rank(table: Array) -> tuple[float, float, float]:
    with Config(n_threads=1).activate():
        start = perf_counter()
        lower, _, upper = rank_accuracy(table, [0] * 16, acc_bit=1.0, max_nb_bin=MOST_BINS)
        return perf_counter() - start, np.log2(max(lower, 1)), np.log2(max(upper, 1))


def race(bench: Bench, tables: Array, method: str) -> tuple[Timing, Timing]:
    """Gives the table on which our lead is smallest."""
    ours = our_ranks(bench, tables, method)
    theirs = np.array([scalib_rank(table) for table in tables])
    assert all(ours[:, 1] <= theirs[:, 2] + 1e-6)
    assert all(theirs[:, 1] <= ours[:, 2] + 1e-6)
    worst = (theirs[:, 0] / ours[:, 0]).argmin()
    each = ", ".join(
        f"2^{rank:.0f} {1e6 * seconds:.0f} us ({peer / seconds:.0f} x)"
        for (seconds, rank, _), peer in zip(ours, theirs[:, 0], strict=True)
    )
    missed = np.count_nonzero(theirs[:, 2] - theirs[:, 1] > 1)
    return (
        Timing(ours[worst, 0], f"the least ratio of {each}"),
        Timing(theirs[worst, 0], f"at most {MOST_BINS:,} bins; it missed the gap on {missed}"),
    )


def on_each_rank(method: str, bench: Bench) -> tuple[Timing, Timing]:
    return race(bench, tables_of_each_rank(bench), method)


def on_uniform(bench: Bench) -> tuple[Timing, Timing]:
    return race(bench, np.ones((1, 16, 256)), "auto")


def on_long_keys(bench: Bench) -> tuple[Timing, Timing]:
    """Gives the table on which our lead is smallest."""
    tables = np.random.default_rng(1).standard_normal((len(LONG_LEADS), 256, 3329)) + 20
    tables[:, :, 0] -= np.array(LONG_LEADS)[:, None]
    ours = our_ranks(bench, tables, "auto")
    theirs = []
    for table, (_, our_lower, our_upper) in zip(tables, ours, strict=True):
        start = perf_counter()
        lower, upper = tilted_rank(table)
        theirs.append(perf_counter() - start)
        assert max(lower, our_lower) <= min(upper, our_upper)
    worst = (theirs / ours[:, 0]).argmin()
    each = ", ".join(
        f"2^{rank:.0f} {1e3 * seconds:.0f} ms ({peer / seconds:.1f} x)"
        for (seconds, rank, _), peer in zip(ours, theirs, strict=True)
    )
    return (
        Timing(ours[worst, 0], f"the least ratio of {each}"),
        Timing(theirs[worst], "tilted FFT convolution, which bounds neither rounding nor tails"),
    )


JOBS = [
    Job("rank-auto-scalib", None, "scalib", partial(on_each_rank, "auto")),
    Job("rank-esrank-scalib", None, "scalib", partial(on_each_rank, "esrank")),
    Job("rank-uniform-scalib", None, "scalib", on_uniform),
    Job("rank-long-numpy", None, "numpy", on_long_keys),
]
