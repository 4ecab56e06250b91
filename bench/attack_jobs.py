"""`lr_attack` on all 16 subkeys of AES, from traces in memory to each guess's peak."""

import subprocess
from time import perf_counter
from typing import Any

import numpy as np
import scared
from numpy.testing import assert_allclose

from job import Array, Bench, Job, Shape, Timing

# scared's fastest settings, of those that we tried.
CPA_BATCH = 500
MIA_BATCH = 4000
MIA_SUBKEYS = 2
# In full, its MIA takes minutes a run.
MIA_TRACES = 12_000


def our_attack(
    bench: Bench,
    distinguisher: str,
    bins: str = "auto",
    traces: int | None = None,
    target: str = "aes-sbox",
    curve_points: int = 0,
) -> tuple[Timing, Array]:
    """Also returns the statistics (subkeys, guesses)."""
    files = [bench.scratch / f"{name}.npy" for name in ("part", "plaintexts", "statistics")]
    if traces:
        np.save(files[0], bench.traces[:traces])
    else:
        files[0] = bench.file
    np.save(files[1], bench.plaintexts[:traces])
    command = [
        bench.programs / "time_attack",
        *files[:2],
        target,
        distinguisher,
        bins,
        curve_points,
        bench.threads,
    ]
    output = subprocess.check_output([str(word) for word in (*command, files[2])], text=True)
    seconds, kernels = output.split()
    return Timing(float(seconds), kernels), np.load(files[2])


def scared_attack(kind: Any, subkeys: int, **options: Any) -> Any:
    sbox = scared.aes.selection_functions.encrypt.FirstSubBytes(words=slice(subkeys))
    model = scared.HammingWeight()
    return kind(selection_function=sbox, model=model, discriminant=scared.maxabs, **options)


def time_scared(attack: Any, bench: Bench, traces: int, batch: int) -> tuple[float, float]:
    """Seconds to accumulate one trace, and to score. The first batch, which compiles, is free."""
    arrays = scared.traces.formats.read_ths_from_ram(
        bench.traces[:traces], plaintext=bench.plaintexts[:traces]
    )
    batch = min(batch, traces // 2)
    first, *others = scared.Container(arrays).batches(batch)
    attack.process(first)
    start = perf_counter()
    for other in others:
        attack.process(other)
    accumulated = perf_counter()
    attack.compute_results()
    return (accumulated - start) / (traces - batch), perf_counter() - accumulated


def cpa_against_scared(bench: Bench) -> tuple[Timing, Timing]:
    ours, rho = our_attack(bench, "cpa")
    attack = scared_attack(scared.CPAAttack, 16, precision="float32")
    each_trace, scoring = time_scared(attack, bench, bench.shape.traces, CPA_BATCH)
    assert_allclose(attack.scores.T, np.abs(rho), rtol=0, atol=1e-4)  # it sums in float32
    method = f"float32, batches of {CPA_BATCH:,}"
    return ours, Timing(each_trace * bench.shape.traces + scoring, method)


def mia_against_scared(bench: Bench) -> tuple[Timing, Timing]:
    ours, _ = our_attack(bench, "mia", "16")
    traces = min(MIA_TRACES, bench.shape.traces)
    edges = np.linspace(-128, 127, 17)
    attack = scared_attack(
        scared.MIAAttack, MIA_SUBKEYS, bin_edges=edges, partitions=range(9), precision="float32"
    )
    each_trace, scoring = time_scared(attack, bench, traces, MIA_BATCH)
    _, bits = our_attack(bench, "mia", "16", traces)
    assert_allclose(attack.scores.T / np.log(2), bits[:MIA_SUBKEYS], rtol=0, atol=1e-5)
    seconds = (each_trace * bench.shape.traces + scoring) * 16 / MIA_SUBKEYS
    return ours, Timing(seconds, f"scaled up from {traces:,} traces and {MIA_SUBKEYS} subkeys")


JOBS = [
    Job("cpa-int8-scared", Shape(100_000, 1024, "int8"), "scared", cpa_against_scared),
    Job("mia16-int8-scared", Shape(100_000, 1024, "int8"), "scared", mia_against_scared),
    Job("mia16-int16-scared", Shape(100_000, 1024, "int16"), "scared", mia_against_scared),
]
