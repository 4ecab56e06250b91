"""Files that scipy wrote, or h5py in the layout of MATLAB 7.3, give the arrays in them."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse
from scipy.io import savemat

from containers import (
    HEX,
    KEY,
    RANDOM,
    TEXTS,
    TRACES,
    assert_matches,
    assert_traces,
    converted,
    expected_arrays,
    refused,
)
from support import run_json

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def save_hdf5(group, arrays, **options):
    for name, value in arrays.items():
        if isinstance(value, dict):
            save_hdf5(group.create_group(name), value, **options)
            continue
        array = np.asarray(value)
        is_text = array.dtype.kind == "U"
        if is_text:
            array = np.array([[ord(c) for c in row] for row in np.atleast_1d(array)], "u2")
        dataset = group.create_dataset(name, data=np.atleast_2d(array).T, **options)
        if is_text:
            dataset.attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=2)


def save(version, arrays, **options):
    if version != "7.3":
        savemat("set.mat", arrays, format=min(version, "5"), do_compression=version == "7")
        return
    with h5py.File("set.mat", "w", userblock_size=512) as file:
        save_hdf5(file, arrays, **options)
    with open("set.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("version", ["4", "6", "7", "7.3"])
def test_a_set_in_every_version(version):
    traces = RANDOM.normal(size=(70, 300))
    save(version, {"traces": traces, "pt": HEX, "ct": TEXTS, "key": bytes(KEY).hex(" ")})
    arrays = converted("set.mat")
    for name, array in {"traces": traces, "plaintexts": TEXTS, "ciphertexts": TEXTS}.items():
        np.testing.assert_array_equal(arrays[name], array)
    np.testing.assert_array_equal(arrays["key"], KEY)


def test_one_byte_a_trace_as_a_row_and_the_key_as_a_column():
    save("7", {"traces": TRACES, "pt": TEXTS[:, 0].astype(float), "key": KEY[:, None]})
    arrays = converted("set.mat")
    np.testing.assert_array_equal(arrays["plaintexts"], TEXTS[:, :1])
    np.testing.assert_array_equal(arrays["key"], KEY)


@pytest.mark.parametrize("code", TYPES)
def test_every_class(code):
    traces = (TRACES - 50).astype(code)
    save("7", {"traces": traces})
    assert_traces("set.mat", traces)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("chunks", [(4, 30), (3, 2500)])
def test_chunks_of_version_7_3(chunks, compression):
    traces = RANDOM.integers(0, 100, (2600, 70)).astype("i2")
    save("7.3", {"traces": traces}, chunks=chunks, compression=compression)
    assert_traces("set.mat", traces[5:, 2:], "--traces=5:2600", "--samples=2:70", "--memory=128K")


@pytest.mark.parametrize("version", ["6", "7", "7.3"])
def test_fields_of_structs(version):
    save(version, {"run": {"scope": {"waves": TRACES}, "pt": HEX, "note": "none"}})
    assert_traces("set.mat:run/scope/waves", TRACES)
    assert_traces("set.mat:run/pt", TEXTS)
    refused("set.mat:run/note", "not hex")


@pytest.mark.parametrize("version", ["6", "7"])
def test_cells_and_struct_arrays_are_rows(version):
    records = np.empty(70, [("trace", object), ("pt", object)])
    for i in range(70):
        records[i] = TRACES[i], HEX[i]
    save(version, {"runs": records, "cells": records["pt"]})
    assert_traces("set.mat:runs/trace", TRACES)
    assert_traces("set.mat:runs/pt", TEXTS)
    assert_traces("set.mat:cells", TEXTS)
    records["trace"][9] = TRACES[9, 1:]
    save(version, {"runs": records})
    refused("set.mat:runs/trace", "element 9")


@pytest.mark.parametrize("version", ["6", "7.3"])
def test_three_dimensions_are_a_batch_of_score_tables(version):
    tables = RANDOM.random((3, 2, 256))
    np.save("scores.npy", tables)
    save(version, {"scores": tables})
    options = "--key", "0102", "--scores", "prob"
    ours, numpys = (run_json("rank", name, *options) for name in ("set.mat", "scores.npy"))
    assert str(ours).replace("set.mat", "scores.npy") == str(numpys)


def test_what_is_no_table_is_refused():
    save("7", {"z": TRACES * 1j, "s": scipy.sparse.eye(3), "e": np.zeros((0, 0)), "t": "déjà"})
    refused("set.mat:z", "complex")
    refused("set.mat:s", "sparse")
    refused("set.mat:e", "empty")
    refused("set.mat:t", "not hex")


@pytest.mark.parametrize("version", ["4", "6", "7", "7.3"])
def test_a_cut_file_is_refused(version):
    save(version, {"traces": TRACES, "pt": TEXTS})
    for size in os.path.getsize("set.mat") - 3, 700, 131, 12:
        os.truncate("set.mat", size)
        refused("set.mat")


@pytest.mark.parametrize("rows", [69, 71, 2**31 - 1])
@pytest.mark.parametrize("version", ["4", "6"])
def test_a_false_shape_is_refused(version, rows):
    save(version, {"traces": TRACES, "pt": TEXTS})
    old, new = (np.array([n, 21], "<u4").tobytes() for n in (70, rows))
    Path("set.mat").write_bytes(Path("set.mat").read_bytes().replace(old, new))
    refused("set.mat", "byte", "damaged")


def test_a_wrong_checksum_is_refused():
    save("7", {"traces": TRACES})
    whole = Path("set.mat").read_bytes()
    Path("set.mat").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    refused("set.mat", "byte 128", "unpacked")


def test_public_files(data):
    arrays = list(expected_arrays(data, "mat"))
    assert len(arrays) == 21
    for path, facts in arrays:
        reason = {"empty": "empty", "string": "not hex", "a2x2x2": "2 x 2 x 2"}
        if (name := path.rpartition(":")[2]) in reason:
            refused(path, reason[name])
        else:
            assert_matches(converted(path)["traces"], facts)
