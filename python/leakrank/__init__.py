"""Side-channel attacks with a bounded key rank.

>>> result = leakrank.attack(traces, plaintexts=plaintexts, key=key)
>>> result["cpa"].best_key, result["cpa"].rank
"""

from ._accumulators import (
    Accumulator,
    CpaAccumulator,
    LraAccumulator,
    MiaAccumulator,
    TTestAccumulator,
)
from ._jobs import attack, compare, convert, info, open_set, simulate, snr, ttest
from ._native import VERSION as __version__
from ._password import PasswordStrength, check_password
from ._rank import PreparedTable, enumerate_keys, prepare, rank, rank_batch
from ._sets import SimulatedSet, TraceSet
from ._stored import StoredArray
from ._warnings import LeakrankNote, LeakrankWarning
from .results import (
    AttackResult,
    Comparison,
    Conversion,
    Enumeration,
    RankBatch,
    RankBounds,
    Scores,
    SetInfo,
    SnrResult,
    TTestResult,
)

__all__ = [
    "Accumulator",
    "AttackResult",
    "Comparison",
    "Conversion",
    "CpaAccumulator",
    "Enumeration",
    "LeakrankNote",
    "LeakrankWarning",
    "LraAccumulator",
    "MiaAccumulator",
    "PasswordStrength",
    "PreparedTable",
    "RankBatch",
    "RankBounds",
    "Scores",
    "SetInfo",
    "SimulatedSet",
    "SnrResult",
    "StoredArray",
    "TTestAccumulator",
    "TTestResult",
    "TraceSet",
    "__version__",
    "attack",
    "check_password",
    "compare",
    "convert",
    "enumerate_keys",
    "info",
    "open_set",
    "prepare",
    "rank",
    "rank_batch",
    "simulate",
    "snr",
    "ttest",
]
