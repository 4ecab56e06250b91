"""Arrays that the library reads from files, or computes, a block at a time."""

from typing import Any

import numpy as np

from . import _native
from ._guard import Guard
from .results import Array


class StoredArray:
    """Index it, or give it to `numpy.asarray`, to read it."""

    ndim = 2

    def __init__(self, handle: object, guard: Guard, role: int, facts: "_native.Stored") -> None:
        self._handle, self._guard, self._role = handle, guard, role
        self.name = facts[0]
        self.dtype = np.dtype(facts[1])
        self.shape = facts[2:4]
        self._scale, self._last_axis = facts[4:]

    def __repr__(self) -> str:
        return f"<StoredArray {self.name}: {self.shape[0]} x {self.shape[1]} {self.dtype}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        plain = all(isinstance(i, slice | np.integer) or type(i) is int for i in indices)
        if len(indices) not in (1, 2) or not plain:
            return self[:][index]
        rows, row_index = _covering(self.shape[0], indices[0])
        columns, column_index = _covering(self.shape[1], (*indices, slice(None))[1])
        block = np.empty((len(rows), len(columns)), self.dtype)
        if block.size:
            with self._guard():
                _native.read_into(self._handle, self._role, rows.start, columns.start, block)
        return block[row_index, column_index]

    def check_unchanged(self) -> None:
        """Raises ValueError if a file of its set has changed since the set was opened."""
        _native.check_unchanged(self._handle)


def _covering(length: int, index: int | slice) -> tuple[range, int | slice]:
    """The run that holds what is chosen, and the index within that run."""
    chosen = range(length)[index]
    if isinstance(chosen, int):
        return range(chosen, chosen + 1), 0
    rising = chosen if chosen.step > 0 else chosen[::-1]
    return range(rising[0], rising[-1] + 1) if rising else rising, slice(None, None, chosen.step)
