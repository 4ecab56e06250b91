"""Reading CSV: against numpy.loadtxt, and the growth of a folder's time with its files."""

import os
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from job import Array, Bench, Job, Shape, Timing, leakrank
from large_sets import EXECUTABLE, attack

MANY_FILES, MANY_SAMPLES = 20_000, 1_000
DISTINCT_FILES = 97


def write_captures(folder: Path, traces: Array, count: int) -> None:
    """One file a trace, as a scope saves them. Formatting is slow, so the traces repeat."""
    folder.mkdir()
    paths = [folder / f"t{index}.csv" for index in range(count)]
    for path, trace in zip(paths, traces, strict=False):
        columns = np.column_stack([np.arange(len(trace)) * 1e-9, trace])
        np.savetxt(path, columns, "%.6e", ",", header="Time,Ampl", comments="")
    for index in range(len(traces), count):
        paths[index].write_bytes(paths[index % len(traces)].read_bytes())


def read(path: Path, threads: int) -> tuple[Timing, Array]:
    start = perf_counter()
    with warnings.catch_warnings(record=True):
        traces = np.asarray(leakrank.open_set(path, threads=threads).traces)
    return Timing(perf_counter() - start, f"open_set and a reading of {traces.dtype}"), traces


def one_file(form: str, bench: Bench) -> tuple[Timing, Timing]:
    path = bench.scratch / f"{bench.shape} {form}.csv"
    if not path.exists():
        np.savetxt(path, bench.traces, form, ",")
    ours, traces = read(path, bench.threads)
    start = perf_counter()
    theirs = np.loadtxt(path, delimiter=",")
    seconds = perf_counter() - start
    assert np.array_equal(traces, theirs)
    return ours, Timing(seconds, f"loadtxt of {form}")


def folder_of_files(bench: Bench) -> tuple[Timing, Timing]:
    folder = bench.scratch / f"{bench.shape} files"
    if not folder.exists():
        write_captures(folder, bench.traces[:DISTINCT_FILES], bench.shape.traces)
    ours, traces = read(folder, bench.threads)
    start = perf_counter()
    theirs = [
        np.loadtxt(folder / f"t{index}.csv", delimiter=",", skiprows=1)[:, 1]
        for index in range(bench.shape.traces)
    ]
    seconds = perf_counter() - start
    assert np.array_equal(traces, theirs)
    return ours, Timing(seconds, "loadtxt of each file's times and volts")


VOLTS = Shape(1_000, 5_000, "float32", volts=True)
JOBS = [
    Job("csv-savetxt", VOLTS, "numpy", partial(one_file, "%.18e")),
    Job("csv-folder", VOLTS, "numpy", folder_of_files),
]


def time_folder(count: int, threads: int, repeats: int) -> float:
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as scratch:
        folder = Path(scratch) / "traces"
        write_captures(folder, random.normal(size=(DISTINCT_FILES, MANY_SAMPLES)), count)
        start = perf_counter()
        refused = subprocess.run([EXECUTABLE, "attack", folder], capture_output=True, check=False)
        refusal = perf_counter() - start
        assert b"holds no plaintexts" in refused.stderr
        np.save(folder / "plaintexts.npy", random.integers(256, size=(count, 16), dtype=np.uint8))
        runs = [attack(folder, "cpa", threads) for _ in range(repeats)]
    seconds = median(run.seconds for run in runs)
    print(
        f"  {count:>6,} files of {MANY_SAMPLES:,} lines {seconds:6.2f} s; peak RSS "
        f"{max(run.peak_bytes for run in runs) / 1e6:.0f} MB; without texts, refused in "
        f"{refusal:.2f} s",
        flush=True,
    )
    return seconds


def many_files(threads: int, repeats: int) -> None:
    tenth, whole = (
        time_folder(count, threads, repeats) for count in (MANY_FILES // 10, MANY_FILES)
    )
    print(f"  ten times the files take {whole / tenth:.1f} times as long")
