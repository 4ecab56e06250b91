"""The jobs on trace sets. Their keywords come from the library's table of options."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from . import _build, _keywords, _native
from ._functions import tabulate
from ._guard import Guard
from ._options import JOBS
from ._rows import Rows
from ._sets import ROLES, SimulatedSet, TraceSet, set_sources
from ._stored import StoredArray
from ._values import Data, Path, is_path
from ._warnings import LeakrankNote, give_findings, give_notes, warn
from .results import Array, AttackResult, Comparison, Conversion, SetInfo, SnrResult, TTestResult


def _files(paths: Path | Sequence[Path]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [paths] if isinstance(paths, str | os.PathLike) else paths))


def _operands(traces: Data, predictions: bool) -> _native.Operands:
    listed = isinstance(traces, list | tuple) and traces and is_path(traces[0])
    return _files(traces) if listed or is_path(traces) else set_sources(traces, predictions)


def _words(operands: _native.Operands, encoded: _native.Options) -> list[bytes]:
    """The call as a command line, with placeholders for what is in memory."""
    words = [b"TRACES"]
    if isinstance(operands, tuple):
        words = [b"./" + path if path.startswith(b"-") else path for path in operands]
    for name, value in encoded.items():
        if value == b"false":
            words += [b"--unsigned"] if name == "signed" else []
        else:
            text = value if isinstance(value, bytes) else b"FILE"
            words += [b"--" + name.encode()] + ([] if value == b"true" else [text])
    return words


def _run(name: str, traces: Data | None, options: Mapping[str, object]) -> _native.Finished:
    """Gives the notes about the inputs, but for those that an open set has given already."""
    job = JOBS[name]
    operands = () if traces is None else _operands(traces, bool(options.get("predictions")))
    encoded = job.encode(options)
    words = _words(operands, encoded) if name == "info" else []
    sets = [each for each in (traces, *options.values()) if isinstance(each, TraceSet)]
    earlier = [text for each in sets for text in each.warnings]
    tree, writer = _native.run(job.index, operands, encoded, words, list(map(os.fsencode, earlier)))
    for each in (traces, *options.values(), *(each.traces for each in sets)):
        if isinstance(each, StoredArray):
            each.check_unchanged()
    give_notes(
        [
            (each["is_warning"], each["text"])
            for each in tree["_notes"]
            if each["text"] not in earlier
        ]
    )
    return tree, writer


def _texts_of(traces: Data, prefix: str, options: Mapping[str, Any]) -> Array:
    """A set's plaintexts, or else its ciphertexts. Narrow integers would overflow in a function."""
    given = {role: options.get(prefix + role) for role in ("plaintexts", "ciphertexts")}
    if isinstance(_operands(traces, False), tuple):
        reading = {name: options.get(name) for name in ("raw", "signed", "in_order", "transpose")}
        paths = {role: each for role, each in given.items() if is_path(each)}
        keywords: dict[str, Any] = {**reading, **paths}
        traces = open_set(traces, **keywords)
        given = {role: each for role, each in given.items() if role not in paths}
    for role in ("plaintexts", "ciphertexts"):
        texts = getattr(traces, role, None) if given.get(role) is None else given[role]
        if texts is not None:
            rows = Rows(texts, prefix + role, column=True)
            read = rows.read(0, rows.rows)
            return read.astype(np.int64) if read.itemsize < 8 else read
    raise ValueError(f"target: a function needs texts; give them as {prefix}plaintexts")


def _tabulated(traces: Data, guesses: int | None, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options, with a table and its texts in place of a function."""
    if not callable(options.get("target")):
        if guesses is not None:
            raise ValueError("guesses: is only for a target that is a function")
        return options
    sets = {"": traces} | (
        {} if options.get("profile") is None else {"profile_": options["profile"]}
    )
    texts = [_texts_of(each, prefix, options) for prefix, each in sets.items()]
    table, columns = tabulate(options["target"], texts, 256 if guesses is None else guesses)
    changed = {prefix + "plaintexts": each for prefix, each in zip(sets, columns, strict=True)}
    # The table's size depends on the texts, and must not decide whether a model applies.
    is_words = 255 < table.max() <= 65535 and table.min() >= 0 and not (table % 1).any()
    model = "hw" if is_words and options.get("model") is None else options.get("model")
    return {**options, **changed, "target": table, "model": model}


@JOBS["attack"].describes
def attack(
    traces: TraceSet | Path | Data,
    *,
    guesses: int | None = None,
    **options: Unpack[_keywords.Attack],
) -> AttackResult:
    """Scores every subkey and, given the master key, bounds its rank.

    `target` and `model` are names or arrays. `target` may also be a function of the texts and one
    of so many `guesses`, 256 by default. A gate that fails only warns: see `result.gate`.
    """
    if options.get("plots") is None and "ipykernel" in sys.modules:
        options["plots"] = True
    result = _build.attack(*_run("attack", traces, _tabulated(traces, guesses, options)))
    give_findings(result)
    if result.all_tie if result.rank else result.key_origin == "varies":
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
    """Welch's t-test, at each order up to `order`, and from 2 on for pairs of samples too.

    Give each trace's group, 0 or 1, or a second set `against` which to test the first. A gate that
    fails only warns: see `result.gate`.
    """
    result = _build.ttest(*_run("ttest", traces, {**options, "groups": groups}))
    give_findings(result)
    return result


@JOBS["snr"].describes
def snr(
    traces: TraceSet | Path | Data, *, guesses: int | None = None, **options: Unpack[_keywords.Snr]
) -> SnrResult:
    """Each subkey's signal-to-noise ratio at every sample. `key` may have a row for each trace.

    With `labels`, each of its columns takes the place of a subkey. `guesses` is as in `attack`.
    """
    result = _build.snr(*_run("snr", traces, _tabulated(traces, guesses, options)))
    give_findings(result)
    return result


@JOBS["compare"].describes
def compare(
    traces: TraceSet | Path | Data | None = None, **options: Unpack[_keywords.Compare]
) -> Comparison:
    """Success rates `at` these numbers of traces, on a set with a known key or on a `scenario`."""
    result = _build.compare(*_run("compare", traces, options))
    give_findings(result)
    return result


@JOBS["info"].describes
def info(traces: TraceSet | Path | Data, **options: Unpack[_keywords.Info]) -> SetInfo:
    """Describes a set, and points out the faults of its measurement."""
    return _build.info(*_run("info", traces, options))


@JOBS["convert"].describes
def convert(
    traces: TraceSet | Path | Data, output: Path, **options: Unpack[_keywords.Convert]
) -> Conversion:
    """Writes a set, or a part of it, to `output`, which ends in .npz, .h5 or .hdf5.

    The traces first go through the stages that the keywords name, such as `denoise=True`.
    """
    return _build.convert(*_run("convert", traces, {**options, "output": output}))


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
    opened, (tree, writer) = _native.simulate(
        scenario, JOBS["simulate"].encode({**options, "traces": traces})
    )
    arrays = _arrays_of(opened)
    arrays.pop("key")
    if not lazy:
        arrays = {role: array[:] for role, array in arrays.items()}
    fitting = {name: tree[name] for name in ("target", "model", "bins", "order")}
    fitting["subkeys"] = range(tree["_subkeys"])
    key = bytes.fromhex(tree["key"])
    return SimulatedSet(**arrays, key=key, options=fitting, _json=writer("json"))
