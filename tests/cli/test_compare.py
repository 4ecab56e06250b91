"""`compare` on scenarios and sets: its sums, its intervals and its refusals."""

import math

import numpy as np
import pytest

from aes import WEIGHT
from ciphers import aes
from support import assert_refused, run, run_json

PSI = ["compare", "--scenario", "psi", "--experiments", 30]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    path = tmp_path_factory.mktemp("compare") / "set.npz"
    run("simulate", "hw", "--traces", 130, "--samples", 16, "--noise", 1.5, "-o", path)
    return path


def points_of(*arguments):
    return [result["points"] for result in run_json(*arguments)["results"]]


def assert_wilson(point, experiments):
    """Its ends are the rates from which the observed one lies 1.96 standard errors away."""
    assert point["low"] <= point["success_rate"] <= point["high"]
    assert point["low"] < point["high"]
    for end in point["low"], point["high"]:
        error = math.sqrt(end * (1 - end) / experiments)
        assert abs(end - point["success_rate"]) == pytest.approx(1.959964 * error, abs=1e-6)


def test_curves_together_equal_curves_alone():
    options = "--with", "ML, mia,lra,cpa", "--bins", "auto,width:2.5,4", "--lra-degree", "2,1"
    results = run_json(*PSI, *options, "--at", "45,12,45")["results"]
    assert [(r["distinguisher"], r.get("bins"), r.get("degree")) for r in results] == [
        ("ml", None, None),
        *[("mia", bins, None) for bins in ("auto", "width:2.5", "4")],
        *[("lra", None, degree) for degree in (2, 1)],
        ("cpa", None, None),
    ]
    for result in results:
        alone = "--with", result["distinguisher"], "--bins", result.get("bins", "auto")
        for point, traces in zip(result["points"], (12, 45), strict=True):
            degree = "--lra-degree", result.get("degree", 1)
            assert points_of(*PSI, *alone, *degree, "--at", traces) == [[point]]
            assert_wilson(point, 30)


@pytest.mark.parametrize("experiments", [None, 3, 7])
def test_only_the_seed_changes_the_answer(measured, experiments):
    on_set = ["compare", measured, "--experiments", experiments, "--with", "cpa"]
    command = [*(on_set if experiments else PSI), "--at", "3,40"]
    expected = run_json(*command, "--threads", 1)
    for threads in 2, 9:
        assert run_json(*command, "--threads", threads) == expected
    assert (run_json(*command, "--seed", 2) == expected) == (expected["sampling"] == "disjoint")


def test_ties_share_the_success():
    """One clean trace of one bit leaves the likelihood 8 of 16 guesses, and the others all 16."""
    command = "compare", "--scenario", "two-level", "--noise", 0, "--at", 1, "--experiments", 20
    points = [curve[0] for curve in points_of(*command, "--with", "ml,cpa,mia")]
    found = [(point["success_rate"], point["guessing_entropy"]) for point in points]
    assert found == [(1 / 8, 4.5), (1 / 16, 8.5), (1 / 16, 8.5)]


def test_disjoint_subsets_are_attacks_on_runs_of_traces(measured):
    common = measured, "--with", "cpa", "--subkeys", "2:6", "--samples", "1:9"
    found = run_json("compare", *common, "--traces", "10:", "--at", "15,40", "--experiments", 3)
    assert (found["sampling"], found["traces"]) == ("disjoint", 120)
    for point in found["results"][0]["points"]:
        runs = [f"{first}:{first + point['traces']}" for first in (10, 50, 90)]
        attacks = [run_json("attack", *common, "--traces", rows)["results"][0] for rows in runs]
        ranks = np.array([[subkey["rank"] for subkey in one["subkeys"]] for one in attacks])
        assert point["success_rate"] == pytest.approx(np.mean(ranks == 1))
        assert point["guessing_entropy"] == pytest.approx(ranks.mean())
        key = point["full_key"]
        assert key["success_rate"] == pytest.approx(np.mean((ranks == 1).all(axis=1)))
        for bound in "log2_lower", "log2_upper", "log2_best_case":
            assert key[bound] == pytest.approx(np.mean([one["rank"][bound] for one in attacks]))
        assert_wilson(point, 3)
        assert_wilson(key, 3)


def test_overlapping_subsets_add_no_confidence(measured):
    common = measured, "--with", "cpa", "--traces", "100:130", "--samples", "2:"
    found = run_json("compare", *common, "--at", "10,30", "--experiments", 25)
    assert found["sampling"] == "resampled"
    third, whole = found["results"][0]["points"]
    assert_wilson(third, 1 / (1 / 3 + 2 / 3 / 25))
    assert_wilson(whole, 1)
    # Without replacement, a subset of all the traces is the set itself.
    subkeys = run_json("attack", *common)["results"][0]["subkeys"]
    assert whole["guessing_entropy"] == pytest.approx(np.mean([one["rank"] for one in subkeys]))


def test_a_set_beyond_the_memory_gives_the_same_answer(tmp_path):
    run("simulate", "hw", "--traces", 1500, "--samples", 4000, "-o", tmp_path / "big.npz")
    command = "compare", tmp_path / "big.npz", "--with", "cpa", "--subkeys", 3, "--at", "30,100"
    command += "--experiments", 16
    assert run_json(*command, "--memory", "40M") == run_json(*command)


@pytest.mark.parametrize("experiments", [3, 4])
def test_a_bad_sample_is_named_by_its_place_in_the_file(measured, tmp_path, experiments):
    arrays = dict(np.load(measured))
    arrays["traces"][97, 5] = np.nan
    np.savez(tmp_path / "bad.npz", **arrays)
    options = "--traces", "10:", "--samples", "3:", "--at", 40, "--experiments", experiments
    assert_refused("compare", tmp_path / "bad.npz", *options, naming=["bad.npz", " 97", " 5"])


def test_the_table_shows_what_the_json_holds(measured):
    command = "compare", measured, "--with", "cpa,mia", "--at", "20,60", "--experiments", 3
    lines = run(*command).stdout.splitlines()
    assert lines[0].startswith("Verdict:")
    assert lines[0].endswith("60 traces (cpa).")
    assert "3 experiments on resampled subsets of 130 traces" in lines
    rows = [line.split()[:2] for line in lines if line.startswith(" " * 8)]
    points = [point for curve in points_of(*command) for point in curve]
    assert rows == [[str(p["traces"]), f"{100 * p['success_rate']:.1f}%"] for p in points]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--at"),
        (["--at", "10,,20"], "--at"),
        (["--at", "0"], "--at"),
        (["--at", ",".join(map(str, range(1, 1100)))], "1024"),
        (["--at", 5, "--with", "ml,ML"], "twice"),
        (["--at", 5, "--with", "mle"], ", ml"),
        (["--at", 5, "--bins", "auto,width:0"], "--bins"),
        (["--at", 5, "--lra-degree", "1,5"], "degree"),
        (["--at", 5, "--noise", "1e40"], "noise"),
        (["--at", 5, "--model=value"], "--model"),
        (["--at", 5, "--traces", "0:5"], "--traces"),
        (["--at", 5, "set.npz"], "--scenario"),
    ],
)
def test_bad_usage_is_refused(options, words):
    assert_refused(*PSI, *options, naming=[words], status=2)


def test_a_set_needs_a_key_and_enough_traces(measured, tmp_path):
    assert_refused("compare", "--at", 5, naming=["--scenario"], status=2)
    assert_refused("compare", measured, "--at", 5, "--with", "ml", naming=["law"], status=2)
    assert_refused("compare", measured, "--at", 131, naming=["131", "130"])
    arrays = np.load(measured)
    np.savez(tmp_path / "bare.npz", traces=arrays["traces"], plaintexts=arrays["plaintexts"])
    assert_refused("compare", tmp_path / "bare.npz", "--at", 5, naming=["--key"])


@pytest.mark.parametrize(
    ("target", "order", "offset"),
    [("aes-last-round", 1, 0), ("aes-sbox", 2, 0), ("aes-sbox", 1, 60)],
)
def test_a_set_is_compared_where_it_leaks(target, order, offset):
    random = np.random.default_rng(1)
    key, texts = (
        random.integers(256, size=16, dtype=np.uint8),
        random.integers(256, size=(800, 16), dtype=np.uint8),
    )
    ciphertexts, values = aes(key.tobytes(), texts)
    masks = random.integers(256, size=(800, 2)) * (order == 2)
    traces = random.normal(0, 0.3, (800, 24)) + random.normal(0, offset, (800, 1))
    traces[:, :4] += WEIGHT[np.hstack([masks, masks ^ values[target][:, :2]])]
    np.savez("set.npz", traces=traces, plaintexts=texts, ciphertexts=ciphertexts, key=key)
    command = ["compare", "set.npz", "--with=cpa", "--subkeys=0:2", "--at=400", "--experiments=2"]
    assert points_of(*command, "--search=off")[0][0]["success_rate"] == 0
    report = run_json(*command)
    assert (report["target"], report["order"]) == (target, order)
    assert report["results"][0]["points"][0]["success_rate"] == 1
