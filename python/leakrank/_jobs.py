"""The jobs on trace sets. Their keywords come from the library's table of options."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from . import _keywords, _native
from ._guard import Guard
from ._options import JOBS
from ._sets import ROLES, SimulatedSet, TraceSet, set_sources
from ._stored import StoredArray
from ._values import Data, Path, as_key, is_path
from ._warnings import LeakrankNote, give_findings, give_notes, warn
from .results import AttackResult, Comparison, SnrResult, TTestResult


def _files(paths: Path | Sequence[Path]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [paths] if isinstance(paths, str | os.PathLike) else paths))


def _operands(traces: Data) -> _native.Operands:
    listed = isinstance(traces, list | tuple) and traces and is_path(traces[0])
    return _files(traces) if listed or is_path(traces) else set_sources(traces)


def _run(name: str, traces: TraceSet | Path | Data | None, options: Mapping[str, object]) -> Any:
    job = JOBS[name]
    operands = () if traces is None else _operands(traces)
    of_inputs, of_job, result = _native.run(job.index, operands, job.encode(options))
    sets = [each for each in (traces, *options.values()) if isinstance(each, TraceSet)]
    earlier = [text for each in sets for text in each.warnings]
    give_findings(result, earlier + give_notes(list(dict.fromkeys(of_inputs + of_job))))
    return result


@JOBS["attack"].describes
def attack(traces: TraceSet | Path | Data, **options: Unpack[_keywords.Attack]) -> AttackResult:
    """Scores every subkey and, given the master key, bounds its rank.

    `target` and `model` are names or arrays. A gate that fails raises nothing: see `result.gate`.
    """
    if options.get("plots") is None and "ipykernel" in sys.modules:
        options["plots"] = True
    result: AttackResult = _run("attack", traces, options)
    if result.key_origin == "varies" or (result.all_tie and result.rank):
        warn(result.verdict.headline)
    if result.profile_preprocessing and (unused := result.profile_preprocessing.dropped):
        warn(f"Dead, wild or unmatched traces dropped from the profile: {unused}.", LeakrankNote)
    if result.profile_preprocessing and result.profile_preprocessing.swollen.total:
        warn("Replaced the stray values of the profile.", LeakrankNote)
    return result


@JOBS["ttest"].describes
def ttest(
    traces: TraceSet | Path | Data,
    groups: Path | Data | None = None,
    **options: Unpack[_keywords.Ttest],
) -> TTestResult:
    """Welch's t-test, at each order up to `order`.

    Give each trace's group, 0 or 1, or a second set `against` which to test the first. A gate that
    fails raises nothing: see `result.gate`.
    """
    result: TTestResult = _run("ttest", traces, {**options, "groups": groups})
    return result


@JOBS["snr"].describes
def snr(traces: TraceSet | Path | Data, **options: Unpack[_keywords.Snr]) -> SnrResult:
    """Each subkey's signal-to-noise ratio at every sample. `key` may have a row for each trace."""
    result: SnrResult = _run("snr", traces, options)
    return result


@JOBS["compare"].describes
def compare(
    traces: TraceSet | Path | Data | None = None, **options: Unpack[_keywords.Compare]
) -> Comparison:
    """Success rates `at` these numbers of traces, on a set with a known key or on a `scenario`."""
    result: Comparison = _run("compare", traces, options)
    return result


def _arrays_of(opened: _native.OpenedSet) -> dict[str, Any]:
    handle, sources, _ = opened
    guard = Guard("the trace set")
    return {
        ROLES[role]: StoredArray(handle, guard, role, facts)
        for role, facts in enumerate(sources)
        if facts
    }


@JOBS["open_set"].describes
def open_set(
    traces: Path | Sequence[Path],
    *,
    plaintexts: Path | None = None,
    ciphertexts: Path | None = None,
    groups: Path | bool = False,
    **options: Unpack[_keywords.OpenSet],
) -> TraceSet:
    """Opens files or a folder in any format of the command line's, without loading the traces.

    A path may be "FILE:NAME". `plaintexts`, `ciphertexts` and `groups` name files that take the
    place of the set's own. `groups=True` looks for a t-test's groups inside the set. `raw` is a
    NumPy type, and `signed=False` is --unsigned.
    """
    beside = {
        "plaintexts": plaintexts,
        "ciphertexts": ciphertexts,
        "groups": None if isinstance(groups, bool) else groups,
    }
    paths = {role: os.fsdecode(path) for role, path in beside.items() if path is not None}
    given = JOBS["open_set"].encode({**options, **paths})
    opened = _native.open_set(_files(traces), given, groups is not False)
    return TraceSet(**_arrays_of(opened), warnings=give_notes(opened[2]))


@JOBS["simulate"].describes
def simulate(
    scenario: str, traces: int = 1000, *, lazy: bool = False, **options: Unpack[_keywords.Simulate]
) -> SimulatedSet:
    """Simulates a device. A `lazy` set is computed as it is read, so it may be of any size."""
    opened, (target, model, bins, order, subkeys) = _native.simulate(
        scenario, JOBS["simulate"].encode({**options, "traces": traces})
    )
    arrays = _arrays_of(opened)
    key = as_key(arrays.pop("key")[0])
    if not lazy:
        arrays = {role: array[:] for role, array in arrays.items()}
    fitting = {"target": target, "model": model, "bins": bins, "order": order}
    return SimulatedSet(**arrays, key=key, options={**fitting, "subkeys": range(subkeys)})
