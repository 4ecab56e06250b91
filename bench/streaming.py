"""CPA, SNR and the t-test against SCALib: each type, shape, thread count and instruction set.

Both are called from this process, and neither is warmed up.
"""

import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest.mock import patch

import numpy as np
import scared
from numpy.testing import assert_allclose
from scalib.attacks import Cpa
from scalib.config import Config
from scalib.metrics import SNR, Ttest

from job import Array, Bench, Shape, leakrank, spread

# Our time depends on how many bits of its type a set uses, so both cases are covered.
SHAPES = [
    Shape(400_000, 1024, "int16"),
    Shape(400_000, 1024, "int16", bits=12),
    Shape(400_000, 1024, "int8"),
    Shape(400_000, 1024, "float32"),
    Shape(400_000, 1024, "float32", bits=12, volts=True),
    Shape(1_000_000, 100, "int16", bits=12),
    Shape(1000, 100_000, "int16", bits=12),
]
# SCALib's CPA takes and gives 32 kB a sample, so long traces go through it in blocks.
CPA_BLOCK = 2048


@dataclass(frozen=True)
class Contest:
    ours: Callable[[int], Array]  # takes the number of threads
    theirs: Callable[[], Array]
    tolerance: float  # relative


def scalib_cpa(traces: Array, plaintexts: Array) -> Callable[[], Array]:
    """Prepares a call that gives each guess's peak."""
    texts = plaintexts.astype(np.uint16)
    weights = np.bitwise_count(scared.aes.SBOX).astype(float)
    blocks = [
        np.ascontiguousarray(traces[:, first : first + CPA_BLOCK])
        for first in range(0, traces.shape[1], CPA_BLOCK)
    ]
    widths = {block.shape[1] for block in blocks}
    models = {width: np.tile(weights[None, :, None], (16, 1, width)) for width in widths}

    def theirs() -> Array:
        peaks = np.zeros((16, 256))
        for block in blocks:
            attack = Cpa(256, Cpa.Xor)
            attack.fit_u(block, texts)
            rho = attack.get_correlation(models[block.shape[1]])
            peaks = np.maximum.reduce([peaks, rho.max(axis=2), -rho.min(axis=2)])
        return peaks

    return theirs


def scalib_snr(traces: Array, classes: Array) -> Array:
    sums = SNR(nc=256)
    sums.fit_u(traces, classes)
    return np.asarray(sums.get_snr())


def cpa(bench: Bench, traces: Array) -> Contest:
    def ours(threads: int) -> Array:
        result = leakrank.attack(
            bench.traces,
            plaintexts=bench.plaintexts,
            distinguishers="cpa",
            search="off",
            threads=threads,
        )
        return np.asarray(np.abs(result["cpa"].statistics))

    # It takes the model's variance over uniform texts, not over those that occur.
    return Contest(ours, scalib_cpa(traces, bench.plaintexts), 4 / len(traces) ** 0.5)


def snr(bench: Bench, traces: Array) -> Contest:
    classes = bench.plaintexts.astype(np.uint16)

    def ours(threads: int) -> Array:
        # Under any fixed key, the classes are those of the texts' bytes.
        result = leakrank.snr(
            bench.traces,
            plaintexts=bench.plaintexts,
            key=bytes(16),
            model="value",
            search="off",
            threads=threads,
        )
        return np.array([subkey.ratios for subkey in result.subkeys])

    return Contest(ours, partial(scalib_snr, traces, classes), 1e-4)


def ttest(bench: Bench, traces: Array) -> Contest:
    groups = (bench.plaintexts[:, 0] & 1).astype(np.uint16)

    def ours(threads: int) -> Array:
        return np.asarray(
            leakrank.ttest(bench.traces, groups, search="off", threads=threads).orders[0].t
        )

    def theirs() -> Array:
        moments = Ttest(d=1)
        moments.fit_u(traces, groups)
        return np.asarray(moments.get_ttest()[0])

    # It divides a group's squares by n, where Welch's test has n - 1.
    return Contest(ours, theirs, 2 / len(groups))


def read(traces: Array, threads: int) -> float:
    """Seconds to read them once, each thread on a CPU of its own: what memory allows just now."""

    def read_part(cpu: int, part: Array) -> None:
        os.sched_setaffinity(0, {cpu})
        part.view(np.uint8).max()

    cpus = cycle(os.sched_getaffinity(0))
    start = perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_part, cpus, np.array_split(traces, threads)))
    return perf_counter() - start


def race(contest: Contest, bench: Bench, threads: int) -> list[float]:
    """Seconds for SCALib, for us with AVX-512 and AVX2 as far as the CPU has them, and to read."""
    with Config(n_threads=threads, show_progress=False).activate():
        start = perf_counter()
        expected = contest.theirs()
        seconds = [perf_counter() - start]
    for isa in ("avx512", "avx2"):
        with patch.dict(os.environ, LEAKRANK_ISA=isa):
            start = perf_counter()
            answer = contest.ours(threads)
            seconds.append(perf_counter() - start)
        rounding = 1e-6 if bench.shape.volts else 1e-9
        assert_allclose(answer, expected, rtol=contest.tolerance, atol=rounding)
    return [*seconds, read(bench.traces, threads)]


def run_shape(bench: Bench, repeats: int) -> None:
    reading = float(subprocess.check_output([bench.programs / "time_read", bench.file]))
    for job in (cpa, snr, ttest):
        contest = job(bench, bench.counts)  # SCALib takes only int16; converting is not timed
        # The thread counts take turns too, so that a slow spell of the machine falls on both.
        races = np.array([[race(contest, bench, n) for n in (1, 2)] for _ in range(repeats)])
        reading = min(reading, races[:, 0, -1].min())  # the first may have met a slow spell
        their_gain, our_gain, _, reading_gain = (races[:, 0] / races[:, 1]).T
        for threads in (1, 2):
            theirs, wide, narrow, _ = races[:, threads - 1].T
            cells = [
                f"{bench.shape} | {job.__name__} | {threads} | {median(wide):.3f}",
                spread(list(theirs / wide), ".2f"),
                spread(list(theirs / narrow), ".2f"),
                f"{median(wide) / reading:.1f}",
                spread(list(our_gain), ".2f") if threads > 1 else "",
                f"{median(their_gain):.2f}" if threads > 1 else "",
                f"{median(reading_gain):.2f}" if threads > 1 else "",
            ]
            print("|", " | ".join(cells), "|", flush=True)


def run(programs: Path, scratch: Path, traces: int | None, repeats: int) -> None:
    """Raises AssertionError if any answers differ."""
    heads = "Traces | Job | Threads | Seconds | x SCALib | The same, AVX2 | Readings | Speed-up"
    print(f"| {heads} | SCALib's | A reading's |")
    print("|---" * 10 + "|")
    for shape in SHAPES:
        smaller = replace(shape, traces=min(traces or shape.traces, shape.traces))
        run_shape(Bench(smaller, 1, programs, scratch), repeats)
