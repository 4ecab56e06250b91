"""Each job's keywords, for type checkers. Written by scripts/update-keywords."""

from collections.abc import Iterable, Sequence
from typing import Literal, Required, TypedDict

from numpy.typing import DTypeLike

from ._sets import TraceSet
from ._values import Data, Key, NameOrTable, Path, Span


class Attack(TypedDict, total=False):
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | Sequence[Span] | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    predictions: Literal["prob", "log"] | None
    key: Key | Data | None
    target: NameOrTable | None
    decrypt: bool | None
    model: NameOrTable | None
    subkeys: Iterable[int] | int | str | None
    distinguishers: Iterable[str | int] | str | int | None
    bins: str | int | None
    lra_degree: int | None
    window: int | None
    curve: int | None
    plots: bool | None
    bits: float | None
    search: Literal["off", "quick", "full"] | None
    require_bits: float | None
    allow_no_leak: bool | None
    distinct_texts: bool | None
    clock: bool | None
    align: Span | None
    max_shift: int | None
    denoise: bool | None
    smooth: int | None
    order: int | None
    pair_distance: int | None
    profile: TraceSet | Path | Data | None
    profile_key: Key | Data | None
    profile_plaintexts: Path | Data | None
    profile_ciphertexts: Path | Data | None
    profile_masks: Path | Data | None
    profile_rows: Span | None
    poi: int | None
    device: str | None
    setup: str | None
    operator: str | None
    threads: int | None
    memory: str | int | None


class Ttest(TypedDict, total=False):
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | Sequence[Span] | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    against: TraceSet | Path | Data | None
    order: int | None
    threshold: float | None
    search: Literal["off", "quick", "full"] | None
    fail_on_leak: bool | None
    clock: bool | None
    align: Span | None
    max_shift: int | None
    denoise: bool | None
    smooth: int | None
    pair_distance: int | None
    device: str | None
    setup: str | None
    operator: str | None
    threads: int | None
    memory: str | int | None


class Snr(TypedDict, total=False):
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | Sequence[Span] | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    key: Key | Data | None
    target: NameOrTable | None
    decrypt: bool | None
    model: NameOrTable | None
    subkeys: Iterable[int] | int | str | None
    labels: Path | Data | None
    search: Literal["off", "quick", "full"] | None
    distinct_texts: bool | None
    clock: bool | None
    align: Span | None
    max_shift: int | None
    denoise: bool | None
    smooth: int | None
    order: int | None
    pair_distance: int | None
    device: str | None
    setup: str | None
    operator: str | None
    threads: int | None
    memory: str | int | None


class Compare(TypedDict, total=False):
    at: Required[Iterable[int] | int | str]
    distinguishers: Iterable[str | int] | str | int | None
    bins: Iterable[str | int] | str | int | None
    lra_degree: Iterable[int] | int | str | None
    experiments: int | None
    seed: int | None
    scenario: str | None
    noise: float | None
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | Sequence[Span] | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    predictions: Literal["prob", "log"] | None
    key: Key | Data | None
    target: NameOrTable | None
    decrypt: bool | None
    model: NameOrTable | None
    subkeys: Iterable[int] | int | str | None
    search: Literal["off", "quick", "full"] | None
    distinct_texts: bool | None
    clock: bool | None
    align: Span | None
    max_shift: int | None
    denoise: bool | None
    smooth: int | None
    order: int | None
    pair_distance: int | None
    device: str | None
    setup: str | None
    operator: str | None
    threads: int | None
    memory: str | int | None


class Info(TypedDict, total=False):
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    device: str | None
    setup: str | None
    operator: str | None
    threads: int | None
    memory: str | int | None


class Convert(TypedDict, total=False):
    key: Key | Data | None
    skip_unusable: bool | None
    plaintexts: Path | Data | None
    ciphertexts: Path | Data | None
    rows: Span | None
    samples: Span | Sequence[Span] | None
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    distinct_texts: bool | None
    clock: bool | None
    align: Span | None
    max_shift: int | None
    denoise: bool | None
    smooth: int | None
    threads: int | None
    memory: str | int | None


class OpenSet(TypedDict, total=False):
    raw: DTypeLike | None
    length: int | None
    signed: bool | None
    in_order: bool | None
    transpose: bool | None
    predictions: Literal["prob", "log"] | None
    threads: int | None
    memory: str | int | None


class Simulate(TypedDict, total=False):
    samples: int | None
    noise: float | None
    seed: int | None
    threads: int | None
    memory: str | int | None


class Rank(TypedDict, total=False):
    scores: Required[Literal["prob", "log", "cost"]]
    bits: float | None
    method: Literal["auto", "esrank", "histogram", "exact"] | None
    gamma: float | None
    bins: int | None
    threads: int | None
    memory: str | int | None


class Enumerate(TypedDict, total=False):
    scores: Required[Literal["prob", "log", "cost"]]
    plaintext: Required[Key]
    ciphertext: Required[Key]
    last_round: bool | None
    limit_bits: float | None
    threads: int | None
    memory: str | int | None
