"""What the jobs return. The library computes every number; these classes only hold them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tables: TypeAlias = tuple[Array, Array, Array, Array | None]
Node: TypeAlias = dict[str, Any]  # of the library's tree
Writer: TypeAlias = Callable[[str], str]  # of one form of a result, such as "json"


def round_down(bits: float) -> Decimal:
    """To one decimal, so that a bound stays a bound."""
    return Decimal(bits + 0.0).quantize(Decimal("0.1"), ROUND_FLOOR)


def round_up(bits: float) -> Decimal:
    return Decimal(bits + 0.0).quantize(Decimal("0.1"), ROUND_CEILING)


class RankBounds(NamedTuple):
    """The rank counts the keys at least as likely as the true one; its best case, no ties."""

    log2_lower: float
    log2_upper: float
    log2_best_case: float
    method: str

    def __str__(self) -> str:
        lower, best_case = round_down(self.log2_lower), round_down(self.log2_best_case)
        ties = f"; 2^{best_case} if ties fall the attacker's way" if best_case != lower else ""
        return f"rank 2^{lower} to 2^{round_up(self.log2_upper)}{ties}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def json(self) -> dict[str, Any]:
        """As `leakrank rank --json` prints it."""
        return self._asdict()


class RankBatch(list[RankBounds]):
    """The bounds of each table."""

    def json(self) -> list[dict[str, Any]]:
        """As `leakrank rank --json` prints it."""
        return [bounds.json() for bounds in self]


class Verdict(NamedTuple):
    """What the command line says of a result."""

    headline: str
    detail: str
    warning: str
    cautions: str
    limits: str

    @property
    def warnings(self) -> list[str]:
        return self.warning.splitlines() + self.cautions.splitlines()


class Gate(NamedTuple):
    """The outcome of `require_bits` or `fail_on_leak`. The weightiest reason is first."""

    passed: bool
    reasons: list[str]

    def __bool__(self) -> bool:
        """As a tuple it would always be true, and `assert result.gate` would always pass."""
        return self.passed


class Candidate(NamedTuple):
    """One way in which the job was run. A t-test has no target or model."""

    target: str | None
    model: str | None
    order: int
    stages: list[str]
    ran: bool  # else the survey showed no promise in it
    evidence_bits: float
    survey_bits: float | None
    decrypts: bool


class Search(NamedTuple):
    """The result describes `tried[chosen]`. `found` says that `tried[surest]` shows a leak."""

    effort: str
    found: bool
    chosen: int
    surest: int
    repeat: str  # the options that pin the chosen one
    tried: list[Candidate]
    not_tried: list[str]


class Findings(NamedTuple):
    """How many traces have some fault, and the first few."""

    total: int
    first: list[int]


@dataclass
class Preprocessing:
    dead: Findings
    wild: Findings
    outlying: Findings
    unmatched: Findings
    constant: Findings
    saturated: Findings  # samples, not traces
    swollen: Findings  # samples whose stray values were replaced
    median_match: float | None
    shifts: tuple[int, int] | None
    pairs: int
    pair_distance: int | None
    account: str = field(repr=False)
    typical: int  # traces that were dropped, as the far ones alone leak more
    alignment_undone: bool  # the traces leak more without the shifts
    dropped: int
    repeated_texts: int  # traces that were dropped, as an earlier one has their text
    reference_trace: int | None  # of align="auto"
    clock_period: float | None  # in samples, if an unstable clock was undone
    denoised_components: int  # the most in any stretch of samples
    smooth: int  # the samples in each mean


@dataclass(eq=False, repr=False)
class Result:
    """What every job gives."""

    _writer: Writer = field(repr=False)
    input_warnings: list[str] = field(repr=False)

    @property
    def warnings(self) -> list[str]:
        return self.input_warnings

    def json(self) -> dict[str, Any]:
        """As the command's --json prints it. It may hold the key."""
        members: dict[str, Any] = json.loads(self._writer("json"))
        return members

    def _forms(self) -> list[str]:
        return ["json"]

    def __getstate__(self) -> dict[str, Any]:
        """The library's own result cannot be pickled, so its forms are written now."""
        written = {form: self._writer(form) for form in self._forms()}
        return {**vars(self), "_writer": written.__getitem__}


@dataclass(eq=False, repr=False)
class Report(Result):
    """It prints as its verdict, and shows as tables and plots in Jupyter."""

    verdict: Verdict
    preprocessing: Preprocessing
    search: Search
    gate: Gate | None  # None if none was asked for
    _gate_failure: str | None

    @property
    def warnings(self) -> list[str]:
        failure = [self._gate_failure] if self._gate_failure else []
        return self.input_warnings + self.verdict.warnings + failure

    def html(self, *, show_key: bool = False) -> str:
        """The report as one <div>. It holds neither the key nor a guess at it, unless asked."""
        return self._writer("html with key" if show_key else "html")

    def _forms(self) -> list[str]:
        return ["json", "html", "html with key"]

    def _repr_html_(self) -> str:
        return self.html()

    def __repr__(self) -> str:
        hint = " See its warnings." if self.warnings else ""
        return f"<{type(self).__name__}. {self.verdict.headline}{hint}>"

    def __str__(self) -> str:
        verdict = self.verdict
        warnings = "".join(f"WARNING: {text}.\n" for text in self.warnings)
        return f"{verdict.headline}\n{verdict.detail}{warnings}{verdict.limits}".rstrip()


@dataclass(eq=False, repr=False)
class GuessTables:
    """Each guess at its best sample. The arrays are (subkeys, guesses)."""

    distinguisher: str
    _tables: Tables
    rank: RankBounds | None

    @property
    def scores(self) -> Array:
        """Natural log-likelihoods, as ranked."""
        return self._tables[0]

    @property
    def statistics(self) -> Array:
        """The distinguisher's own measure, such as Pearson's rho."""
        return self._tables[1]

    @property
    def peak_samples(self) -> Array:
        return self._tables[2]

    @property
    def weights(self) -> Array | None:
        """LRA's weight of each bit, as (subkeys, guesses, bits)."""
        return self._tables[3]

    def __repr__(self) -> str:
        subkeys, guesses = self.scores.shape
        return f"<{self.distinguisher}: {subkeys} x {guesses} scores, {self.rank or 'no key'}>"


@dataclass(eq=False, repr=False)
class Scores(GuessTables):
    """An accumulator's result. `indices` says which subkey each row is."""

    indices: list[int]

    @property
    def best(self) -> Array:
        """Each subkey's likeliest guess; the lowest, in a tie."""
        best: Array = self.scores.argmax(axis=1)
        return best


@dataclass
class Subkey:
    index: int
    best: int
    tied: int
    score: float
    sample: int
    second_sample: int
    margin: float
    truth: int | None
    rank: int | None
    best_case_rank: int | None
    found: bool | None  # it comes first, and by more than luck
    perceived_information: float | None  # of predictions, in bits a trace


class Predictions(NamedTuple):
    """What a model's predictions were like. An output is one trace's, for one subkey."""

    classes: int
    of_levels: bool
    outputs: int
    with_zeros: int
    uniform: int
    unnormalised: int
    ruled_out: int
    constant_subkeys: int
    perceived_information: float | None


class CurvePoint(NamedTuple):
    traces: int
    rank: RankBounds


@dataclass(eq=False, repr=False)
class DistinguisherResult(GuessTables):
    statistic: str
    subkeys: list[Subkey]
    best_key: bytes
    best_key_is_master: bool
    complement_ties: bool
    recovered: bool
    curve: list[CurvePoint]
    traces_to_disclosure: int | None
    waveform: tuple[int, int] | None


@dataclass(eq=False, repr=False)
class AttackResult(Report):
    """Index it by a distinguisher's name."""

    results: list[DistinguisherResult]
    strongest: str | None
    traces: int
    samples: int
    key_bits: int
    all_key_bits: int
    decrypts: bool
    key_origin: str
    contradicted_subkeys: list[int]
    found_nothing: bool
    all_tie: bool
    profile_preprocessing: Preprocessing | None
    predictions: Predictions | None

    @property
    def rank(self) -> RankBounds | None:
        """The strongest distinguisher's, if there was a key."""
        return self[self.strongest].rank if self.strongest else None

    def __getitem__(self, distinguisher: str) -> DistinguisherResult:
        return {result.distinguisher: result for result in self.results}[distinguisher]

    def __iter__(self) -> Iterator[str]:
        return (result.distinguisher for result in self.results)


@dataclass(eq=False)
class TTestOrder:
    order: int
    t: Array = field(repr=False)
    threshold: float
    max_abs_t: float
    sample: int
    leaking_samples: int
    unconfirmed_samples: int


@dataclass(eq=False)
class TTestPairs:
    """The test of the products of two centred samples, at most `distance` apart.

    Each cell of `map` has the greatest |t| of its pairs, or NaN if none was tested. Its row and
    column n begin at `map_samples[n]`. Up to 128 samples have a row and a column each.
    """

    max_abs_t: float
    sample: int
    second_sample: int
    threshold: float
    leaks: bool
    unconfirmed: bool
    tested: int
    distance: int
    map: Array = field(repr=False)
    map_samples: list[int] = field(repr=False)


@dataclass(eq=False, repr=False)
class TTestResult(Report):
    """`leaks` is true if any order or pair does. The arrays start at `first_sample`.

    Means that differ by `smallest_effect` standard deviations of the noise, at one sample, are
    found with the chance `power`.
    """

    orders: list[TTestOrder]
    leaks: bool
    group_sizes: tuple[int, int]
    smallest_effect: float
    power: float
    first_sample: int
    mean: Array
    pairs: TTestPairs | None


@dataclass(eq=False)
class SubkeySnr:
    index: int
    snr: float
    sample: int
    stands_out: bool
    unconfirmed: bool
    peaks: list[int]
    chance: float
    ceiling: float
    ratios: Array = field(repr=False)  # at order 2, of each sample's best pair
    second_sample: int  # the same as `sample` at order 1
    second_peaks: list[int]


@dataclass(eq=False, repr=False)
class SnrResult(Report):
    """The arrays start at `first_sample`."""

    subkeys: list[SubkeySnr]
    traces: int
    first_sample: int
    mean: Array


class Success(NamedTuple):
    """With Wilson's 95% confidence interval."""

    rate: float
    low: float
    high: float


@dataclass
class ComparePoint:
    traces: int
    success_rate: float
    low: float
    high: float
    guessing_entropy: float
    effective_experiments: float
    key_success: Success | None
    key_rank: RankBounds | None


@dataclass
class CompareCurve:
    distinguisher: str
    bins: str | None
    degree: int | None
    points: list[ComparePoint] = field(repr=False)


@dataclass(eq=False, repr=False)
class Comparison(Report):
    results: list[CompareCurve]
    sampling: str
    experiments: int
    predictions: Predictions | None


class Clock(NamedTuple):
    """A cycle's mean length and its deviation, in samples."""

    period: float
    jitter: float


class Texts(NamedTuple):
    """`fixed_bytes` are the same in every row."""

    rows: int
    bytes: int
    fixed_bytes: int
    usable: bool


@dataclass(eq=False)
class SetInfo(Result):
    """What a set holds, its faults, and the `command` that attacks it."""

    traces: int
    samples: int
    dtype: str
    minimum: float
    maximum: float
    plaintexts: Texts | None
    ciphertexts: Texts | None
    keys: Texts | None
    key: bytes | None = field(repr=False)
    flat_samples: Findings
    clipped_samples: Findings
    dead_traces: Findings
    wild_traces: Findings
    non_finite_traces: Findings
    non_finite_samples: Findings
    duplicate_traces: Findings
    searched_for_duplicates: int
    equal_by_chance: int
    spiky_samples: Findings
    repeated_texts: int
    drift: float
    jitter: int
    clock: Clock | None  # if it is unstable
    infinities: int  # samples in the set's files, and read as saturated
    command: str


@dataclass(eq=False)
class Conversion(Result):
    """What was written."""

    traces: int
    samples: int
    dtype: str
    preprocessing: Preprocessing


@dataclass(eq=False)
class Enumeration(Result):
    """`key` is the master key, if it was found."""

    found: bool
    key: bytes | None = field(repr=False)
    tried: int
