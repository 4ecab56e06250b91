"""`leakrank attack` on files far larger than its memory: growth with size, and cost by format."""

import json
import os
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

EXECUTABLE = Path(__file__).resolve().parents[1] / "build" / "leakrank"
MEMORY_CAP = 10**9
SAMPLES = 20_000
BLOCK_ROWS = 499  # a prime, so that the repeats do not fall in step with batches
SAMPLE_TYPE = np.dtype("<i2")

Array = NDArray[Any]
Writer = Callable[[Path, Array, int], None]


def blocks(texts: Array, samples: int) -> Iterator[tuple[slice, Array]]:
    """One block of 10-bit noise, again and again; only the texts differ."""
    noise = np.random.default_rng(2).normal(0, 100, (BLOCK_ROWS, samples))
    block = noise.clip(-512, 511).astype(SAMPLE_TYPE)
    for first in range(0, len(texts), BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, len(texts))
        yield slice(first, end), block[: end - first]


def write_npy(path: Path, texts: Array, samples: int) -> None:
    np.save(path.with_name("plaintexts.npy"), texts)
    header = {"descr": SAMPLE_TYPE.str, "fortran_order": False, "shape": (len(texts), samples)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)  # type: ignore[no-untyped-call, unused-ignore]
        for _, block in blocks(texts, samples):
            file.write(block.tobytes())


def write_trs(path: Path, texts: Array, samples: int, traces: Array | None = None) -> None:
    fields = {0x41: len(texts), 0x42: samples, 0x43: 2, 0x44: 16, 0x6B: 0, 0x6E: 16}
    with path.open("wb") as file:
        for tag, value in fields.items():
            file.write(struct.pack("<BBI", tag, 4, value))
        file.write(b"\x5f\x00")
        for rows, block in blocks(texts, samples) if traces is None else [(slice(None), traces)]:
            file.write(np.hstack([texts[rows], block.view(np.uint8)]).tobytes())


def write_hdf5(path: Path, texts: Array, samples: int) -> None:
    with h5py.File(path, "w") as file:
        file["plaintexts"] = texts
        traces = file.create_dataset("traces", (len(texts), samples), SAMPLE_TYPE)
        for rows, block in blocks(texts, samples):
            traces[rows] = block


def write_zarr(path: Path, texts: Array, samples: int) -> None:
    """As ChipWhisperer does: version 3, uncompressed, in chunks of 100 traces."""
    np.save(path.with_name("plaintexts.npy"), texts)
    height = 100
    path.mkdir()
    facts = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [len(texts), samples],
        "data_type": SAMPLE_TYPE.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [height, samples]}},
        "chunk_key_encoding": {"name": "default"},
        "fill_value": 0,
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
    }
    (path / "zarr.json").write_text(json.dumps(facts))
    _, block = next(blocks(texts, samples))
    for first in range(0, len(texts), height):
        folder = path / "c" / str(first // height)
        folder.mkdir(parents=True)
        block.take(range(first, first + height), axis=0, mode="wrap").tofile(folder / "0")


WRITERS: dict[str, Writer] = {
    "npy": write_npy,
    "trs": write_trs,
    "h5": write_hdf5,
    "zarr": write_zarr,
}


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    disk_bytes: int
    answer: str


def attack(folder: Path, distinguishers: str, threads: int) -> Run:
    """The kernel holds the process to the cap; the page cache is not counted."""
    command = ["time", "-f", "%M %I", "prlimit", f"--data={MEMORY_CAP}", EXECUTABLE, "attack"]
    # The traces are noise, so a search goes through all its candidates.
    named = ["--with", distinguishers, "--search", "off"]
    command += [folder, *(["--key", "00" * 16] if distinguishers == "default" else named)]
    command += ["--json", "--quiet"]
    command += ["--memory", str(MEMORY_CAP), "--threads", str(threads)]
    start = perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    seconds = perf_counter() - start
    if done.returncode:
        raise RuntimeError(done.stderr)
    kibibytes, sectors = map(int, done.stderr.split()[-2:])
    return Run(seconds, kibibytes * 1024, sectors * 512, done.stdout)


def drop_from_cache(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(
    kind: str, traces: int, samples: int, using: str, threads: int, repeats: int
) -> tuple[float, str]:
    """Prints a row; returns the median time and the answer. Only one set is on disk at a time."""
    texts = np.random.default_rng(1).integers(256, size=(traces, 16), dtype=np.uint8)
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        path = Path(folder) / f"traces.{kind}"
        WRITERS[kind](path, texts, samples)
        files = [each for each in (path, *path.rglob("*")) if each.is_file()]
        size = sum(each.stat().st_size for each in files)
        for each in files:
            drop_from_cache(each)
        cold, *later = (attack(path.parent, using, threads) for _ in range(1 + repeats))
    seconds = median(run.seconds for run in later)
    peak = max(run.peak_bytes for run in (cold, *later))
    print(
        f"  {kind:<4}{traces:>9,} x {samples:<7,}{using:<8}{size / 1e9:6.2f} GB  {seconds:7.2f} s; "
        f"peak RSS {peak / 1e6:4.0f} MB; uncached {cold.seconds:.2f} s, "
        f"reading the file {cold.disk_bytes / size:.2f} times",
        flush=True,
    )
    return seconds, cold.answer


def run(gigabytes: float, threads: int, repeats: int) -> None:
    traces = round(gigabytes * 1e9 / SAMPLES / SAMPLE_TYPE.itemsize)
    measure("npy", traces, SAMPLES, "default", threads, 1)
    measure("npy", traces, SAMPLES, "cpa,mia", threads, 1)
    # CPA computes least for each byte, so it shows the cost of reading most.
    full, answer = measure("npy", traces, SAMPLES, "cpa", threads, repeats)
    for what, shape in ("traces", (traces // 10, SAMPLES)), ("samples", (traces, SAMPLES // 10)):
        tenth, _ = measure("npy", *shape, "cpa", threads, repeats)
        print(f"    ten times the {what}: {full / tenth:.1f} times the time")
    for kind in "trs", "h5", "zarr":
        seconds, same_answer = measure(kind, traces, SAMPLES, "cpa", threads, repeats)
        assert same_answer == answer
        print(f"    {seconds / full:.2f} times .npy (the aim is at most 1.3); the answers agree")
