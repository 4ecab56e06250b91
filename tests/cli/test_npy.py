"""Files that numpy wrote give the results of the arrays in them, and numpy loads ours."""

import zipfile

import numpy as np
import pytest

from support import assert_refused, run, run_json

RANDOM = np.random.default_rng(1)
TRACES = RANDOM.integers(0, 100, (70, 21))
TEXTS = RANDOM.integers(0, 256, (70, 16), dtype=np.uint8)
KEY = np.arange(16, dtype=np.uint8)
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
QUICK = ("--with", "cpa", "--subkeys", "0,15")


@pytest.fixture(autouse=True)
def _texts():
    np.save("texts.npy", TEXTS)


def scores(*arguments):
    subkeys = run_json("attack", *arguments, *QUICK)["results"][0]["subkeys"]
    return [subkey[field] for subkey in subkeys for field in ("best", "sample", "score")]


def scores_of(traces, version=None):
    with open("traces.npy", "wb") as file:
        np.lib.format.write_array(file, traces, version)
    return scores("traces.npy", "--plaintexts", "texts.npy")


@pytest.mark.parametrize("code", TYPES)
def test_every_type_and_layout_gives_the_same_scores(code):
    expected = pytest.approx(scores_of(TRACES.astype(float)), abs=1e-6)
    assert scores_of(TRACES.astype("<" + code, order="F"), (2, 0)) == expected
    assert scores_of(TRACES.astype(">" + code), (3, 0)) == expected


def test_bool_is_zero_and_one():
    assert scores_of(TRACES > 50) == scores_of((TRACES > 50).astype("u1"))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_gives_traces_texts_and_key(save):
    save("set.npz", notes=np.array([{}]), traces=TRACES, textin=TEXTS.astype(float), key=KEY)
    assert scores("set.npz") == scores_of(TRACES)
    given = run_json("attack", "set.npz", *QUICK, "--key", bytes(KEY).hex())["results"]
    assert run_json("attack", "set.npz", *QUICK)["results"] == given


def test_zip64_records_are_read(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    np.savez("set.npz", TEXTS, TRACES)
    assert scores("set.npz:arr_1", "--plaintexts", "set.npz:arr_0") == scores_of(TRACES)


def test_a_pickled_key_stops_only_a_job_that_needs_it():
    np.savez("set.npz", traces=TRACES, plaintexts=TEXTS, key=KEY.astype(object))
    assert_refused("attack", "set.npz", naming=["set.npz:key", "pickle"])
    assert scores("set.npz", "--key", bytes(KEY).hex()) == scores_of(TRACES)


@pytest.mark.parametrize(
    ("dtype", "cause"), [(object, "pickle"), (complex, "complex"), ([("a", "i2,f4")], "nested")]
)
def test_other_types_are_refused_by_name(dtype, cause):
    np.save("bad.npy", np.zeros((70, 3), dtype))
    assert_refused("attack", "bad.npy", "--plaintexts", "texts.npy", naming=["bad.npy", cause])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_bad_crc_is_refused_even_if_few_traces_are_used(save, tmp_path):
    save("set.npz", traces=TRACES, plaintexts=TEXTS)
    with zipfile.ZipFile("set.npz") as archive:
        crc = archive.getinfo("traces.npy").CRC.to_bytes(4, "little")
    path = tmp_path / "set.npz"
    path.write_bytes(path.read_bytes().replace(crc, crc[::-1]))
    assert_refused("attack", "set.npz", "--traces", "0:9", naming=["set.npz:traces", "CRC"])


def test_numpy_loads_a_simulated_set():
    run("simulate", "hw", "--traces", 30, "--samples", 20, "-o", "set.npz")
    with np.load("set.npz") as arrays:
        assert {name: (array.shape, array.dtype) for name, array in arrays.items()} == {
            "traces": ((30, 20), np.float32),
            "plaintexts": ((30, 16), np.uint8),
            "ciphertexts": ((30, 16), np.uint8),
            "key": ((16,), np.uint8),
        }
