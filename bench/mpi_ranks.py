"""`leakrank-mpi attack` on one rank and on two, of one thread each."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

from large_sets import EXECUTABLE, SAMPLE_TYPE, SAMPLES, write_npy

PROGRAM = EXECUTABLE.with_name("leakrank-mpi")
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --host localhost:2 --oversubscribe --bind-to none"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)
# The ranks share out the samples of long traces, and the traces if these are short.
JOBS = [(SAMPLES, "cpa,mia"), (100, "cpa,mia")]


def attack(ranks: int, folder: str, using: str) -> tuple[float, bytes]:
    """The time includes mpirun's start."""
    command = [*MPIRUN, "-n", str(ranks), str(PROGRAM), "attack", folder, "--with", using]
    command += ["--search", "off", "--threads", "1", "--json", "--quiet"]
    start = perf_counter()
    answer = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return perf_counter() - start, answer


def run(gigabytes: float, repeats: int) -> None:
    for samples, using in JOBS:
        traces = round(gigabytes * 1e9 / samples / SAMPLE_TYPE.itemsize)
        texts = np.random.default_rng(1).integers(256, size=(traces, 16), dtype=np.uint8)
        with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
            write_npy(Path(folder) / "traces.npy", texts, samples)
            os.sync()
            # The two take turns, so that a slow spell of the machine falls on both.
            races = [[attack(ranks, folder, using) for ranks in (1, 2)] for _ in range(repeats)]
        assert len({answer for race in races for _, answer in race}) == 1
        one, two = (median(race[side][0] for race in races) for side in (0, 1))
        print(
            f"  {traces:>11,} x {samples:<7,}{using:<8} one rank {one:.2f} s, two {two:.2f} s: "
            f"{one / two:.2f} times as fast (the aim is at least 1.7); the answers agree",
            flush=True,
        )
