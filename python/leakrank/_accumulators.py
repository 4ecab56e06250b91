"""Streaming statistics: update with batches, merge, pickle, and ask for the result at any time."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._guard import Guard
from ._rank import rank
from ._rows import Rows
from ._subject import Target
from ._values import Data, Key, NameOrTable, as_key
from .results import Array, Scores

BATCH_BYTES = 64 << 20


class Accumulator:
    """For integer traces, the result is the same for any batches and any order of merging.

    A refused batch or state leaves it as it was. Threads that share one take turns.
    """

    _texts_name = "texts"

    def __init__(self, samples: int, dtype: DTypeLike, threads: int, memory: int) -> None:
        self._samples = samples
        self._dtype = np.dtype(dtype).name
        self._resources = threads, memory
        self._start()

    def _create(self) -> object:
        raise NotImplementedError

    def _start(self) -> None:
        self._handle = self._create()
        self._guard = Guard("the accumulator")

    def _settings(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if name not in ("_handle", "_guard")}

    @property
    def traces(self) -> int:
        with self._guard():
            return _native.count_traces(self._handle)

    def empty(self) -> Self:
        """A new accumulator with the same settings and pilot, which can be merged with this one."""
        twin = object.__new__(type(self))
        vars(twin).update(self._settings())
        twin._start()
        return twin

    def update(self, traces: Data, texts: Data) -> Self:
        """`texts` has a row for each trace: the target's texts or, for a t-test, the group."""
        batch, labels = Rows(traces, "traces"), Rows(texts, self._texts_name, column=True)
        if labels.rows != batch.rows:
            raise ValueError(f"there are {labels.rows} {labels.name} for {batch.rows} traces")
        step = max(1, BATCH_BYTES // max(1, batch.columns * batch.dtype.itemsize))
        if batch.resident or batch.rows <= step:
            self._add(batch, labels, 0, batch.rows)
            return self
        # A fault in a later part must not leave the earlier parts behind.
        aside = self.empty()
        for row in range(0, batch.rows, step):
            end = min(row + step, batch.rows)
            try:
                aside._add(batch, labels, row, end)
            except ValueError as error:
                raise ValueError(f"counting from row {row}: {error}") from error
        return self.merge(aside)

    def _add(self, batch: Rows, labels: Rows, row: int, end: int) -> None:
        traces, texts = batch.read(row, end), labels.read(row, end)
        with self._guard():
            _native.update(self._handle, traces, texts, labels.name, self._resources)

    def merge(self, other: Self | bytes) -> Self:
        """Adds another accumulator of the same settings, or its `state()`."""
        if other is self:
            raise ValueError("an accumulator merged with itself would count its traces twice")
        state = other.state() if isinstance(other, Accumulator) else other
        with self._guard():
            _native.merge(self._handle, state, self._resources)
        return self

    def state(self) -> bytes:
        """With a version and a checksum, as the C library stores it."""
        with self._guard():
            return _native.serialise(self._handle)

    def __getstate__(self) -> tuple[dict[str, Any], bytes]:
        return self._settings(), self.state()

    def __setstate__(self, pickled: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(pickled[0])
        self._start()
        self.merge(pickled[1])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.traces} traces of {self._samples} {self._dtype}>"


class _ScoreAccumulator(Accumulator):
    _distinguisher: str
    _target: Target
    _degree = 0

    def _create(self) -> object:
        return _native.create_sums(self._target.handle, self._dtype, self._samples, self._degree)

    def result(self, key: Key | None = None, *, bits: float = 1.0) -> Scores:
        """Each guess's score so far and, given the master key, its rank."""
        name, target = self._distinguisher, self._target
        with self._guard():
            tables = _native.score(self._handle, name, self._degree, self._resources)
        bounds = None
        if key is not None:
            truth = _native.true_subkeys(target.handle, as_key(key))
            bounds = rank(tables[0], truth, scores="log", bits=bits, memory=self._resources[1])
        return Scores(name, tables, bounds, list(target.subkeys))


class CpaAccumulator(_ScoreAccumulator):
    """The target's options are as for `attack`; `text_bytes` is the width of a table's texts."""

    _distinguisher = "cpa"

    def __init__(
        self,
        samples: int,
        dtype: DTypeLike,
        *,
        target: NameOrTable = "aes-sbox",
        model: NameOrTable | None = None,
        subkeys: Iterable[int] | None = None,
        text_bytes: int = 16,
        threads: int = 0,
        memory: int = 0,
    ) -> None:
        self._target = Target(target, model, subkeys, text_bytes)
        super().__init__(samples, dtype, threads, memory)


class LraAccumulator(_ScoreAccumulator):
    """As `CpaAccumulator`, for a regression on the products of up to `degree` bits."""

    _distinguisher = "lra"

    def __init__(
        self,
        samples: int,
        dtype: DTypeLike,
        *,
        degree: int = 1,
        target: NameOrTable = "aes-sbox",
        subkeys: Iterable[int] | None = None,
        text_bytes: int = 16,
        threads: int = 0,
        memory: int = 0,
    ) -> None:
        self._target, self._degree = Target(target, None, subkeys, text_bytes), degree
        super().__init__(samples, dtype, threads, memory)


class MiaAccumulator(_ScoreAccumulator):
    """As `CpaAccumulator`, for mutual information.

    Automatic and counted bins take their edges from the first 4,096 traces of `pilot`, which are
    not added. Accumulators merge only if they share a pilot: make one, and the rest by `empty()`.
    """

    _distinguisher = "mia"

    def __init__(
        self,
        samples: int,
        dtype: DTypeLike,
        *,
        pilot: Data | None = None,
        bins: str | int = "auto",
        target: NameOrTable = "aes-sbox",
        model: NameOrTable | None = None,
        subkeys: Iterable[int] | None = None,
        text_bytes: int = 16,
        threads: int = 0,
        memory: int = 0,
    ) -> None:
        self._target, self._bins = Target(target, model, subkeys, text_bytes), str(bins)
        self._spreads = None if pilot is None else _measure(Rows(pilot, "pilot"))
        super().__init__(samples, dtype, threads, memory)

    def _create(self) -> object:
        return _native.create_counts(
            self._target.handle, self._dtype, self._samples, self._bins, self._spreads
        )


def _measure(pilot: Rows) -> bytes:
    rows = min(pilot.rows, _native.PILOT_TRACES)
    step = BATCH_BYTES // (_native.PILOT_TRACES * pilot.dtype.itemsize)
    return b"".join(
        _native.measure_spreads(pilot.read(0, rows, column, min(column + step, pilot.columns)))
        for column in range(0, pilot.columns, step)
    )


class TTestAccumulator(Accumulator):
    """Welch's t-test up to `order`. Update it with traces and their groups, 0 or 1."""

    _texts_name = "groups"

    def __init__(
        self, samples: int, dtype: DTypeLike, *, order: int = 1, threads: int = 0, memory: int = 0
    ) -> None:
        self._order = order
        super().__init__(samples, dtype, threads, memory)

    def _create(self) -> object:
        return _native.create_moments(self._dtype, self._samples, self._order)

    def result(self) -> Array:
        """t of group 0 against group 1, as (orders, samples)."""
        orders = range(1, self._order + 1)
        with self._guard():
            return np.array([_native.welch_t(self._handle, n, self._samples) for n in orders])
