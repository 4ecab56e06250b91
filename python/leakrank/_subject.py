"""An accumulator's target. Stored accumulators name this module and class."""

from collections.abc import Iterable

import numpy as np

from . import _native
from ._options import JOBS
from ._values import NameOrTable


class Target:
    """`text_bytes` and `uses_ciphertexts` are for a table alone."""

    def __init__(
        self,
        target: NameOrTable | None,
        model: NameOrTable | None,
        subkeys: Iterable[int] | None,
        text_bytes: int,
        uses_ciphertexts: bool = False,
    ) -> None:
        target, model = _copied(target), _copied(model)
        options = JOBS["snr"].encode({"target": target, "model": model, "subkeys": subkeys})
        self.handle, self.subkeys = _native.create_target(options, text_bytes, uses_ciphertexts)
        self._arguments = target, model, self.subkeys, text_bytes, uses_ciphertexts

    def __reduce__(self) -> tuple[object, ...]:
        return Target, self._arguments


def _copied(value: NameOrTable | None) -> NameOrTable | None:
    """A pickle holds the table itself, as its file may be absent where it is loaded."""
    if isinstance(value, str) and value.lower().startswith("table:"):
        raise ValueError(f"{value}: give the table as an array, as from numpy.load()")
    return value if value is None or isinstance(value, str) else np.array(value, np.float64)
