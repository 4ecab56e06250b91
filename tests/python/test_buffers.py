"""The extension holds a buffer for as long as it uses it, and writes only to writable ones."""

import ctypes
import sys

import numpy as np
import pytest

import leakrank
from leakrank import _native
from leakrank._options import JOBS


def view_of(array):
    """Unlike an array, a memoryview refuses to be released while its buffer is held."""
    return memoryview(bytearray(array.tobytes())).cast(array.dtype.char, array.shape)


def is_held(view):
    try:
        view.release()
    except BufferError:
        return True
    return False


@pytest.mark.parametrize("fails", [False, True])
def test_traces_are_held_until_the_job_ends(device, fails):
    view, held = view_of(device.traces), []

    def read_groups(row, end, *_):
        held.append(is_held(view))
        if fails:
            raise OSError("unplugged")
        return (np.arange(row, end, dtype=np.uint8) % 2)[:, None]

    traces = ("traces", "float32", *view.shape, view)
    sources = [traces, None, None, None, ("groups", "uint8", 120, 1, read_groups)]
    if fails:
        with pytest.raises(OSError, match="unplugged"):
            _native.run(JOBS["ttest"].index, sources, {}, [], [])
    else:
        _native.run(JOBS["ttest"].index, sources, {}, [], [])
    assert set(held) == {True}
    assert not is_held(view)


def test_scores_are_held_while_they_are_ranked():
    view, held = view_of(np.arange(8.0).reshape(2, 4)), []

    class Guess:
        def __index__(self):
            held.append(is_held(view))
            return 0

    options = _native.parse_rank_options({"scores": b"cost"})
    (bounds,), _ = _native.rank([[view]], [[Guess(), Guess()]], options)
    assert (held, bounds.log2_upper) == ([True, True], 0)
    assert not is_held(view)


def test_a_refused_batch_is_let_go(device):
    sums = leakrank.CpaAccumulator(48, "float32")
    view = view_of(device.traces)
    with pytest.raises(ValueError, match="aligned rows"):
        _native.update(sums._handle, view, b"flat", "texts", (1, 0))
    assert not is_held(view)


def test_rows_without_strides(device):
    rows = (ctypes.c_float * 48 * 120).from_buffer_copy(device.traces)
    sums = leakrank.CpaAccumulator(48, "float32")
    _native.update(sums._handle, rows, device.plaintexts, "texts", (1, 0))
    expected = sums.empty().update(device.traces, device.plaintexts)
    assert np.array_equal(sums.result().scores, expected.result().scores)


def test_nothing_is_read_into_a_read_only_array():
    stored = leakrank.simulate("hw", 4, samples=32, lazy=True).traces
    frozen = bytes(4 * 32 * 4)
    out = np.frombuffer(frozen, np.float32).reshape(4, 32)
    with pytest.raises(ValueError, match="read-only"):
        _native.read_into(stored._handle, 0, 0, 0, out)
    assert not any(frozen)


def test_a_prepared_table_keeps_its_bytes():
    stored = bytes(leakrank.prepare([[1.0, 2.0], [1.0, 3.0]], scores="cost"))
    before = sys.getrefcount(stored)
    handle, _ = _native.view_prepared(stored)
    assert sys.getrefcount(stored) == before + 1
    del handle
    assert sys.getrefcount(stored) == before
