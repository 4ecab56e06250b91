"""A slip that makes a broken device look safe is called out, and sound input is not."""

import numpy as np
import pytest

from attacks import KEY, leaky_set, save_set
from support import run, run_json

HEL_KEY = bytes(range(16))


def warning_of(*command):
    """The same warning, or none, must stand in the summary and beside the JSON."""
    lines = [line for line in run(*command).stdout.splitlines() if line.startswith("WARNING: ")]
    warnings = [line.removeprefix("WARNING: ").removesuffix(".") for line in lines]
    errors = run(*command, "--json", "--quiet").stderr
    assert errors == "".join(f"leakrank: warning: {warning}\n" for warning in warnings)
    return "".join(warnings)


def rank(scores, kind, key=KEY):
    np.save("t.npy", scores)
    return ["rank", "t.npy", "--scores", kind, "--key", key.hex()]


def logs(lead, seed=1):
    table = np.random.default_rng(seed).standard_normal((16, 256))
    table[range(16), list(KEY)] += lead
    return table - np.log(np.exp(table).sum(axis=1, keepdims=True))


def as_kind(table, kind):
    return {"log": table, "cost": -table, "prob": np.exp(table)}[kind]


def bits_left(command):
    return run(*command).stdout.split()[1]


@pytest.mark.parametrize(
    ("kind", "asked"), [("log", "cost"), ("cost", "log"), ("cost", "prob"), ("prob", "cost")]
)
def test_a_flipped_sign_is_ranked_as_asked_and_called_out(kind, asked):
    scores = as_kind(logs(2.5), kind)
    right = bits_left(rank(scores, kind))
    warning = warning_of(*rank(scores, asked))
    assert "sign were flipped" in warning
    assert f"With --scores {kind}, t.npy has only {right} bits" in warning
    assert run_json(*rank(scores, asked))["log2_upper"] > 127


def test_one_telling_table_exposes_a_flipped_batch_and_files_are_counted():
    command = rank([logs(0), logs(3), logs(0, seed=2)], "cost")
    assert "t.npy, table 1 has only" in warning_of(*command)
    assert "2 files are in doubt" in warning_of(*command, "t.npy")


def test_probabilities_given_as_logarithms():
    warning = warning_of(*rank(np.exp(logs(30)), "log"))
    assert "like probabilities" in warning
    assert "bits left" not in warning


def test_published_probabilities_given_as_logarithms(data):
    table = np.loadtxt(data / "scores" / "hel_25.csv", delimiter=",", usecols=range(256))
    warning = warning_of(*rank(np.exp(table), "log", HEL_KEY))
    assert "like probabilities" in warning
    assert f"only {bits_left(rank(np.exp(table), 'prob', HEL_KEY))} bits" in warning


@pytest.mark.parametrize("kind", ["log", "cost", "prob"])
def test_clear_leaders_contradict_a_mistyped_key(kind):
    scores = as_kind(logs(30), kind)
    assert warning_of(*rank(scores, kind)) == ""
    warning = warning_of(*rank([as_kind(logs(2), kind), scores], kind, KEY[:5] + b"\0" + KEY[6:]))
    assert warning.startswith("the key or")
    assert warning.endswith("in row 5 of t.npy, table 1")


@pytest.mark.parametrize(
    ("scale", "kind"), [(1, "log"), (1e4, "log"), (1, "prob"), (0.01, "cost"), (1e4, "cost")]
)
def test_sound_tables_raise_no_warning_on_any_scale(scale, kind):
    tables = np.array([logs(2, seed) for seed in range(5)])
    assert warning_of(*rank(as_kind(scale * tables, kind), kind)) == ""


def test_published_tables_raise_no_warning(data):
    paths = sorted((data / "scores").glob("hel_*.csv"))
    assert warning_of("rank", *paths, "--scores", "log", "--key", HEL_KEY.hex()) == ""


def test_scores_of_noise_find_nothing():
    assert warning_of(*rank(logs(0), "log")).startswith("nothing was found")


def test_texts_off_by_one_row_find_nothing(tmp_path):
    traces, texts = leaky_set(200)
    command = ["attack", *save_set(tmp_path, traces[1:], texts[:-1]), "--key", KEY.hex()]
    warning = warning_of(*command)
    assert warning.startswith("nothing was found")
    assert "leakrank info" in warning
    assert run_json(*command)["verdict"]["found_nothing"]


@pytest.mark.parametrize("subkeys", ["0:16", "0"])
def test_one_leaking_byte_is_a_finding(tmp_path, subkeys):
    files = save_set(tmp_path, *leaky_set(200, samples=1))
    command = ["attack", *files, "--key", KEY.hex(), "--subkeys", subkeys]
    assert warning_of(*command) == ""
    assert not run_json(*command)["verdict"]["found_nothing"]


def test_probabilities_that_underflowed_are_not_said_to_hold_nothing():
    scores = np.exp(logs(3))
    scores[0] = 0
    assert warning_of(*rank(scores, "prob")) == ""


def test_an_attack_in_which_every_guess_ties_says_just_that(tmp_path):
    files = save_set(tmp_path, *leaky_set(200))
    command = ["attack", *files, "--key", KEY.hex(), "--traces", "0:8", "--with"]
    summary = run(*command, "lra").stdout
    assert summary.startswith("No verdict: every guess ties.")
    assert "bits left" not in summary
    assert "WARNING" not in summary
    assert "every guess ties" in run(*command, "lra", "--require-bits", 1, status=3).stderr
    run(*command, "cpa,lra", "--require-bits", 1, status=3)
    assert run_json(*command, "lra")["verdict"]["all_tie"]
    assert run_json(*command, "lra,cpa")["verdict"] == run_json(*command, "cpa")["verdict"]


def test_a_tie_in_one_subkey_counts_for_the_attacker(tmp_path):
    traces, texts = leaky_set(200)
    texts[:, 0] = 0
    files = save_set(tmp_path, traces, texts)
    summary = run("attack", *files, "--key", KEY.hex(), "--with", "cpa").stdout
    assert summary.startswith("Verdict: 0.0 of 128 bits left (cpa).\n")
    assert "best case among tied keys" in summary.splitlines()[1]
    assert "2^0.0 if ties" in summary
    assert "guesses tie in subkey 0" in summary
