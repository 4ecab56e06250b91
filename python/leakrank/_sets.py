"""Trace sets, and the extension's view of them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _native
from ._rows import Rows
from ._stored import StoredArray
from ._values import Data, Key, as_key, is_path

ROLES = ("traces", "plaintexts", "ciphertexts", "key", "groups")


@dataclass(eq=False, repr=False)
class TraceSet:
    """Arrays with one row a trace. `key` is one key in any form, or a row for each trace."""

    traces: Data
    plaintexts: Data | None = None
    ciphertexts: Data | None = None
    key: Key | Data | None = None
    groups: Data | None = None
    warnings: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        held = ", ".join(role for role in ROLES if getattr(self, role) is not None)
        return f"<{type(self).__name__} {np.shape(self.traces)}: {held}>"


@dataclass(eq=False, repr=False)
class SimulatedSet(TraceSet):
    """`attack(simulated, **simulated.options)` is the attack that fits it."""

    options: dict[str, Any] = field(default_factory=dict)
    _json: str = "{}"

    def json(self) -> dict[str, Any]:
        """As `leakrank simulate --json` prints it."""
        members: dict[str, Any] = json.loads(self._json)
        return members


def _has_rows(key: Key | Data) -> bool:
    if isinstance(key, list | tuple):
        return len(key) > 0 and hasattr(key[0], "__len__")
    shape: tuple[int, ...] = getattr(key, "shape", ())
    return isinstance(key, StoredArray) or (len(shape) == 2 and shape[1] > 1)


def key_source(key: Key | Data, name: str) -> _native.Source:
    if _has_rows(key):
        return Rows(key, name).source()
    if not isinstance(key, bytes | bytearray) and not is_path(key):
        numbers = np.squeeze(np.asarray(key))
        # A large table's key. The library refuses it for any other target.
        if numbers.ndim <= 1 and numbers.dtype.kind in "iuf" and numbers.max(initial=0) > 255:
            return Rows(numbers.reshape(1, -1), name).source()
    one = as_key(key)
    return name, "uint8", 1, len(one), np.frombuffer(one, np.uint8)[None], 0


def column_source(data: Data, name: str) -> _native.Source:
    return Rows(data, name, column=True).source()


def set_sources(data: TraceSet | Data, predictions: bool = False) -> list[_native.Source | None]:
    """Of a set, or of traces alone."""
    held = data if isinstance(data, TraceSet) else TraceSet(data)
    return [
        Rows(held.traces, "predictions" if predictions else "traces", tables=predictions).source(),
        None if held.plaintexts is None else column_source(held.plaintexts, "plaintexts"),
        None if held.ciphertexts is None else column_source(held.ciphertexts, "ciphertexts"),
        None if held.key is None else key_source(held.key, "key"),
        None if held.groups is None else column_source(held.groups, "groups"),
    ]
