"""The user's arrays as the library reads them: in place, or else a block at a time."""

from typing import Any

import numpy as np

from . import _native
from ._stored import StoredArray
from ._values import Data, is_path
from .results import Array


class Rows:
    """One row a trace. With `column`, a 1-D array is taken as one number for each trace.

    With `tables`, each table of a 3-D array is taken as one row.
    """

    def __init__(self, data: Data, name: str, column: bool = False, tables: bool = False) -> None:
        self.name = data.name if isinstance(data, StoredArray) else name
        self._data = _sliceable(data, name)
        shape = tuple(self._data.shape)
        self._last_axis = data._last_axis if isinstance(data, StoredArray) else 0
        if tables and len(shape) == 3:
            self._last_axis = shape[2]
            shape = shape[0], shape[1] * shape[2]
            if isinstance(self._data, np.ndarray) and self._data.flags.c_contiguous:
                self._data = self._data.reshape(shape)
        if len(shape) != 2 and not (column and len(shape) == 1):
            raise ValueError(f"{name}: has the shape {shape}, but needs one row for each trace")
        dtype = np.dtype(np.uint8) if self._data.dtype.kind == "b" else self._data.dtype
        if dtype.kind not in "iuf" or dtype.itemsize > 8:
            raise ValueError(f"{name}: holds {dtype}, not integers or floats of up to 64 bits")
        self.dtype = dtype.newbyteorder("=")
        self.rows: int = shape[0]
        self.columns: int = shape[1] if len(shape) == 2 else 1
        if isinstance(self._data, np.ndarray) and len(shape) == 1:
            self._data = self._data[:, None]
        self.resident = not isinstance(self._data, np.memmap) and self._usable(self._data)

    def _usable(self, block: object) -> bool:
        return (
            isinstance(block, np.ndarray)
            and block.ndim == 2
            and block.dtype == self.dtype
            and block.flags.aligned
            and block.strides[0] >= 0
            and (block.shape[1] == 1 or block.strides[1] == block.itemsize)
        )

    def read(self, row: int, end: int, column: int = 0, column_end: int | None = None) -> Array:
        if len(self._data.shape) == 1:
            block = np.asarray(self._data[row:end])[:, None]
        elif len(self._data.shape) == 3:
            block = np.asarray(self._data[row:end]).reshape(-1, self.columns)[:, column:column_end]
        else:
            block = np.asarray(self._data[row:end, column:column_end])
        if self._usable(block):
            return block
        return block.astype(self.dtype, order="C", casting="safe")

    def source(self) -> "_native.Source":
        access = self._data if self.resident else self.read
        facts = self.name, self.dtype.name, self.rows, self.columns, access, self._last_axis
        return (*facts, self._data._scale) if isinstance(self._data, StoredArray) else facts


def _sliceable(data: Data, name: str) -> Any:
    if is_path(data):
        raise ValueError(f"{name}: give an array, or open the files with leakrank.open_set()")
    if isinstance(data, np.ma.MaskedArray) and np.any(data.mask):
        raise ValueError(f"{name}: has masked values; leave those traces out")
    if isinstance(data, list | tuple) and data and isinstance(data[0], bytes):
        data = [bytearray(row) for row in data]
    if hasattr(data, "shape") and isinstance(getattr(data, "dtype", None), np.dtype):
        return data
    return np.asarray(data)
