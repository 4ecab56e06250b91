"""Files inside gzip or bzip2, and formats that are only named."""

import bz2
import gzip
import resource
from pathlib import Path

import h5py
import numpy as np
import pytest

from containers import HEX, TEXTS, TRACES, assert_traces, converted, refused
from foreign_files import FOREIGN
from instrument_files import npy
from support import assert_refused

PACKERS = pytest.mark.parametrize(("end", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress)])


@PACKERS
def test_any_format(end, pack):
    np.savez("t.npz", traces=TRACES)
    np.savetxt("t.csv", TRACES, "%d", ",")
    TRACES.tofile("t.bin")
    with h5py.File("t.h5", "w", userblock_size=512) as file:  # told only by its extension
        file["traces"] = TRACES
    raw = ["--raw", "i16", "--length", TRACES.shape[1]]
    for name, options in ("t.npz", []), ("t.csv", []), ("t.h5", []), ("t.bin", raw):
        Path(f"{name}.{end}").write_bytes(pack(Path(name).read_bytes()))
        np.testing.assert_array_equal(converted(f"{name}.{end}", *options)["traces"], TRACES)


@PACKERS
def test_several_streams_that_are_longer_than_a_buffer(end, pack):
    traces = np.random.default_rng(1).integers(256, size=(300, 1000), dtype=np.uint8)
    whole = npy(traces)
    Path(f"t.{end}").write_bytes(pack(whole[:50]) + pack(b"") + pack(whole[50:]))
    assert_traces(f"t.{end}", traces)


@PACKERS
def test_a_folder_of_more_files_than_may_be_open(end, pack):
    Path("set").mkdir()
    for i, trace in enumerate(TRACES):
        Path(f"set/t{i}.npy.{end}").write_bytes(pack(npy(trace)))
    Path(f"set/plaintexts.txt.{end}").write_bytes(pack("\n".join(HEX).encode()))
    arrays = converted(
        "set", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
    )
    np.testing.assert_array_equal(arrays["traces"], TRACES)
    np.testing.assert_array_equal(arrays["plaintexts"], TEXTS)


@PACKERS
def test_cut_or_damaged(end, pack):
    whole = pack(npy(TRACES))
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for content, words in (
        (whole[:-1], "cut short"),
        (flipped, "damaged"),
        (whole + b"xyz", "damaged"),
    ):
        Path(f"t.{end}").write_bytes(content)
        refused(f"t.{end}", words)


def test_a_bomb_is_refused_but_a_repeated_text_is_not():
    Path("t.bz2").write_bytes(bz2.compress(bytes(2 << 20)))
    refused("t.bz2", "the limit")
    rows = 20_000
    np.save("t.npy", np.zeros((rows, 1), "u1"))
    Path("p.bz2").write_bytes(bz2.compress(npy(np.zeros((rows, 16), "i4"))))
    assert converted("t.npy", "--plaintexts", "p.bz2")["plaintexts"].shape == (rows, 16)


@pytest.mark.parametrize("name", FOREIGN)
def test_a_foreign_format_is_named(name):
    content, words = FOREIGN[name]
    Path(name).write_bytes(content)
    message = assert_refused("info", name, naming=[name])
    assert words in message.replace(name, "")
    assert "--raw" not in message
    if words != "pickle":
        assert_refused("info", name, "--raw", "u8", naming=[words])


def test_bare_values_may_start_like_a_pickle():
    traces = np.array([[128, 4, 120, 121]], "u1")
    traces.tofile("t.bin")
    assert_traces("t.bin", traces, "--raw", "u8", "--unsigned")
