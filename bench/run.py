"""Times leakrank and its peers on the same data in memory, with the same number of threads."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import numba
from threadpoolctl import threadpool_info, threadpool_limits

import attack_jobs
import commands
import detect_jobs
import distinguisher_jobs
import features
import large_sets
import mpi_ranks
import password_meter
import prediction_jobs
import python_jobs
import rank_jobs
import search
import streaming
import text_files
from job import Bench, Job, Shape, spread

JOBS = [
    *attack_jobs.JOBS,
    *detect_jobs.JOBS,
    *distinguisher_jobs.JOBS,
    *prediction_jobs.JOBS,
    *rank_jobs.JOBS,
    *python_jobs.JOBS,
    *text_files.JOBS,
]
# Jobs without a peer: programs that print their own tables.
SOLO_JOBS = {"enumerate-nettle": "time_enumerate", "prepared-tables": "time_prepared"}
# Jobs that take the threads and the repeats.
TABLES: dict[str, Callable[[int, int], None]] = {
    "search": search.run,
    "second-order": search.second_order,
    "masked-templates": search.masked_templates,
    "many-files": text_files.many_files,
}
NAMES = [
    *(job.name for job in JOBS),
    *SOLO_JOBS,
    *TABLES,
    "commands",
    *(f"commands/{row.name}" for row in commands.ROWS),
    "features",
    *(f"features/{name}" for name in features.FEATURES),
    "streaming",
    "large-sets",
    "mpi",
    "password-meter",
]
# These would keep OpenBLAS from choosing the best kernels for this CPU.
BLAS_OVERRIDES = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}
PROGRAMS = Path(__file__).resolve().parents[1] / "build" / "bench"


def run_job(job: Job, bench: Bench, repeats: int) -> None:
    """The sides take turns, so that a slow spell of the machine falls on both."""
    print(f"\n{job.name}: {bench.shape}" if job.shape else f"\n{job.name}", flush=True)
    races = [job.race(bench) for _ in range(repeats)]
    peer = job.peer
    sides = ("leakrank", f"{peer} {version(peer)}") if isinstance(peer, str) else peer
    for side, name in enumerate(sides):
        seconds = spread([race[side].seconds for race in races], ".4g")
        print(f"  {name:<14} {seconds} s; {races[0][side].method}")
    ratios = [theirs.seconds / ours.seconds for ours, theirs in races]
    print(f"  {'ratio':<14} {spread(ratios, '.2f')}; the answers agree", flush=True)


def main() -> None:
    if BLAS_OVERRIDES & os.environ.keys():  # numpy has read them already, so start again
        kept = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
        os.execve(sys.executable, sys.orig_argv, kept)
    names = ", ".join(NAMES)
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Jobs: {names}")
    parser.add_argument("jobs", nargs="*", default=["*"], help="names, or patterns such as cpa-*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--traces", type=int, help="in place of each job's own number")
    parser.add_argument(
        "--gigabytes", type=float, default=8, help="of large-sets, in $TMPDIR; mpi takes a quarter"
    )
    options = parser.parse_args()
    for pattern in options.jobs:
        if not any(fnmatch(name, pattern) for name in NAMES):
            parser.error(f"no job matches {pattern}; the jobs are {names}")

    numba.set_num_threads(options.threads)
    threadpool_limits(options.threads)
    blas = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"Threads: {options.threads}. The peers' BLAS kernels: {', '.join(sorted(blas))}.")
    print(f"Each figure is the median (least to greatest) of {options.repeats}.")

    def chosen(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in options.jobs)

    def begins(name: str) -> bool:
        if chosen(name):
            print(f"\n{name}", flush=True)
        return chosen(name)

    rows = [row for row in commands.ROWS if chosen("commands") or chosen(f"commands/{row.name}")]
    if rows:
        print("\ncommands", flush=True)
        commands.run(rows, options.repeats)
    picked = [
        name for name in features.FEATURES if chosen("features") or chosen(f"features/{name}")
    ]
    if picked:
        print("\nfeatures", flush=True)
        features.run(picked)
    with tempfile.TemporaryDirectory() as scratch:
        for job in JOBS:
            if chosen(job.name):
                shape = job.shape or Shape(0, 0, "int8")
                shape = replace(shape, traces=options.traces or shape.traces)
                bench = Bench(shape, options.threads, PROGRAMS, Path(scratch))
                run_job(job, bench, options.repeats)
        if begins("streaming"):
            streaming.run(PROGRAMS, Path(scratch), options.traces, options.repeats)
    for name, program in SOLO_JOBS.items():
        if begins(name):
            subprocess.run([PROGRAMS / program], check=True)
    for name, table in TABLES.items():
        if begins(name):
            table(options.threads, options.repeats)
    if begins("large-sets"):
        large_sets.run(options.gigabytes, options.threads, options.repeats)
    if begins("mpi"):
        mpi_ranks.run(options.gigabytes / 4, options.repeats)
    if begins("password-meter"):
        password_meter.run()


if __name__ == "__main__":
    main()
