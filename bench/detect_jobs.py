"""The t-test for all pairs of samples, against SCALib's."""

from time import perf_counter

import numpy as np
from numpy.testing import assert_allclose
from scalib.config import Config
from scalib.metrics import MTtest

from job import Bench, Job, Shape, Timing, leakrank


def pair_ttest(bench: Bench) -> tuple[Timing, Timing]:
    groups = (bench.plaintexts[:, 0] & 1).astype(np.uint16)
    pairs = np.array(np.triu_indices(bench.shape.samples, 1), np.uint32)
    traces = bench.traces
    for _ in range(2):  # the first call loads OpenBLAS
        start = perf_counter()
        ours = leakrank.ttest(traces, groups, order=2, search="off", threads=bench.threads).pairs
        our_seconds = perf_counter() - start
    with Config(n_threads=bench.threads, show_progress=False).activate():
        start = perf_counter()
        test = MTtest(d=2, pois=pairs)
        test.fit_u(traces, groups)
        t = np.abs(test.get_ttest())
        their_seconds = perf_counter() - start
    assert ours is not None
    assert [ours.sample, ours.second_sample] == pairs[:, t.argmax()].tolist()
    # It divides a group's squares by n, where Welch's test has n - 1.
    assert_allclose(ours.max_abs_t, t.max(), rtol=2 / len(groups))
    return (
        Timing(our_seconds, f"{ours.tested:,} pairs, and each sample at orders 1 and 2"),
        Timing(their_seconds, "MTtest"),
    )


JOBS = [Job("ttest-pairs", Shape(20_000, 500, "int16"), "scalib", pair_ttest)]
