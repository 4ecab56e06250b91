"""Which distinguisher needs the fewest traces?"""

from collections.abc import Iterable

from . import _native
from ._options import Data, Key, Path, Span, as_names, as_range, as_signal
from ._sets import TraceSet, as_set
from ._subject import NameOrTable, Subject
from ._warnings import give_findings
from .results import Comparison


def compare(
    traces: TraceSet | Path | Data | None = None,
    *,
    at: Iterable[int],
    scenario: str | None = None,
    noise: float | None = None,
    distinguishers: str | Iterable[str] | None = None,
    bins: str | int | Iterable[str | int] = "auto",
    lra_degree: int | Iterable[int] = 1,
    experiments: int = 0,
    seed: int = 1,
    plaintexts: Data | None = None,
    ciphertexts: Data | None = None,
    key: Key | None = None,
    target: NameOrTable | None = None,
    model: NameOrTable | None = None,
    subkeys: Iterable[int] | None = None,
    rows: Span = None,
    samples: Span = None,
    align: Span = None,
    max_shift: int | None = None,
    order: int = 0,
    pair_distance: int | None = None,
    threads: int = 0,
    memory: int = 0,
) -> Comparison:
    """Success rates `at` these numbers of traces, on a set with a known key or on a `scenario`.

    The options are those of `leakrank compare`. `bins` and `lra_degree` may list several.
    """
    rules = bins.split(",") if isinstance(bins, str) else bins
    plan = (
        as_names(distinguishers),
        sorted(set(at)),
        [str(rule) for rule in rules] if isinstance(rules, Iterable) else [str(rules)],
        list(lra_degree) if isinstance(lra_degree, Iterable) else [lra_degree],
        experiments,
        seed,
    )
    signal = as_signal(align, max_shift, order, pair_distance)
    if scenario is not None:
        of_a_set = traces, plaintexts, ciphertexts, key, target, model, subkeys, rows, samples
        if any(option is not None for option in of_a_set):
            raise ValueError("a scenario takes no set, texts, key, target, model or ranges")
        noise = 2.0 if noise is None else noise
        result = _native.compare_scenario(scenario, noise, signal, (threads, memory), plan)
        give_findings(result, [])
        return result
    if traces is None or noise is not None:
        raise ValueError("give either a trace set, or a scenario and its noise")
    attacked = Subject(as_set(traces, plaintexts=plaintexts, ciphertexts=ciphertexts), key)
    used = as_range(rows, "rows")
    attacked.cross_check(used)
    result = _native.compare_set(
        attacked.sources(),
        attacked.target("aes-sbox" if target is None else target, model, subkeys).handle,
        attacked.key,
        used,
        as_range(samples, "samples"),
        signal,
        (threads, memory),
        plan,
    )
    give_findings(result, attacked.warnings)
    return result
