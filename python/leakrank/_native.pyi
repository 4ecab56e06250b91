from collections.abc import Sequence
from typing import Any, TypeAlias

from ._options import Range, Resources, Signal
from .results import Array, AttackResult, Comparison, RankBounds, SnrResult, Tables, TTestResult

Handle: TypeAlias = object
Notes: TypeAlias = list[tuple[bool, str]]
OpenedSet: TypeAlias = tuple[Handle, list[tuple[str, str, int, int] | None], Notes]
Sources: TypeAlias = tuple[tuple[str, str, int, int, Any] | None, ...]
Plan: TypeAlias = tuple[str | None, list[int], list[str], list[int], int, int]

VERSION: str
PILOT_TRACES: int

def open_set(
    files: list[bytes],
    plaintexts: bytes | None,
    ciphertexts: bytes | None,
    groups: bytes | None,
    wants_groups: bool,
    raw: str | None,
    length: int,
    signed: bool | None,
    in_order: bool,
    resources: Resources,
    /,
) -> OpenedSet: ...
def simulate(
    scenario: str, traces: int, samples: int, noise: float, seed: int, /
) -> tuple[OpenedSet, tuple[str, str, str, int, int]]: ...
def read_into(opened: Handle, role: int, row: int, column: int, out: Array, /) -> None: ...
def cross_check(sources: Sources, key: bytes | None, rows: Range, /) -> Notes: ...
def read_key(hex_or_path: bytes, /) -> bytes: ...
def create_target(
    name: str | None,
    table: Array | None,
    model: str | None,
    model_table: Array | None,
    subkeys: Sequence[int] | None,
    text_bytes: int,
    uses_ciphertexts: bool,
    /,
) -> tuple[Handle, list[int], bool]: ...
def true_subkeys(target: Handle, key: bytes, /) -> list[int]: ...
def rank(
    tables: list[list[Array]],
    keys: list[Sequence[int]],
    kind: str,
    bits: float,
    method: str,
    gamma: float,
    bins: int,
    resources: Resources,
    /,
) -> tuple[list[RankBounds], str]: ...
def prepare(
    rows: list[Array],
    counts: list[Array | None],
    kind: str,
    bits: float,
    gamma: float,
    trust_rows: bool,
    resources: Resources,
    /,
) -> bytes: ...
def view_prepared(stored: bytes, /) -> tuple[Handle, float]: ...
def prepared_rank(prepared: Handle, score: float, /) -> RankBounds: ...
def attack(
    sources: Sources,
    target: Handle,
    key: bytes | None,
    rows: Range,
    samples: Range,
    signal: Signal,
    resources: Resources,
    distinguishers: str | None,
    bins: str,
    lra_degree: int,
    window: int,
    bits: float,
    curve: int,
    timelines: bool,
    profile: Sources | None,
    profile_rows: Range,
    poi: int,
    /,
) -> AttackResult: ...
def ttest(
    sources: Sources,
    other: Sources | None,
    rows: Range,
    samples: Range,
    signal: Signal,
    resources: Resources,
    order: int,
    threshold: float,
    /,
) -> TTestResult: ...
def snr(
    sources: Sources,
    target: Handle,
    key: bytes | None,
    rows: Range,
    samples: Range,
    signal: Signal,
    resources: Resources,
    /,
) -> SnrResult: ...
def compare_scenario(
    scenario: str, noise: float, signal: Signal, resources: Resources, plan: Plan, /
) -> Comparison: ...
def compare_set(
    sources: Sources,
    target: Handle,
    key: bytes | None,
    rows: Range,
    samples: Range,
    signal: Signal,
    resources: Resources,
    plan: Plan,
    /,
) -> Comparison: ...
def create_sums(target: Handle, dtype: str, samples: int, degree: int, /) -> Handle: ...
def create_counts(
    target: Handle, dtype: str, samples: int, bins: str, spreads: bytes | None, /
) -> Handle: ...
def create_moments(dtype: str, samples: int, order: int, /) -> Handle: ...
def measure_spreads(pilot: Array, /) -> bytes: ...
def update(
    accumulator: Handle, traces: Array, texts: Array, name: str, resources: Resources, /
) -> None: ...
def merge(into: Handle, state: bytes, resources: Resources, /) -> None: ...
def serialise(accumulator: Handle, /) -> bytes: ...
def count_traces(accumulator: Handle, /) -> int: ...
def score(accumulator: Handle, name: str, degree: int, resources: Resources, /) -> Tables: ...
def welch_t(moments: Handle, order: int, samples: int, /) -> Array: ...
