"""Trace sets: the user's arrays, files and simulations."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._guard import Guard
from ._options import Data, Key, Path, as_key, is_path
from ._stored import StoredArray
from ._warnings import give_notes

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


def _arrays_of(opened: _native.OpenedSet) -> dict[str, Any]:
    handle, sources, _ = opened
    guard = Guard("the trace set")
    return {
        ROLES[role]: StoredArray(handle, guard, role, facts)
        for role, facts in enumerate(sources)
        if facts
    }


def open_set(
    traces: Path | Sequence[Path],
    *,
    plaintexts: Path | None = None,
    ciphertexts: Path | None = None,
    groups: Path | bool = False,
    raw: DTypeLike | None = None,
    length: int = 0,
    signed: bool | None = None,
    in_order: bool = False,
    threads: int = 0,
    memory: int = 0,
) -> TraceSet:
    """Opens files or a folder in any format of the command line's, without loading the traces.

    A path may be "FILE:NAME". `groups=True` looks for a t-test's groups inside the set. `raw` is
    the NumPy type of headerless files, and `length` their samples a trace. `signed` is for the
    8-bit samples of .trs, or confirms the sign of `raw`. `in_order` says that the texts follow the
    sorted files, although those are no unbroken series.
    """
    if length and raw is None:
        raise ValueError("length needs raw")
    files = [traces] if isinstance(traces, str | os.PathLike) else traces
    raw_type = None if raw is None else np.dtype(raw)
    if raw_type is not None and not raw_type.isnative:
        raise ValueError("raw: files are little-endian; give others as a numpy.memmap")
    opened = _native.open_set(
        [os.fsencode(file) for file in files],
        None if plaintexts is None else os.fsencode(plaintexts),
        None if ciphertexts is None else os.fsencode(ciphertexts),
        None if isinstance(groups, bool) else os.fsencode(groups),
        groups is not False,
        None if raw_type is None else raw_type.name,
        length,
        None if signed is None else bool(signed),
        in_order,
        (threads, memory),
    )
    return TraceSet(**_arrays_of(opened), warnings=give_notes(opened[2]))


def simulate(
    scenario: str,
    traces: int = 1000,
    *,
    samples: int = 0,
    noise: float = 2.0,
    seed: int = 1,
    lazy: bool = False,
) -> SimulatedSet:
    """Simulates a device. A `lazy` set is computed as it is read, so it may be of any size."""
    opened, (target, model, bins, order, subkeys) = _native.simulate(
        scenario, traces, samples, noise, seed
    )
    arrays = _arrays_of(opened)
    key = as_key(arrays.pop("key")[0])
    if not lazy:
        arrays = {role: array[:] for role, array in arrays.items()}
    options = {"target": target, "model": model, "bins": bins, "order": order}
    return SimulatedSet(**arrays, key=key, options={**options, "subkeys": range(subkeys)})


def as_set(traces: Data, wants_groups: bool = False, **given: Data) -> TraceSet:
    """A job's first argument, with the arrays or files that were given beside it."""
    given = {role: data for role, data in given.items() if data is not None}
    if is_path(traces) or (isinstance(traces, list | tuple) and traces and is_path(traces[0])):
        paths = {role: given.pop(role) for role in list(given) if is_path(given[role])}
        traces = open_set(traces, **{"groups": wants_groups and not given, **paths})
    return replace(traces if isinstance(traces, TraceSet) else TraceSet(traces), **given)
