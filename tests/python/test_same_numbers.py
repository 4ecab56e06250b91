"""Python against the command line, to the last bit."""

import numpy as np
import pytest

import leakrank
from aes import SBOX, WEIGHT
from support import run, run_json

pytestmark = pytest.mark.filterwarnings("ignore:nothing was found")
GUESSES = np.arange(256)


@pytest.fixture
def stored(tmp_path):
    path = tmp_path / "set.npz"
    run("simulate", "hw", "--traces", 120, "--samples", 48, "--noise", 3, "--seed", 5, "-o", path)
    return path


def assert_same(ours, theirs, names=None):
    for name in names or theirs:
        assert getattr(ours, name) == theirs[name], name


def assert_same_attack(result, arguments, tmp_path):
    printed = run_json("attack", *arguments, "--save-scores", tmp_path / "scores.npy")
    assert_same(result, printed, ["traces", "samples", "key_bits", "all_key_bits"])
    assert result.strongest == printed["verdict"]["distinguisher"]
    assert list(result) == [each["distinguisher"] for each in printed["results"]]
    for theirs, scores in zip(printed["results"], np.load(tmp_path / "scores.npy"), strict=True):
        ours = result[theirs["distinguisher"]]
        assert np.array_equal(ours.scores, scores)
        assert ours.best_key.hex() == theirs["best_key"]
        assert ours.recovered == theirs["recovered"]
        assert_same(ours.rank, theirs["rank"])
        for row, (subkey, expected) in enumerate(zip(ours.subkeys, theirs["subkeys"], strict=True)):
            if weights := expected.pop("weights", None):
                assert ours.weights[row, subkey.best].tolist() == weights
            assert_same(subkey, expected)
            assert ours.statistics[row, subkey.best] == subkey.score
        for point, expected in zip(ours.curve, theirs.get("curve", []), strict=True):
            assert point.traces == expected.pop("traces")
            assert_same(point.rank, expected)


def test_simulate(device, stored):
    with np.load(stored) as arrays:
        assert np.array_equal(device.traces, arrays["traces"])
        assert np.array_equal(device.plaintexts, arrays["plaintexts"])
        assert device.key == arrays["key"].tobytes()[:16]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, ""),
        (
            {"distinguishers": ["mia", "lra"], "bins": 6, "lra_degree": 2, "subkeys": [5, 1]},
            "--with mia,lra --bins 6 --lra-degree 2 --subkeys 5,1",
        ),
        (
            {"distinguishers": "window", "window": 3, "rows": (7, 99), "samples": slice(2, 40)},
            "--with window --window 3 --traces 7:99 --samples 2:40",
        ),
        (
            {"distinguishers": "cpa", "model": "bit:2", "bits": 0.2, "curve": 3},
            "--with cpa --model bit:2 --bits 0.2 --curve 3",
        ),
        (
            {"distinguishers": "cpa", "order": 2, "pair_distance": 2},
            "--with cpa --order 2 --pair-distance 2",
        ),
        (
            {"distinguishers": "cpa", "align": range(8, 40), "max_shift": 1},
            "--with cpa --align 8:40 --max-shift 1",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")
def test_attack(device, stored, tmp_path, options, words):
    result = leakrank.attack(device.traces, plaintexts=device.plaintexts, key=device.key, **options)
    assert_same_attack(result, [stored, *words.split()], tmp_path)


def test_last_round(tmp_path):
    run("simulate", "hardware", "--traces", 300, "-o", tmp_path / "set.npz")
    device = leakrank.simulate("hardware", 300)
    result = leakrank.attack(device, distinguishers="cpa", **device.options)
    words = [tmp_path / "set.npz", "--with", "cpa", "--target", "aes-last-round-hd"]
    assert_same_attack(result, words, tmp_path)


def test_tables(stored, tmp_path):
    table = SBOX[GUESSES[:, None] ^ GUESSES]
    np.save(tmp_path / "target.npy", table)
    np.save(tmp_path / "model.npy", WEIGHT**2)
    result = leakrank.attack(stored, target=table, model=WEIGHT**2, distinguishers="cpa")
    words = ["--target", f"table:{tmp_path}/target.npy", "--model", f"table:{tmp_path}/model.npy"]
    assert_same_attack(result, [stored, "--with", "cpa", *words], tmp_path)


@pytest.mark.filterwarnings("ignore:the profile")
def test_profile(device, stored, tmp_path):
    result = leakrank.attack(
        device, rows=(0, 20), profile=device, profile_rows=(20, 120), poi=2, subkeys=[0, 1]
    )
    words = "--traces 0:20 --profile-traces 20:120 --poi 2 --subkeys 0,1"
    assert "template" in result
    assert_same_attack(result, [stored, "--profile", stored, *words.split()], tmp_path)


@pytest.mark.parametrize(
    "options", [{}, {"bits": 0.1}, {"method": "esrank"}, {"gamma": 1.2}, {"bins": 300}]
)
@pytest.mark.parametrize("kind", ["prob", "log", "cost"])
def test_rank(tmp_path, kind, options):
    tables = np.random.default_rng(1).uniform(1, 9, (3, 6, 40))
    key = [3, 0, 39, 7, 7, 12]
    np.save(tmp_path / "tables.npy", tables)
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    printed = run_json(
        "rank", tmp_path / "tables.npy", "--scores", kind, "--key", bytes(key).hex(), *words
    )
    batch = leakrank.rank_batch(tables, key, scores=kind, **options)
    assert [bounds._asdict() for bounds in batch] == printed
    assert [leakrank.rank(table, key, scores=kind, **options) for table in tables] == batch


def test_ttest(device, stored, tmp_path):
    groups = WEIGHT[SBOX[device.plaintexts[:, 0] ^ device.key[0]]] > 4
    np.save(tmp_path / "groups.npy", groups.astype(np.uint8))
    printed = run_json("ttest", stored, "--groups", tmp_path / "groups.npy", "--order", 3)
    for result in [
        leakrank.ttest(device.traces, groups, order=3),
        leakrank.ttest(stored, tmp_path / "groups.npy", order=3),
    ]:
        assert result.leaks == printed["leaks_at_any_order"]
        for ours, theirs in zip(result.orders, printed["orders"], strict=True):
            assert_same(ours, theirs, ["max_abs_t", "sample", "threshold", "leaking_samples"])
    apart = leakrank.ttest(device.traces[~groups], against=device.traces[groups], threshold=2)
    np.testing.assert_allclose(apart.orders[0].t, result.orders[0].t, rtol=1e-9)
    assert apart.orders[0].threshold == 2


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")
def test_snr(device, stored):
    printed = run_json("snr", stored, "--samples", "3:45")
    result = leakrank.snr(device, samples=(3, 45))
    for ours, theirs in zip(result.subkeys, printed["subkeys"], strict=True):
        assert_same(ours, theirs, ["index", "snr", "sample"])
        assert ours.ratios[ours.sample - result.first_sample] == ours.snr


@pytest.mark.parametrize("on_set", [False, True])
def test_compare(device, stored, on_set):
    ours = {"traces": device} if on_set else {"scenario": "psi", "noise": 1}
    theirs = [stored] if on_set else ["--scenario", "psi", "--noise", 1]
    result = leakrank.compare(
        **ours, at=[30, 10], distinguishers=["cpa", "mia"], bins=["auto", 5], experiments=4, seed=3
    )
    words = "--at 10,30 --with cpa,mia --bins auto,5 --experiments 4 --seed 3"
    printed = run_json("compare", *theirs, *words.split())
    for curve, expected in zip(result.results, printed["results"], strict=True):
        assert (curve.distinguisher, curve.bins) == (
            expected["distinguisher"],
            expected.get("bins"),
        )
        for point, numbers in zip(curve.points, expected["points"], strict=True):
            if full_key := numbers.pop("full_key", None):
                assert point.key_rank.log2_upper == full_key["log2_upper"]
                assert point.key_success.high == full_key["high"]
            assert_same(point, numbers)
