"""Arrays, keys and files in the forms that users have, and what is refused or warned of."""

import pickle
import tracemalloc
import warnings

import h5py
import numpy as np
import pytest
import scipy.io

import leakrank
from aes import SBOX, WEIGHT


def cpa(traces, **options):
    return leakrank.attack(traces, distinguishers="cpa", **options)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "wide rows": lambda a: np.hstack([a, a])[:, : a.shape[1]],
    "every other row": lambda a: np.repeat(a, 2, axis=0)[::2],
    "every other column": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "backwards": lambda a: a[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(device, layout):
    texts = layout(device.plaintexts.astype(np.int32))
    result = cpa(layout(device.traces), plaintexts=texts, key=device.key)
    assert np.array_equal(result["cpa"].scores, cpa(device)["cpa"].scores)


@pytest.mark.parametrize("dtype", "bBhHiIqQefd")
def test_types_against_numpy(device, dtype):
    traces = (np.argsort(np.argsort(device.traces, axis=0), axis=0)).astype(dtype)
    found = cpa(traces, plaintexts=device.plaintexts, subkeys=[2])["cpa"].subkeys[0]
    model = WEIGHT[SBOX[device.plaintexts[:, 2] ^ found.best]]
    assert found.score == pytest.approx(np.corrcoef(model, traces[:, found.sample])[0, 1], 1e-5)


@pytest.mark.parametrize(("order", "most"), [("C", 1 << 20), ("F", 20 << 20)])
def test_no_whole_copy(order, most):
    rng = np.random.default_rng(1)
    traces = rng.integers(99, size=(500, 400), dtype=np.int64).repeat(25, axis=0).copy(order)
    texts = rng.integers(256, size=(len(traces), 16), dtype=np.uint8)
    tracemalloc.start()
    cpa(traces, plaintexts=texts, subkeys=[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most < traces.nbytes


def test_datasets_maps_and_files(device, tmp_path):
    expected = cpa(device)["cpa"]
    arrays = {"traces": device.traces, "plaintexts": device.plaintexts, "key": list(device.key)}
    np.save(tmp_path / "traces.npy", device.traces)
    np.save(tmp_path / "texts.npy", device.plaintexts)
    np.savetxt(tmp_path / "traces.csv", device.traces, delimiter=",")
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    scipy.io.savemat(tmp_path / "set.mat", arrays, do_compression=True)
    device.traces.tofile(tmp_path / "traces.bin")
    with h5py.File(tmp_path / "set.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")
    given = {"plaintexts": device.plaintexts, "key": device.key}
    raw = leakrank.open_set(tmp_path / "traces.bin", raw=device.traces.dtype, length=48)
    with h5py.File(tmp_path / "set.h5") as file:
        results = [
            cpa(file["traces"], plaintexts=file["plaintexts"], key=file["key"]),
            cpa(np.load(tmp_path / "traces.npy", mmap_mode="r"), **given),
            cpa(tmp_path / "traces.npy", plaintexts=tmp_path / "texts.npy", key=device.key),
            cpa(tmp_path / "traces.csv", **given),
            cpa(raw, **given),
            *(cpa(leakrank.open_set(tmp_path / f"set.{end}")) for end in ("npz", "mat", "h5")),
        ]
    for result in results:
        np.testing.assert_allclose(result["cpa"].scores, expected.scores, rtol=1e-4)
        assert result.rank.log2_upper == pytest.approx(expected.rank.log2_upper, abs=1)


def test_stored_arrays_index_as_numpy_does(device):
    lazy = leakrank.simulate("hw", 120, samples=48, noise=3, seed=5, lazy=True).traces
    at = np.s_
    for index in [3, -1, at[5:9], at[9:2:-3, 4], at[7, 1::5], at[4:4], at[[1, 5]], at[..., 2]]:
        assert np.array_equal(lazy[index], device.traces[index])
    assert np.array_equal(lazy, device.traces)


def test_forms_of_keys_and_texts(device):
    key, expected = device.key, cpa(device).rank
    rows = np.tile(list(key), (120, 1))
    forms = [key.hex().upper(), bytearray(key), list(key), np.array(list(key)), rows, rows[:1]]
    for form in [*forms, np.frombuffer(key, np.int8), [key] * 120]:
        assert cpa(device.traces, plaintexts=device.plaintexts, key=form).rank == expected
    texts = [row.tobytes() for row in device.plaintexts]
    assert cpa(list(device.traces), plaintexts=texts, key=key).rank == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": b""}, "1 to 32 bytes"),
        ({"key": b"short"}, "key"),
        ({"key": [256] * 16}, "not a byte"),
        ({"key": 16}, "one row"),
        ({"key": "no hex"}, "not hex"),
        ({"plaintexts": np.zeros((5, 16), np.uint8)}, "plaintexts"),
        ({"plaintexts": np.full((120, 16), 300)}, "not a byte"),
        ({"rows": (-5, None)}, "negative"),
        ({"rows": slice(0, 9, 2)}, "without a step"),
        ({"samples": (0, 49)}, "48"),
        ({"subkeys": []}, "empty"),
        ({"target": "rot13"}, "rot13"),
        ({"bins": "many"}, "many"),
        ({"poi": 3}, "--poi needs --profile"),
        ({"threads": -1}, "negative"),
    ],
)
@pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")
def test_bad_options(device, options, words):
    with pytest.raises(ValueError, match=words):
        cpa(device, **options)


def test_bad_traces(device, tmp_path):
    spoiled = device.traces.astype(float)
    spoiled[7, 9] = np.nan
    for traces in [spoiled, spoiled[0], spoiled[:0], spoiled + 0j, np.ma.masked_invalid(spoiled)]:
        with pytest.raises(ValueError, match="trace"):
            cpa(traces, plaintexts=device.plaintexts)
    with pytest.raises(OSError, match="absent"):
        leakrank.open_set(tmp_path / "absent.npy")
    with pytest.raises(MemoryError):
        cpa(device, memory=100)
    with pytest.raises(ValueError, match="overlap"):
        leakrank.attack(device, rows=(0, 60), profile=device, profile_rows=(59, 120))
    with pytest.raises(ValueError, match="overlap"):
        leakrank.attack(device, rows=(59, 120), profile=device, profile_rows=(0, 60))
    floats = leakrank.TraceSet(device.traces.astype(float), device.plaintexts, key=device.key)
    with pytest.raises(ValueError, match="overlap"):
        leakrank.attack(device, profile=floats)
    with pytest.raises(ValueError, match="no groups"):
        leakrank.ttest(device)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("row", [7, 29_999])
def test_every_job_places_a_float32_that_is_no_number(row, value):
    rng = np.random.default_rng(1)
    traces = rng.normal(size=(30_000, 40)).astype(np.float32)
    texts = rng.integers(256, size=(30_000, 16), dtype=np.uint8)
    traces[row, 39] = value
    jobs = [
        lambda: cpa(traces, plaintexts=texts),
        lambda: leakrank.attack(traces, plaintexts=texts, distinguishers="mia"),
        lambda: leakrank.snr(traces, plaintexts=texts, key=bytes(16)),
        lambda: leakrank.ttest(traces, texts[:, 0] & 1),
        lambda: leakrank.ttest(traces, texts[:, 0] & 1, order=2),
    ]
    for job in jobs:
        with pytest.raises(ValueError, match=rf"\b{row}\b.*\b39\b|\b39\b.*\b{row}\b"):
            job()


def test_warnings_name_the_caller():
    device = leakrank.simulate("hw", 200, samples=32, noise=0.5)
    with pytest.warns(leakrank.LeakrankWarning, match="probably wrong") as caught:
        result = cpa(device.traces, plaintexts=device.plaintexts, key=device.key[::-1])
    assert caught[0].filename == __file__
    assert result.contradicted_subkeys
    assert "probably wrong" in result.html()
    with pytest.warns(leakrank.LeakrankWarning) as caught:
        result = cpa(device, key=device.key[::-1])
    assert [str(each.message) for each in caught] == result.warnings
    assert "given key differs" in result.html()
    device.traces[3] = 0
    with pytest.warns(leakrank.LeakrankNote, match="Dropped 1 trace"):
        assert cpa(device).preprocessing.dead == (1, [3])
    device.traces[5] += 1000
    with pytest.warns(leakrank.LeakrankNote, match="1 trace as wild"):
        done = cpa(device).preprocessing
    assert (done.wild, done.dropped) == ((1, [5]), 2)


def test_a_leak_that_strays_hide_is_found_and_noted():
    rng = np.random.default_rng(1)
    traces, groups = rng.standard_normal((2000, 40)), np.arange(2000) % 2
    traces[:, 7] += 0.6 * groups + 100 * (rng.random(2000) < 0.35)
    with pytest.warns(leakrank.LeakrankNote, match="stray values of 1 sample, from 7 on"):
        result = leakrank.ttest(traces, groups)
    assert (result.leaks, result.preprocessing.swollen) == (True, (1, [7]))
    assert "only without stray values" in result.verdict.headline


def test_saturated_samples_are_warned_of(device):
    device.traces[:, 40:42] = device.traces.max()
    with pytest.warns(leakrank.LeakrankWarning, match="saturated at 2 samples"):
        assert cpa(device).preprocessing.saturated == (2, [40, 41])


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("distinguisher", ["cpa", "mia"])
def test_a_burst_is_found_in_memory(dtype, distinguisher):
    rng = np.random.default_rng(1)
    traces = rng.normal(0, 10, (14_000, 300)).round().astype(dtype)
    traces[13_001, 280] = 30_000
    texts = rng.integers(256, size=(len(traces), 16))
    with pytest.warns(leakrank.LeakrankNote, match="Dropped 1 trace"):
        tested = leakrank.ttest(traces, groups=texts[:, 0] % 2, rows=(7, 14_000), samples=(9, 290))
    assert tested.preprocessing.wild == (1, [13_001])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        done = leakrank.attack(
            traces,
            plaintexts=texts,
            subkeys=[0],
            distinguishers=distinguisher,
            rows=(7, 14_000),
            samples=(9, 290),
        ).preprocessing
    assert done.wild[1] + done.outlying[1] == [13_001]


def test_a_rank_of_nothing_but_ties_is_warned_of(device):
    with pytest.warns(leakrank.LeakrankWarning, match="every guess ties"):
        result = leakrank.attack(device, distinguishers="lra", rows=(0, 8))
    assert result.all_tie
    assert ">every guess ties</td>" in result.html()


def test_misread_table():
    rng = np.random.default_rng(1)
    table = rng.integers(256, size=(256, 256))
    texts, key = rng.integers(256, size=(200, 8)), rng.integers(256, size=8)
    traces = WEIGHT[table[key, texts]] + rng.normal(size=texts.shape)
    assert cpa(traces, plaintexts=texts, key=key, target=table).rank.log2_upper < 1
    with pytest.warns(leakrank.LeakrankWarning, match="misread.*transposed"):
        assert cpa(traces, plaintexts=texts, key=key, target=table.T).rank.log2_upper < 1


def test_results_show_and_pickle(device):
    result = cpa(device, plots=True, curve=4)
    page = result._repr_html_()
    assert "<svg" in page
    assert "<table" in page
    best = result["cpa"].best_key.hex()
    assert best not in page
    assert best in result.html(show_key=True)
    assert max(len(repr(each)) for each in (result, result["cpa"], result.rank, device)) < 100
    assert pickle.loads(pickle.dumps(result)).html() == page
    assert repr(leakrank.RankBounds(1.99, 2.01, 1.99, "exact")) == "<rank 2^1.9 to 2^2.1>"


def test_a_file_of_a_series_that_is_rewritten_is_refused(tmp_path):
    def write(path, **arrays):
        with h5py.File(path, "w") as file:
            file.update(arrays)

    paths = [tmp_path / f"part{i}.h5" for i in range(3)]
    traces = np.arange(400, dtype="i2").reshape(20, 20)
    texts = np.arange(320).astype("u1").reshape(20, 16)
    for i, path in enumerate(paths):
        write(path, traces=traces + i, plaintexts=texts + i)
    with pytest.warns(leakrank.LeakrankNote, match="joined 3 files"):
        series = leakrank.open_set(paths)
    write(paths[1], before=np.zeros(1000), traces=traces, plaintexts=texts)
    with pytest.raises(ValueError, match=r"part1\.h5:traces: changed while it was in use"):
        cpa(series)


def test_profile_masks_may_be_a_vector():
    random = np.random.default_rng(0)
    table = np.array(
        [np.random.default_rng(1).permutation(16)[np.arange(16) ^ k] for k in range(16)]
    )
    texts, keys, masks = random.integers(16, size=(3, 900, 2), dtype=np.uint8)
    keys[:300] = 5
    shares = np.hstack([masks, masks ^ table[keys, texts]])[:, ::2]
    traces = sum(shares >> bit & 1 for bit in range(4)) + random.normal(0, 0.5, shares.shape)
    result = leakrank.attack(
        traces[:300],
        plaintexts=texts[:300],
        target=table,
        profile=traces[300:],
        profile_plaintexts=texts[300:],
        profile_key=keys[300:],
        profile_masks=masks[300:, 0],
        distinguishers="template",
        subkeys=[0],
    ).json()["results"]
    assert result[0]["subkeys"][0]["best"] == 5
    assert (result[0]["profile"]["masked_subkeys"], result[0]["profile"]["silent_masks"]) == (1, 0)
