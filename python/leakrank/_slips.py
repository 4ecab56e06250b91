"""Checks for two slips that would make an attack's rank wrong without any error."""

from collections.abc import Callable

import numpy as np

from ._options import Range
from ._subject import NameOrTable, Subject, Target
from .results import AttackResult, round_up

# Texts shorter than this repeat by chance.
TELLING_TEXT_BYTES = 8
TEXTS_AT_ONCE = 1 << 16
# Where scores say nothing of the key, one table in a thousand gains this by another reading.
FAR_LOWER_BITS = 10


def _starts_within(one: Subject, rows: Range, other: Subject, among: Range, target: Target) -> bool:
    texts, other_texts = one.texts(target), other.texts(target)
    start, candidates = rows[0], range(other.traces.rows)[slice(*among)]
    if not texts or not other_texts or texts.columns != other_texts.columns:
        return False
    if not 0 <= start < min(texts.rows, one.traces.rows) or other_texts.rows != other.traces.rows:
        return False
    if texts.columns < TELLING_TEXT_BYTES:
        alike = one.traces.rows == other.traces.rows and start in candidates
        candidates = range(start, start + alike)
    text, trace = texts.read(start, start + 1), one.traces.read(start, start + 1)
    for first in candidates[::TEXTS_AT_ONCE]:
        block = other_texts.read(first, min(first + TEXTS_AT_ONCE, candidates.stop))
        for row in (first + np.flatnonzero((block == text).all(axis=1))).tolist():
            if np.array_equal(other.traces.read(row, row + 1), trace):
                return True
    return False


def refuse_overlap(
    profile: Subject, profile_rows: Range, attacked: Subject, rows: Range, target: Target
) -> None:
    """Two stretches of one recording overlap if either starts within the other."""
    if _starts_within(profile, profile_rows, attacked, rows, target) or _starts_within(
        attacked, rows, profile, profile_rows, target
    ):
        raise ValueError(
            "the profile's traces overlap the attacked traces; keep them apart with profile_rows "
            "and rows"
        )


def table_doubt(
    result: AttackResult,
    target: Target,
    model: NameOrTable | None,
    cpa_under: Callable[[NameOrTable, NameOrTable | None], AttackResult],
) -> str:
    """A square table may be transposed, and a table of bytes may hold leakages already."""
    table = target.table
    if table is None or result.rank is None:
        return ""
    bits = result.rank.log2_best_case - min(FAR_LOWER_BITS, result.key_bits / 2)
    if bits <= 0:
        return ""
    tables = {"": table}
    if table.shape == table.T.shape and not np.array_equal(table, table.T):
        tables["transposed, so that its columns are the guesses, "] = table.T
    models = {"": model}
    if model is None and target.value_bits > 1:
        models["with model='value', "] = "value"
    doubt = ""
    for how, other_table in tables.items():
        for under, other_model in models.items():
            rank = cpa_under(other_table, other_model).rank if how or under else None
            if rank and rank.log2_upper < bits:
                bits = rank.log2_upper
                doubt = (
                    "the target's table is probably misread, and the device weaker than this rank "
                    f"says: {how}{under}CPA leaves only {round_up(bits)} bits"
                )
    return doubt
