"""Bounds on a key's rank, from one row of scores for each subkey."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from . import _build, _keywords, _native
from ._options import JOBS
from ._values import Path
from ._warnings import warn
from .results import Array, Enumeration, RankBatch, RankBounds

Kind: TypeAlias = Literal["prob", "log", "cost"]
Table: TypeAlias = Array | Sequence[Sequence[float] | Array]
Subkeys: TypeAlias = bytes | bytearray | str | Sequence[int] | Array

RANK, ENUMERATE = JOBS["rank"], JOBS["enumerate"]


def _parts(table: Table) -> list[Array]:
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return [np.ascontiguousarray(table, np.float64)]
    return [row[None] for row in _rows(table)]


def _rows(table: Table) -> list[Array]:
    rows = [np.asarray(row, np.float64, order="C") for row in table]
    if any(row.ndim != 1 for row in rows):
        raise ValueError("a table is one row of scores for each subkey; rank_batch takes several")
    return rows


def _indices(key: Any) -> Any:
    if isinstance(key, np.ndarray):
        return key.tolist()
    return bytes.fromhex(key.removeprefix("0x")) if isinstance(key, str) else key


@lru_cache(typed=True)
def _parsed(**options: Any) -> bytes:
    return _native.parse_rank_options(RANK.encode(options))


@RANK.describes
def rank(table: Table, key: Subkeys, **options: Unpack[_keywords.Rank]) -> RankBounds:
    """Bounds the rank of `key`, the true guess in each row, to within `bits`.

    `scores` says what the table holds: probabilities, their logarithms, or costs (lower is
    likelier). Rows may differ in length. ESrank's `gamma` or the histogram's `bins` replace `bits`.
    """
    (bounds,), warning = _native.rank([_parts(table)], [_indices(key)], _parsed(**options))
    if warning:
        warn(warning)
    return bounds


@RANK.describes
def rank_batch(
    tables: Array | Iterable[Table],
    keys: Subkeys | Sequence[Subkeys],
    **options: Unpack[_keywords.Rank],
) -> RankBatch:
    """As `rank`, for many tables on several threads. Give one key for all, or one for each."""
    parsed = _parsed(**options)
    parts = [_parts(table) for table in tables]
    given = _indices(keys)
    several = len(given) > 0 and hasattr(given[0], "__len__")
    each = [_indices(key) for key in given] if several else [given] * len(parts)
    if len(each) != len(parts):
        raise ValueError(f"there are {len(each)} keys for {len(parts)} tables")
    if not parts:
        return RankBatch()
    bounds, warning = _native.rank(parts, each, parsed)
    if warning:
        warn(warning)
    return RankBatch(bounds)


@ENUMERATE.describes
def enumerate_keys(table: Table | Path, **options: Unpack[_keywords.Enumerate]) -> Enumeration:
    """Tries AES-128 keys, the likeliest first, until one turns `plaintext` into `ciphertext`.

    The table, or the file, has 16 rows of 256 scores. Reaching the limit is no error.
    """
    encoded = ENUMERATE.encode(options)
    if isinstance(table, str | os.PathLike):
        finished = _native.run(ENUMERATE.index, (os.fsencode(table),), encoded, [], [])
    else:
        finished = _native.enumerate(_parts(table), encoded)
    return _build.enumeration(*finished)


class PreparedTable:
    """Turns any score into bounds. `bytes(table)` stores it; `PreparedTable(stored)` loads it."""

    def __init__(self, stored: bytes) -> None:
        self._stored = bytes(stored)
        self._handle, self.gap = _native.view_prepared(self._stored)

    def rank(self, score: float) -> RankBounds:
        """`score` is the sum of a key's logarithms or costs, or its probabilities' product."""
        return _native.prepared_rank(self._handle, score)

    def __bytes__(self) -> bytes:
        return self._stored

    def __reduce__(self) -> tuple[object, ...]:
        return PreparedTable, (self._stored,)

    def __repr__(self) -> str:
        return f"<PreparedTable of {len(self._stored)} bytes, gap {self.gap:.3g} bits>"


def _runs(counts: Sequence[int] | Array | None, row: Array) -> Array | None:
    if counts is None:
        return None
    runs = np.asarray(counts)
    if runs.shape != row.shape or runs.dtype.kind not in "iu" or (runs < 0).any():
        raise ValueError("counts: each score needs one whole number, 0 or more")
    return np.ascontiguousarray(runs, np.uint64)[None]


def prepare(
    table: Table,
    *,
    scores: Kind,
    counts: Sequence[Sequence[int] | Array | None] | Array | None = None,
    bits: float | None = None,
    gamma: float | None = None,
    trust_rows: bool = False,
    memory: int | str | None = None,
) -> PreparedTable:
    """Prepares a table for many ranks. With `counts`, each score stands for that many entries.

    `trust_rows` vouches that the rows are valid and likeliest first, so that they are neither
    sorted nor read in full. If that is false, the bounds may be wrong. The rest is as for `rank`.
    """
    options = RANK.encode({"scores": scores, "bits": bits, "gamma": gamma, "memory": memory})
    rows = _rows(table)
    if counts is not None and len(counts) != len(rows):
        raise ValueError(f"counts: has {len(counts)} rows, but the table has {len(rows)}")
    runs = [None if counts is None else _runs(counts[i], row) for i, row in enumerate(rows)]
    for i, (row, run) in enumerate([] if trust_rows else zip(rows, runs, strict=True)):
        order = np.argsort(row if scores.lower() == "cost" else -row)
        rows[i], runs[i] = row[order], None if run is None else run[0, order][None]
    parts = [row[None] for row in rows]
    return PreparedTable(_native.prepare(parts, runs, trust_rows, options))
