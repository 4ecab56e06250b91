"""Options that several jobs share, from the user's forms to the extension's."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from . import _native
from .results import Array

Path: TypeAlias = str | os.PathLike[str]
# A NumPy array, an h5py dataset, or anything else with rows of numbers.
Data: TypeAlias = Any
Key: TypeAlias = bytes | bytearray | Path | Array | Iterable[int]
Span: TypeAlias = slice | range | tuple[int, int | None] | None

Range: TypeAlias = tuple[int, int | None]
Resources: TypeAlias = tuple[int, int]
Signal: TypeAlias = tuple[Range, int | None, int, int | None]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_range(span: Span, name: str) -> Range:
    if span is None:
        return 0, None
    if isinstance(span, slice | range) and span.step in (None, 1):
        return span.start or 0, span.stop
    if isinstance(span, tuple) and len(span) == 2:
        return span
    raise ValueError(f"{name}: give (begin, end), or a slice or range without a step")


def as_signal(
    align: Span, max_shift: int | None, order: int = 1, pair_distance: int | None = None
) -> Signal:
    window = (0, 0) if align is None else as_range(align, "align")
    if align is not None and window[1] == 0:
        raise ValueError("align: the window is empty")
    return window, max_shift, order, pair_distance


def as_names(names: str | Iterable[str] | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(names)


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
