"""The search: what it tries, what it reports, and that `--search off` tries nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import oracle
from aes import SBOX, WEIGHT
from attacks import KEY, assert_subkey_matches, attack, leaky_set, save_set
from support import run_json

KEYED = ["--key", KEY.hex()]


def faulty_set():
    leaks, texts = leaky_set(400)
    traces = np.hstack([leaks, np.random.default_rng(1).standard_normal((400, 48))])
    traces[7] = 3
    traces[90] += 5000
    return traces, texts


def test_off_gives_the_textbook_attack(tmp_path):
    traces, texts = faulty_set()
    files = [*save_set(tmp_path, traces, texts), *KEYED]
    outcome = attack(tmp_path, *files, "--search", "off", using="cpa")
    expected = oracle.scores("cpa", traces, texts[:, 0], "hw", "auto")
    assert_subkey_matches(outcome.results[0]["subkeys"][0], outcome.likelihoods[0, 0], expected)
    assert (outcome.report["traces"], outcome.report["dropped"]) == (400, 0)
    assert [tried["stages"] for tried in outcome.report["search"]["tried"]] == [[]]
    searched = run_json("attack", *files, "--with", "cpa")
    assert searched["results"][0]["recovered"]
    assert [tried["stages"] for tried in searched["search"]["tried"]] == [["drop outliers"]]


@pytest.mark.parametrize("job", ["ttest", "snr", "compare"])
def test_off_drops_nothing_in_the_other_jobs(tmp_path, job):
    traces, texts = faulty_set()
    files = save_set(tmp_path, traces, texts)
    np.save(tmp_path / "groups.npy", texts[:, 0] % 2)
    options = {
        "ttest": [files[0], "--groups", tmp_path / "groups.npy"],
        "snr": [*files, *KEYED],
        "compare": [*files, *KEYED, "--with", "cpa", "--at", 100],
    }[job]
    assert run_json(job, *options)["dropped"] == 2
    report = run_json(job, *options, "--search", "off")
    assert (report["dropped"], len(report["search"]["tried"])) == (0, 1)


def test_an_attacks_evidence_is_the_bits_gained_less_the_tries(tmp_path):
    traces, texts = leaky_set(40, noise=3)
    traces = np.hstack([traces, np.random.default_rng(1).standard_normal((40, 48))])
    traces[9] += 5000
    report = run_json("attack", *save_set(tmp_path, traces, texts), *KEYED, "--with", "cpa,lra")
    search = report["search"]
    assert len(search["tried"]) > 1
    gained = 128 - min(result["rank"]["log2_upper"] for result in report["results"])
    assert_allclose(
        search["tried"][search["chosen"]]["evidence_bits"],
        gained - np.log2(2 * len(search["tried"])),
    )


def test_the_evidence_of_the_tests_is_that_of_their_p_values(tmp_path):
    leaks, texts = leaky_set(3000, 1, noise=10)
    traces = np.hstack([leaks, np.random.default_rng(1).standard_normal((3000, 9))])
    files = save_set(tmp_path, traces, texts)
    weights = WEIGHT[SBOX[texts[:, 0] ^ KEY[0]]]
    np.save(tmp_path / "groups.npy", (weights > 4).astype("u1"))
    tested = run_json("ttest", files[0], "--groups", tmp_path / "groups.npy")
    p = stats.ttest_ind(traces[weights > 4, 0], traces[weights <= 4, 0], equal_var=False).pvalue
    assert_allclose(tested["search"]["tried"][0]["evidence_bits"], -np.log2(10 * p), rtol=0.02)
    ratios = run_json("snr", *files, *KEYED, "--subkeys", 0)
    p = stats.f_oneway(*(traces[weights == weight, 0] for weight in np.unique(weights))).pvalue
    # Paulson's approximation errs on the low side so far out.
    assert 0.9 < ratios["search"]["tried"][0]["evidence_bits"] / -np.log2(10 * p) < 1.01


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("keyed", [True, False])
def test_no_candidate_finds_a_leak_in_faulty_noise(tmp_path, seed, keyed):
    random = np.random.default_rng(seed)
    traces = random.standard_normal((800, 40))
    traces[::20] *= 300
    traces += 10 * (random.random(traces.shape) < 0.2)
    files = save_set(tmp_path, traces, leaky_set(800, seed=seed)[1])
    search = run_json("attack", *files, *KEYED * keyed, "--with", "cpa,lra")["search"]
    assert len(search["tried"]) >= 4
    assert (search["found"], search["chosen"]) == (False, 0)


def test_another_target_wins_unless_one_is_named(data):
    command = [
        "attack",
        data / "traces/dpa-v2/dpa_v2_sub.ets",
        "--traces",
        ":4000",
        "--with",
        "cpa",
    ]
    found = run_json(*command)
    assert found["target"] == "aes-last-round-hd"
    assert found["results"] == run_json(*command, "--target", "aes-last-round-hd")["results"]
    named = run_json(*command, "--target", "aes-sbox")
    assert (named["target"], named["verdict"]["found_nothing"]) == ("aes-sbox", True)
