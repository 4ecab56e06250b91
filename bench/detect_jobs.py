"""The first-order t-test, and the signal-to-noise ratio of 16 subkeys with 256 classes each."""

import subprocess
from collections.abc import Callable
from time import perf_counter

import numpy as np
from numpy.testing import assert_allclose
from scalib.config import Config
from scalib.metrics import SNR, Ttest

from job import Array, Bench, Job, Shape, Timing

SHAPE = Shape(400_000, 1024, "int16")


def ours(bench: Bench, job: str, labels: Array) -> tuple[Timing, Array]:
    files = [bench.scratch / f"{name}.npy" for name in ("traces", "labels", "statistics")]
    np.save(files[0], bench.traces)
    np.save(files[1], labels)
    command = [bench.programs / "time_detect", job, *files[:2], bench.threads, files[2]]
    seconds, kernels = subprocess.check_output(list(map(str, command)), text=True).split()
    return Timing(float(seconds), kernels), np.load(files[2])


def theirs(bench: Bench, job: Callable[[], Array]) -> tuple[Timing, Array]:
    """The second of two runs, as for ours."""
    with Config(n_threads=bench.threads, show_progress=False).activate():
        job()
        start = perf_counter()
        statistics = job()
        return Timing(perf_counter() - start, "one batch"), statistics


def ttest_against_scalib(bench: Bench) -> tuple[Timing, Timing]:
    groups = (bench.plaintexts[:, 0] & 1).astype(np.uint16)

    def test() -> Array:
        moments = Ttest(d=1)
        moments.fit_u(bench.traces, groups)
        return np.asarray(moments.get_ttest()[0])

    our_time, t = ours(bench, "ttest", groups)
    their_time, their_t = theirs(bench, test)
    # It divides a group's squares by n, where Welch's test has n - 1.
    assert_allclose(their_t, t, rtol=2 / len(groups), atol=1e-9)
    return our_time, their_time


def snr_against_scalib(bench: Bench) -> tuple[Timing, Timing]:
    classes = bench.plaintexts.astype(np.uint16)

    def measure() -> Array:
        sums = SNR(nc=256)
        sums.fit_u(bench.traces, classes)
        return np.asarray(sums.get_snr())

    our_time, ratios = ours(bench, "snr", bench.plaintexts)
    their_time, their_ratios = theirs(bench, measure)
    assert_allclose(their_ratios, ratios, rtol=1e-4)
    return our_time, their_time


JOBS = [
    Job("ttest-int16-scalib", SHAPE, "scalib", ttest_against_scalib),
    Job("snr-int16-scalib", SHAPE, "scalib", snr_against_scalib),
]
