"""The forms in which the user may give a value."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from .results import Array

Path: TypeAlias = str | os.PathLike[str]
# A NumPy array, an h5py dataset, or anything else with rows of numbers.
Data: TypeAlias = Any
Key: TypeAlias = bytes | bytearray | Path | Array | Iterable[int]
Span: TypeAlias = slice | range | tuple[int, int | None] | str
# Only the target of `attack` and `snr` may be a function.
NameOrTable: TypeAlias = str | ArrayLike | Callable[[Any, int], ArrayLike]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_key(key: Key) -> bytes:
    """One key. bytes() alone would take the memory of wider integers for the key."""
    if isinstance(key, str | os.PathLike):
        return _native.read_key(os.fsencode(key))
    if isinstance(key, bytes | bytearray):
        return bytes(key)
    values = np.asarray(key)
    if values.ndim == 0 or np.squeeze(values).ndim > 1 or values.dtype.kind not in "iuf":
        raise ValueError("key: give bytes, hex digits, or one row of numbers")
    if values.dtype == np.int8:
        return values.tobytes()
    if not np.isin(values, np.arange(256)).all():
        raise ValueError("key: holds a value that is not a byte from 0 to 255")
    return values.astype(np.uint8).tobytes()
