"""The main job: from traces to each distinguisher's scores, best key and bounded rank."""

import sys
from collections.abc import Iterable

from . import _native
from ._options import Data, Key, Path, Range, Span, as_names, as_range, as_signal
from ._rows import Rows
from ._sets import TraceSet, as_set
from ._subject import NameOrTable, Subject, Target
from ._warnings import LeakrankNote, give_findings, warn
from .results import AttackResult


def _open_profile(
    profile: TraceSet | Path, key: Key | None, rows: Range, target: Target
) -> Subject:
    opened = Subject(as_set(profile), key)
    opened.cross_check(rows)
    if opened.key is not None:
        opened.keys = Rows([opened.key], "profile_key")
    # What the target does not read must not stop the cropping.
    setattr(opened, "plaintexts" if target.uses_ciphertexts else "ciphertexts", None)
    opened.groups = None
    return opened


def attack(
    traces: TraceSet | Path | Data,
    *,
    plaintexts: Data | None = None,
    ciphertexts: Data | None = None,
    key: Key | None = None,
    target: NameOrTable = "aes-sbox",
    model: NameOrTable | None = None,
    subkeys: Iterable[int] | None = None,
    distinguishers: str | Iterable[str] | None = None,
    rows: Span = None,
    samples: Span = None,
    bins: str | int = "auto",
    lra_degree: int = 1,
    window: int = 4,
    profile: TraceSet | Path | None = None,
    profile_key: Key | None = None,
    profile_rows: Span = None,
    poi: int = 0,
    align: Span = None,
    max_shift: int | None = None,
    order: int = 1,
    pair_distance: int | None = None,
    bits: float = 1.0,
    curve: int = 0,
    plots: bool | None = None,
    threads: int = 0,
    memory: int = 0,
) -> AttackResult:
    """Scores every subkey and, given the master key, bounds its rank.

    The options are those of `leakrank attack`, with `distinguishers` for --with and `rows` for
    --traces. `target` and `model` (default "hw") are names or arrays. `plots` keeps what the
    plots over time need; by default it is on in Jupyter. `memory` is in bytes.
    """
    if profile is None and (poi or profile_key is not None or profile_rows is not None):
        raise ValueError("poi, profile_key and profile_rows need a profile")
    attacked = Subject(as_set(traces, plaintexts=plaintexts, ciphertexts=ciphertexts), key)
    aim = attacked.target(target, model, subkeys)
    used, learnt = as_range(rows, "rows"), as_range(profile_rows, "profile_rows")
    attacked.cross_check(used)
    known = None if profile is None else _open_profile(profile, profile_key, learnt, aim)
    result = _native.attack(
        attacked.sources(),
        aim.handle,
        attacked.key,
        used,
        as_range(samples, "samples"),
        as_signal(align, max_shift, order, pair_distance),
        (threads, memory),
        as_names(distinguishers),
        str(bins),
        lra_degree,
        window,
        bits,
        curve,
        "ipykernel" in sys.modules if plots is None else plots,
        known.sources() if known else None,
        learnt,
        poi,
    )
    give_findings(result, attacked.warnings + (known.warnings if known else []))
    if result.key_origin == "varies" or (result.all_tie and result.rank):
        warn(result.verdict.headline)
    if result.profile_preprocessing and (unused := result.profile_preprocessing.dropped):
        warn(f"Dead, wild or unmatched traces dropped from the profile: {unused}.", LeakrankNote)
    if result.profile_preprocessing and result.profile_preprocessing.swollen.total:
        warn("Replaced the stray values of the profile.", LeakrankNote)
    return result
