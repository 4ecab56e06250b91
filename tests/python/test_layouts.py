"""Sets as labs lay them out give the arrays that were saved, from the command and from Python."""

import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import leakrank
from aes import SBOX, WEIGHT
from attacks import leaky_set
from containers import converted
from support import assert_refused, run, run_json

KEY = np.array(list(bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")), np.uint8)
TRACES, TEXTS = leaky_set(60, samples=40, noise=0.2)
TEXTS[3, -2:] = 0  # NumPy takes these for the padding of a string
RANDOM = np.random.default_rng(19)
WHOLE = {"traces": TRACES, "plaintexts": TEXTS, "key": KEY}
KEYLESS = {"traces": TRACES, "plaintexts": TEXTS}
RECORDS = np.zeros(
    60, np.dtype([("plaintext", "u1", 16), ("n", ">f8"), ("key", ">i4", 16)], align=True)
)
RECORDS["plaintext"], RECORDS["key"] = TEXTS, KEY

pytestmark = pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flags(options):
    return [f"--{name}" + ("" if value is True else f"={value}") for name, value in options.items()]


def assert_set(path, expected, warning=None, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", leakrank.LeakrankNote)
        opened = leakrank.open_set(path, **options)
    assert [warning in str(each.message) for each in caught[:1]] == ([True] if warning else [])
    written = converted(path, *flags(options))
    assert written.keys() == expected.keys()
    for role, array in expected.items():
        for found in written[role], getattr(opened, role):
            found = np.asarray(list(found) if isinstance(found, bytes) else found)
            assert_array_equal(
                np.unique(np.atleast_2d(found), axis=0)[0] if role == "key" else found, array
            )


def attack(path, **options):
    """The command's result, once Python has given the same scores."""
    report = run_json("attack", path, *flags(options))
    assert leakrank.attack(path, **options).json()["results"] == report["results"]
    return report


def best(report):
    return [subkey["best"] for subkey in report["results"][0]["subkeys"]]


def save_hdf5(path, **arrays):
    file = h5py.File(path, "w")
    file.update(arrays)
    return file


@pytest.mark.parametrize(
    ("owner", "key"), [("/", KEY), ("run", bytes(KEY).hex()), ("run/traces", np.void(bytes(KEY)))]
)
def test_a_key_in_an_attribute(owner, key):
    with save_hdf5("s.h5", **{"run/traces": TRACES, "run/pt": TEXTS}) as file:
        file[owner].attrs.update(key=key, cipher="AES", samples=40, ciphertext=TEXTS[0])
        file.create_group("other").attrs["key"] = KEY[::-1]
    assert_set("s.h5", WHOLE)


def test_a_dataset_comes_before_an_attribute():
    with save_hdf5("s.h5", **WHOLE) as file:
        file.attrs["key"] = KEY[::-1]
    assert_set("s.h5", WHOLE)
    assert_array_equal(converted("s.h5", "--key", "s.h5:@key")["key"].ravel(), KEY[::-1])


@pytest.mark.parametrize("name", ["", ":hard", ":soft/traces", ":soft/loop/loop/traces"])
def test_links_to_groups(name):
    with save_hdf5("s.h5", **{"a/traces": TRACES, "a/pt": TEXTS}) as file:
        file["hard"], file["soft"], file["a/loop"] = file["a"], *[h5py.SoftLink("/a")] * 2
    assert_set("s.h5" + name, KEYLESS)


@pytest.mark.parametrize(
    ("text_chunks", "compression"), [(None, None), ((1, 16), "gzip"), ((128, 16), None)]
)
def test_a_stopped_capture(text_chunks, compression):
    with save_hdf5("s.h5", key=KEY) as file:
        traces = file.create_dataset(
            "traces", (500, 40), "f8", chunks=(25, 16), compression=compression
        )
        traces[:60] = TRACES
        file.create_dataset("pt", (500, 16), "u1", chunks=text_chunks)[:60] = TEXTS
    assert_set("s.h5", WHOLE, warning="never written")
    assert_refused(
        "rank", "s.h5:traces", "--scores", "cost", "--key", "00", naming=["fewer numbers"]
    )


def test_a_name_picks_an_array_of_each_file():
    Path("run").mkdir()
    for i in range(12):
        rows = slice(5 * i, 5 * i + 5)
        data = np.hstack([TEXTS[rows] ^ 1, TEXTS[rows]])
        np.savez(f"run/c{i}.npz", CH1=-TRACES[rows], CH2=TRACES[rows], data=data)
    assert_set("run:CH2", KEYLESS, plaintexts="run:data:16:32")
    assert_set("run/c*.npz:CH2", {"traces": TRACES})
    assert_refused("info", "run:CH3", naming=["c0.npz", "CH3", "CH1"])


def test_columns_of_one_array_serve_every_role():
    packed = np.hstack([TEXTS, np.tile(KEY, (60, 1)), TRACES])
    save_hdf5("s.h5", data=packed).close()
    np.save("s.npy", packed)
    for array in "s.h5:data", "s.npy":
        assert_set(f"{array}:32:", KEYLESS, plaintexts=f"{array}:0:16")
        report = attack(f"{array}:32:", plaintexts=f"{array}:0:16", key=f"{array}:16:32")
        assert report["key_origin"] == "given"
        assert best(report) == list(KEY)


def test_column_vectors_are_traces_unless_each_row_has_a_text():
    Path("run").mkdir()
    for i, trace in enumerate(TRACES[:5]):
        savemat(f"run/c{i}.mat", {"Tinterval": 1e-9, "Length": 40, "A": trace[:, None]}, format="4")
        np.save(f"t{i}.npy", trace[:, None])
    np.save("few.npy", TEXTS[:5])
    np.save("many.npy", many := np.tile(TEXTS[:40], (5, 1)))
    assert_set("run", {"traces": TRACES[:5]})
    assert_set("run/c0.mat", {"traces": TRACES[:1]})
    files = [f"t{i}.npy" for i in range(5)]
    assert_array_equal(converted(*files, "--plaintexts", "few.npy")["traces"], TRACES[:5])
    found = converted(*files, "--plaintexts", "many.npy")
    assert_array_equal(found["traces"], TRACES[:5].reshape(len(many), 1))


@pytest.mark.parametrize("texts", [TEXTS, TEXTS.T])
def test_the_count_of_texts_settles_traces_in_columns(texts):
    savemat("s.mat", {"traces": TRACES.T, "pt": texts, "key": KEY})
    assert_set("s.mat", WHOLE, warning="each column is read as a trace")
    assert_set("s.mat", WHOLE, transpose=True)


def test_transpose_is_named_where_the_count_settles_nothing():
    Path("run").mkdir()
    np.save("run/t0.npy", TRACES[:30].T)
    np.save("run/t1.npy", TRACES[30:].T)
    np.save("p.npy", TEXTS)
    assert_refused("attack", "run", "--plaintexts", "p.npy", "--quiet", naming=["--transpose"])
    assert_set("run", KEYLESS, plaintexts="p.npy", transpose=True)
    savemat("square.mat", {"traces": TRACES[:40].T, "pt": TEXTS[:40].T})
    assert "--transpose" in run("info", "square.mat").stderr


@pytest.mark.parametrize(("shape", "key"), [((60,), "ae"), ((60, 1), bytes(KEY).hex())])
def test_texts_of_one_byte(shape, key):
    np.save("t.npy", TRACES)
    np.save("p.npy", TEXTS[:, 5].reshape(shape))
    report = attack("t.npy", plaintexts="p.npy", subkeys=5, key=key)
    assert best(report) == [KEY[5]]
    assert report["results"][0]["rank"]["log2_best_case"] == 0
    assert_refused("attack", "t.npy", "--plaintexts", "p.npy", naming=["--subkeys"])


SPELLINGS = {
    "hex": lambda rows: np.array([bytes(row).hex() for row in rows]),
    "big-endian": lambda rows: np.array([bytes(row).hex(" ") for row in rows], ">U50"),
    "hex bytes": lambda rows: np.array([bytes(row).hex() for row in rows], "S"),
    "bytes": lambda rows: np.array([bytes(row) for row in rows]),
    "void": lambda rows: rows.copy().view("V16")[:, 0],
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_texts_as_strings(spell):
    arrays = {"traces": TRACES, "pt": spell(TEXTS), "key": spell(KEY[None]).reshape(())}
    np.savez("s.npz", **arrays)
    assert_set("s.npz", WHOLE)
    if arrays["pt"].dtype.kind != "U":
        save_hdf5("s.h5", **arrays).close()
        assert_set("s.h5", WHOLE)


@pytest.mark.parametrize("row", [0, 7])
def test_mistyped_hex_is_not_taken_for_bytes(row):
    texts = SPELLINGS["hex bytes"](TEXTS)
    texts[row] = b"g" * 32
    np.savez("s.npz", traces=TRACES, pt=texts)
    assert_refused("attack", "s.npz", naming=["s.npz:pt", f"row {row}", "not hex"])


def test_lascar():
    save_hdf5("s.h5", leakages=TRACES, values=RECORDS).close()
    np.savez("s.npz", leakages=TRACES, values=RECORDS)
    Path("run").mkdir()
    np.save("run/leakages.npy", TRACES)
    np.save("run/values.npy", RECORDS)
    for path in "s.h5", "s.npz", "run":
        assert_set(path, WHOLE)
    assert_set("run/leakages.npy", KEYLESS, plaintexts="run/values.npy")


def test_a_matlab_header_is_free_text():
    savemat("s.mat", WHOLE)
    with open("s.mat", "r+b") as file:
        file.write(b"Saved by a logger".ljust(116))
    assert_set("s.mat", WHOLE)


def test_traces_in_a_subfolder():
    Path("run/traces").mkdir(parents=True)
    for i in range(12):
        np.save(f"run/traces/trace_{i}.npy", TRACES[i])
    np.save("run/nonces.npy", TEXTS[12:24])
    np.save("run/plaintexts.npy", TEXTS[:12])
    assert_set("run", {"traces": TRACES[:12], "plaintexts": TEXTS[:12]})
    Path("run/traces/trace_5.npy").rename("run/traces/trace_12.npy")
    assert_refused("attack", "run", "--quiet", naming=["gap"])


def test_a_last_row_without_metadata_is_left_out():
    records = RECORDS.copy()
    records[-1] = 0
    save_hdf5("s.h5", traces=TRACES, metadata=records).close()
    assert "row 59" in run("attack", "s.h5").stderr
    report = attack("s.h5")
    assert (report["traces"], report["key_origin"]) == (59, "set")


@pytest.mark.parametrize("role", ["plaintexts", "key"])
def test_a_fixed_value_gives_the_groups(role):
    traces = RANDOM.standard_normal((600, 4))
    arrays = {name: RANDOM.integers(256, size=(600, 16)) for name in ("plaintexts", "key")}
    np.savez("random.npz", traces=traces, **arrays)
    assert_refused("ttest", "random.npz", naming=["holds no groups"])
    fixed = np.arange(600) % 2 == 1
    arrays[role][fixed] = KEY
    np.savez("s.npz", traces=traces, **arrays)
    expected = leakrank.ttest(traces, groups=~fixed).json()["orders"]
    assert leakrank.ttest("s.npz").json()["orders"] == expected
    assert run_json("ttest", "s.npz")["orders"] == expected
    assert "the fixed" in run("ttest", "s.npz").stdout


def test_a_varying_key_is_folded_into_the_texts():
    keys = RANDOM.integers(256, size=(60, 16), dtype=np.uint8)
    traces = WEIGHT[SBOX[TEXTS ^ keys]] + 0.2 * RANDOM.standard_normal((60, 16))
    np.savez("s.npz", traces=traces, pt=TEXTS, key=keys)
    np.savez("fixed.npz", traces=traces, pt=TEXTS ^ keys ^ keys[0], key=keys[0])
    report = attack("s.npz")
    assert report["key_origin"] == "varies"
    assert best(report) == list(keys[0])
    assert report["results"] == attack("fixed.npz")["results"]
    assert "folded" in run("attack", "s.npz").stderr


def test_a_profile_takes_varying_keys_from_columns():
    data = RANDOM.integers(256, size=(400, 32), dtype=np.uint8)
    traces = WEIGHT[SBOX[data[:, :16] ^ data[:, 16:]]] - 4 + RANDOM.standard_normal((400, 16))
    np.savez("p.npz", traces=traces, data=data)
    np.savez("named.npz", traces=traces, pt=data[:, :16], key=data[:, 16:])
    np.savez("s.npz", **{**WHOLE, "traces": TRACES[:, :16]})
    command = ["attack", "s.npz", "--subkeys", "0", "--with", "template", "--profile"]
    columns = ["--profile-plaintexts", "p.npz:data:0:16", "--profile-key", "p.npz:data:16:32"]
    assert (
        run_json(*command, "p.npz", *columns)["results"]
        == run_json(*command, "named.npz")["results"]
    )


def test_each_file_may_have_the_same_texts():
    Path("run").mkdir()
    for i in range(3):
        np.savez(f"run/c{i}.npz", CH1=TRACES[20 * i : 20 * i + 20], data=TEXTS[:20])
    expected = {"traces": TRACES, "plaintexts": np.tile(TEXTS[:20], (3, 1))}
    assert_set("run:CH1", expected, plaintexts="run:data")
