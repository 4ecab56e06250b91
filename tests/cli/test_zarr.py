"""zarr as its own package writes it, and HDF5 as a newer library does."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from containers import assert_traces, converted, refused
from support import assert_refused, run, run_json
from zarr_files import KEY, TEXTS, TRACES, write_plain_zarr, write_with_new_packages


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    return write_with_new_packages(tmp_path_factory.mktemp("stores"))


def test_every_layout(stores):
    paths = sorted((stores / "layouts").iterdir())
    assert len(paths) == 18
    for path in paths:
        assert_traces(path, TRACES)
        assert_traces(path, TRACES[60:131, 7:33], "--traces", "60:131", "--samples", "7:33")


@pytest.mark.parametrize("kind", ["uint8", "float16", "float64"])
def test_types(stores, kind):
    assert_traces(stores / "types" / kind, TRACES.astype(kind))


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("project", 120),
        ("project/", 120),
        ("project.zip", 120),
        ("project:traces", 120),
        ("project/traces", 120),
        ("scarr.zarr", 150),
        ("scarr.zarr:0/0", 150),
        ("beside", 150),
    ],
)
def test_sets_have_their_rows_and_no_padding(stores, name, rows):
    arrays = converted(f"{stores}/{name}")
    np.testing.assert_array_equal(arrays["traces"], TRACES[:rows])
    if name != "project/traces":
        np.testing.assert_array_equal(arrays["plaintexts"], TEXTS[:rows])


@pytest.mark.parametrize("name", ["project", "project.zip", "scarr.zarr"])
def test_the_key_is_recovered(stores, name):
    subkeys = run_json("attack", stores / name, "--with", "cpa")["results"][0]["subkeys"]
    assert [subkey["best"] for subkey in subkeys] == list(KEY)


@pytest.mark.parametrize("name", ["stopped", "stopped-shards"])
def test_unwritten_rows_are_no_traces(stores, name):
    done = run("convert", stores / name, "-o", "out.npz", "--quiet")
    assert done.stderr.count("warning") == 1
    assert "1000 x 40, but its end was never written" in done.stderr
    with np.load("out.npz") as arrays:
        np.testing.assert_array_equal(arrays["traces"], TRACES)
        np.testing.assert_array_equal(arrays["plaintexts"], TEXTS)


def test_an_absent_chunk_is_the_fill_value_and_is_warned_of(stores):
    assert not (stores / "holed/c/1/0").exists()
    expected = TRACES.copy()
    expected[64:128, :16] = -3
    assert_traces(stores / "holed", expected)
    assert "absent chunks, the first at row 64" in run("info", stores / "holed", "--quiet").stderr


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unwritten", "never written"),
        ("delta", 'codec "delta"'),
        ("lzma", 'codec "lzma"'),
        ("complex", "complex64"),
        ("cube", "2 x 75 x 40"),
    ],
)
def test_what_is_not_read_is_named(stores, name, words):
    refused(stores / name, words)


@pytest.mark.parametrize("name", ["3-raw", "3-default", "3-blosc", "3-gzip-crc", "3-shards"])
def test_a_cut_chunk_is_named(stores, name):
    shutil.copytree(stores / "layouts" / name, "cut")
    chunk = Path("cut/c/1/0")
    chunk.write_bytes(chunk.read_bytes()[:-1])
    refused("cut", chunk, "damaged")


def test_packed_chunks_must_fit_in_memory(stores):
    assert_refused("info", stores / "wide", "--memory", "8M", naming=["a limit of 10 MiB"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"shape": [1 << 50, 40]}, "claims"),
        ({"shape": [150, 1 << 16]}, "most of its chunks"),
        ({"chunks": [50, 1 << 40]}, "cut short"),
        ({"chunks": [50, 1 << 24], "compressor": {"id": "zstd"}}, "cut short"),
        ({"chunks": [0, 40]}, '"chunks"'),
        ({"dtype": "|O"}, 'type "|O"'),
        ({"zarr_format": 4}, "version"),
    ],
)
def test_false_claims(changes, words):
    write_plain_zarr("set", TRACES, **changes)
    refused("set", words)


def test_a_lost_chunk_without_a_fill_value():
    write_plain_zarr("set", TRACES, fill_value=None)
    Path("set/1.0").unlink()
    refused("set", "row 50 is absent")


def test_a_project_that_claims_more_rows_than_it_has(stores):
    shutil.copytree(stores / "project", "set")
    Path("set/zarr.json").write_text('{"node_type":"group","attributes":{"len":300,"size":400}}')
    refused("set", "len = 300")


def test_raw_does_not_read_the_metadata():
    write_plain_zarr("set", TRACES)
    assert_refused("info", "set", "--raw", "u8", naming=["leave out --raw"])


@pytest.mark.parametrize("name", ["new-chunks.h5", "new-record.h5"])
def test_hdf5_of_a_newer_library_is_not_called_damaged(stores, name):
    if pytest.importorskip("h5py").version.hdf5_version_tuple >= (2,):
        assert_traces(stores / name, TRACES)
    else:
        refused(stores / name, "needs a newer libhdf5")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("key", [bytes(KEY).hex(), list(bytes(KEY)), "on the card"])
def test_a_key_in_an_attribute(version, key):
    write_plain_zarr("set/traces", TRACES)
    if version == 2:
        Path("set/.zgroup").write_text('{"zarr_format": 2}')
        Path("set/.zattrs").write_text(json.dumps({"key": key}))
    else:
        group = {"zarr_format": 3, "node_type": "group", "attributes": {"key": key}}
        Path("set/zarr.json").write_text(json.dumps(group))
    notes = run("convert", "set", "-o", "out.npz").stderr
    if key == "on the card":
        assert "left out @key" in notes
    else:
        assert np.load("out.npz")["key"].tobytes() == bytes(KEY)
