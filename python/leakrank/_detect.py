"""Does it leak, and where?"""

from collections.abc import Iterable

from . import _native
from ._options import Data, Key, Path, Span, as_range, as_signal
from ._sets import TraceSet, as_set
from ._subject import NameOrTable, Subject
from ._warnings import give_findings
from .results import SnrResult, TTestResult


def ttest(
    traces: TraceSet | Path | Data,
    groups: Data | None = None,
    *,
    against: TraceSet | Path | Data | None = None,
    order: int = 1,
    threshold: float | None = None,
    rows: Span = None,
    samples: Span = None,
    align: Span = None,
    max_shift: int | None = None,
    threads: int = 0,
    memory: int = 0,
) -> TTestResult:
    """Welch's t-test, at each order up to `order`.

    Give each trace's group, 0 or 1, or a second set `against` which to test the first. The default
    threshold is 4.5, or more for many samples.
    """
    if groups is not None and against is not None:
        raise ValueError("give groups or against, not both")
    if threshold is not None and not threshold > 0:
        raise ValueError("threshold: must be above 0")
    first = Subject(as_set(traces, wants_groups=against is None, groups=groups))
    second = None if against is None else Subject(as_set(against))
    result = _native.ttest(
        first.sources(),
        second.sources() if second else None,
        as_range(rows, "rows"),
        as_range(samples, "samples"),
        as_signal(align, max_shift),
        (threads, memory),
        order,
        threshold or 0.0,
    )
    give_findings(result, first.warnings + (second.warnings if second else []))
    return result


def snr(
    traces: TraceSet | Path | Data,
    *,
    plaintexts: Data | None = None,
    ciphertexts: Data | None = None,
    key: Key | None = None,
    target: NameOrTable = "aes-sbox",
    model: NameOrTable | None = None,
    subkeys: Iterable[int] | None = None,
    rows: Span = None,
    samples: Span = None,
    align: Span = None,
    max_shift: int | None = None,
    threads: int = 0,
    memory: int = 0,
) -> SnrResult:
    """Each subkey's signal-to-noise ratio at every sample. `key` may have a row for each trace."""
    measured = Subject(as_set(traces, plaintexts=plaintexts, ciphertexts=ciphertexts), key)
    used = as_range(rows, "rows")
    measured.cross_check(used)
    result = _native.snr(
        measured.sources(),
        measured.target(target, model, subkeys).handle,
        measured.key,
        used,
        as_range(samples, "samples"),
        as_signal(align, max_shift),
        (threads, memory),
    )
    give_findings(result, measured.warnings)
    return result
