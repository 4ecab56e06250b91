"""A set and a target, ready for the extension."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._options import Data, Key, Range, as_key
from ._rows import Rows
from ._sets import TraceSet
from ._stored import StoredArray
from ._warnings import give_notes
from .results import Array

NameOrTable: TypeAlias = str | ArrayLike


class Target:
    """`text_bytes` and `uses_ciphertexts` are for a table alone."""

    def __init__(
        self,
        target: NameOrTable,
        model: NameOrTable | None,
        subkeys: Iterable[int] | None,
        text_bytes: int,
        uses_ciphertexts: bool = False,
    ) -> None:
        name, table = _name_or_table(target)
        model_name, model_table = _name_or_table(model)
        if table is not None and table.ndim != 2:
            raise ValueError("target: a table has a row for each guess and a column for each text")
        if model_table is not None and np.squeeze(model_table).ndim != 1:
            raise ValueError("model: a table is one row, with the leakage of each value")
        chosen = None if subkeys is None else list(subkeys)
        if chosen == []:
            raise ValueError("subkeys: the list is empty")
        self.handle, self.subkeys, self.uses_ciphertexts = _native.create_target(
            name,
            table,
            model_name,
            None if model_table is None else model_table.reshape(1, -1),
            chosen,
            0 if table is None else text_bytes,
            table is not None and uses_ciphertexts,
        )
        self._arguments = (
            name if table is None else table,
            model_name if model_table is None else model_table,
            chosen,
            text_bytes,
            uses_ciphertexts,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Target, self._arguments


def _name_or_table(value: NameOrTable | None) -> tuple[str | None, Array | None]:
    if isinstance(value, str) and value.startswith("table:"):
        raise ValueError(f"{value}: give the table as an array, as from numpy.load()")
    if value is None or isinstance(value, str):
        return value, None
    return None, np.array(value, np.float64, order="C")


def _is_key_for_each_trace(key: Key | Data) -> bool:
    if isinstance(key, list | tuple):
        return len(key) > 0 and hasattr(key[0], "__len__")
    shape: tuple[int, ...] = getattr(key, "shape", ())
    return len(shape) == 2 and shape[1] > 1


class Subject:
    """`key` replaces the set's own, which it is checked against."""

    def __init__(self, data: TraceSet, key: Key | Data | None = None) -> None:
        self.traces = Rows(data.traces, "traces")
        self.plaintexts, self.ciphertexts, self.groups = (
            None if array is None else Rows(array, name, column=True)
            for name, array in [
                ("plaintexts", data.plaintexts),
                ("ciphertexts", data.ciphertexts),
                ("groups", data.groups),
            ]
        )
        self.key = None if key is None or _is_key_for_each_trace(key) else as_key(key)
        keys = data.key if key is None or self.key is not None else key
        if keys is not None and not (isinstance(keys, StoredArray) or _is_key_for_each_trace(keys)):
            keys = [as_key(keys)]
        self.keys = None if keys is None else Rows(keys, "key")
        self.warnings = list(data.warnings)

    def sources(self) -> _native.Sources:
        roles = self.traces, self.plaintexts, self.ciphertexts, self.keys, self.groups
        return tuple(rows.source() if rows else None for rows in roles)

    def cross_check(self, rows: Range) -> None:
        self.warnings += give_notes(_native.cross_check(self.sources(), self.key, rows))

    def target(
        self, target: NameOrTable, model: NameOrTable | None, subkeys: Iterable[int] | None
    ) -> Target:
        texts = self.plaintexts or self.ciphertexts
        if not texts and not isinstance(target, str):
            raise ValueError("a table needs plaintexts or ciphertexts")
        return Target(target, model, subkeys, texts.columns if texts else 0, not self.plaintexts)
