"""What a benchmark job is, and the data that jobs share."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import scared
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "build" / "python"))
import leakrank as leakrank  # for the jobs, which need the one just built

Array = NDArray[Any]


@dataclass(frozen=True)
class Shape:
    traces: int
    samples: int
    dtype: str
    bits: int = 8  # of the converter
    volts: bool = False  # scaled by a gain that is no power of two

    def __str__(self) -> str:
        content = "volts" if self.volts else f"{self.bits} bits"
        return f"{self.traces:,} x {self.samples:,} {self.dtype}, {content}"


@dataclass
class Bench:
    """One shape's data, and what both sides may use."""

    shape: Shape
    threads: int
    programs: Path
    scratch: Path

    @cached_property
    def plaintexts(self) -> Array:
        return np.random.default_rng(1).integers(256, size=(self.shape.traces, 16), dtype=np.uint8)

    @cached_property
    def counts(self) -> Array:
        """Noise in the converter's range, in which each S-box's weight leaks at one sample."""
        size = self.shape.traces, self.shape.samples
        traces = 30 * np.random.default_rng(2).standard_normal(size, np.float32)
        outputs = scared.aes.sub_bytes(self.plaintexts ^ np.arange(16, dtype=np.uint8))
        traces[:, np.arange(16) * self.shape.samples // 16] += 4 * np.bitwise_count(outputs)
        # Every sample spans the same range, so that bins set for each equal bins set for all.
        # The extremes alternate, as a trace of one value would be dropped as dead.
        traces[:2] = np.where(np.indices(traces[:2].shape).sum(axis=0) % 2, -128, 127)
        scaled = traces.clip(-128, 127) * 2 ** (self.shape.bits - 8)
        return np.asarray(scaled.round(), np.int16)

    @cached_property
    def traces(self) -> Array:
        values = self.counts * np.float32(0.0037) if self.shape.volts else self.counts
        return np.asarray(values, self.shape.dtype)

    @cached_property
    def file(self) -> Path:
        path = self.scratch / f"{self.shape}.npy"
        if not path.exists():
            np.save(path, self.traces)
        return path


def spread(values: list[float], form: str) -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


@dataclass(frozen=True)
class Timing:
    seconds: float
    method: str  # what a reader needs to judge the figure: kernels, settings, any scaling


@dataclass(frozen=True)
class Job:
    name: str
    shape: Shape | None  # of its traces, if it has any
    peer: str | tuple[str, str]  # a package, or the names of two sides that are both ours
    # Times leakrank, then the peer. Raises AssertionError if their answers differ.
    race: Callable[[Bench], tuple[Timing, Timing]]
