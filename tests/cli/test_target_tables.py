"""The user's own target and model, from files."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from attacks import KEY, attack, leaky_set, save_set
from support import assert_refused, run, run_json

TABLE = np.random.default_rng(1).integers(256, size=(32, 32))
SUBKEYS = np.array([3, 31, 0, 17, 8], np.uint8)


def device(folder, leakage, role="plaintexts"):
    """Writes a set in which sample i leaks leakage[subkey i, text i]."""
    random = np.random.default_rng(2)
    texts = random.integers(leakage.shape[1], size=(300, len(SUBKEYS)), dtype=np.uint8)
    traces = leakage[SUBKEYS, texts] + random.normal(0, 0.3, texts.shape)
    np.savez(folder / "set.npz", traces=traces, key=SUBKEYS, **{role: texts})
    return folder / "set.npz"


def saved(folder, table, name="t.npy"):
    if name.endswith(".csv"):
        np.savetxt(folder / name, table, "%g", delimiter=",")
    else:
        np.save(folder / name, table)
    return f"table:{folder / name}"


@pytest.mark.parametrize(("name", "role"), [("t.npy", "plaintexts"), ("t.csv", "ciphertexts")])
@pytest.mark.parametrize(
    ("table", "leakage", "model"),
    [(TABLE, WEIGHT[TABLE], "hw"), (TABLE[:, :25] % 5 - 1.5, TABLE[:, :25] % 5 - 1.5, "value")],
)
def test_a_table_recovers_the_key(tmp_path, table, leakage, model, name, role):
    command = ["attack", device(tmp_path, leakage, role), "--target", saved(tmp_path, table, name)]
    report = run_json(*command, "--with", "cpa,mia,lra")
    assert (report["model"], report["key_bits"]) == (model, 25)
    assert report["table"] == {"guesses": 32, "texts": table.shape[1], "uses": role, "doubt": None}
    for result in report["results"]:
        assert result["recovered"]
        assert result["best_key_is_master"]
        assert result["best_key"] == SUBKEYS.tobytes().hex()
    summary = run(*command).stdout
    assert f"32 guesses (rows) by {table.shape[1]} texts (columns)" in summary
    assert role in summary
    assert ("--model value" in summary) == (model == "hw")


def test_compare_takes_a_table(tmp_path):
    command = ["compare", device(tmp_path, WEIGHT[TABLE]), "--target", saved(tmp_path, TABLE)]
    command += ["--with", "cpa", "--at", "30"]
    assert run_json(*command)["results"][0]["points"][0]["success_rate"] == 1
    assert "32 guesses (rows)" in run(*command).stdout


def test_tables_that_spell_out_aes_give_its_scores(tmp_path):
    arguments = [*save_set(tmp_path, *leaky_set(100, 2)), "--subkeys", "0,1", "--key", KEY.hex()]
    expected = attack(tmp_path, *arguments).likelihoods
    table = SBOX[np.arange(256)[:, None] ^ np.arange(256)]
    for options in (
        ["--target", saved(tmp_path, table, "t.csv")],
        ["--model", saved(tmp_path, WEIGHT, "column.csv")],
        ["--model", saved(tmp_path, WEIGHT * 0.5 - 3, "row.npy")],
    ):
        found = attack(tmp_path, *arguments, *options).likelihoods
        assert found == pytest.approx(expected, abs=1e-6)


def test_a_model_needs_only_the_values_that_the_table_has(tmp_path):
    psi = np.array([1, 2, 3, 4, 0, -4, -3, -2, -1])
    command = ["attack", device(tmp_path, psi[TABLE % 9]), "--target", saved(tmp_path, TABLE % 9)]
    report = run_json(*command, "--model", saved(tmp_path, psi, "psi.npy"), "--with", "cpa")
    assert all(subkey["score"] > 0.98 for subkey in report["results"][0]["subkeys"])
    assert_refused(*command, "--model", saved(tmp_path, psi[:8], "psi.npy"), naming=["psi.npy"])


# Leakages that their weights say next to nothing of.
LEVELS = np.array([3, 4, 8, 9, 10])[TABLE % 5]


@pytest.mark.parametrize(
    ("table", "leakage", "advice"),
    [
        (TABLE.T, WEIGHT[TABLE], "transposed"),
        (LEVELS, LEVELS, "--model value"),
        (LEVELS.T, LEVELS, "guesses, and with --model"),
    ],
)
def test_a_misread_table_is_found_out(tmp_path, table, leakage, advice):
    command = ["attack", device(tmp_path, leakage), "--target", saved(tmp_path, table)]
    command += ["--with", "cpa"]
    summary = run(*command).stdout
    headline, warning = summary.splitlines()[:2]
    assert headline.startswith("Verdict: 0.0 of 25 bits left")
    assert ("(transposed) is read as" in summary) == ("transposed" in warning)
    assert warning.startswith("WARNING")
    assert advice in warning
    assert advice in run(*command, "--json").stderr
    report = run_json(*command, "--require-bits", 0, "--curve", 3, status=3)
    assert advice in report["table"]["doubt"]
    assert report["model"] == ("value" if "--model" in advice else "hw")
    assert report["verdict"]["log2_upper"] == report["results"][0]["curve"][-1]["log2_upper"] == 0
    assert report["results"][0]["best_key"] == SUBKEYS.tobytes().hex()


def test_a_masked_device_is_found_out_under_a_transposed_table(tmp_path):
    random = np.random.default_rng(3)
    texts, masks = random.integers(32, size=(1500, 5)), random.integers(256, size=(1500, 5))
    traces = random.normal(WEIGHT[np.hstack([masks, masks ^ TABLE[SUBKEYS, texts]])], 0.3)
    np.savez("set.npz", traces=traces, plaintexts=texts.astype("u1"), key=SUBKEYS)
    command = ["attack", "set.npz", "--with", "cpa", "--target", saved(tmp_path, TABLE.T)]
    assert run_json(*command)["verdict"]["log2_upper"] == 0
    pinned = run_json(*command, "--order", 1, "--require-bits", 10, status=3)
    assert pinned["verdict"]["log2_upper"] > 10
    assert "second order leaves only 0.0 bits" in pinned["gate"]["reasons"][0]


def test_noise_casts_no_doubt_on_a_table(tmp_path):
    command = ["attack", device(tmp_path, 0 * TABLE), "--target", saved(tmp_path, TABLE)]
    assert run_json(*command)["table"]["doubt"] is None


@pytest.mark.parametrize(
    ("option", "table", "words"),
    [
        ("--target", np.ones((4097, 32)), "4097 x 32"),
        ("--target", np.ones(32), "1 x 32"),
        ("--target", np.ones((2, 32, 32)), "2 tables"),
        ("--target", np.array([[1, np.nan], [2, 3]]), "row 0, column 1"),
        ("--target", TABLE[:, :20], "texts 0 to 19"),
        ("--target", TABLE[:20], "guesses 0 to 19"),
        ("--model", np.ones((128, 2)), "128 x 2"),
        ("--model", np.ones(257), "257 entries"),
        ("--model", np.zeros(256), "every value is 0"),
    ],
)
def test_a_bad_table_is_refused_by_name(tmp_path, option, table, words):
    arguments = [device(tmp_path, TABLE), option, saved(tmp_path, table)]
    assert_refused("attack", *arguments, naming=["t.npy", words])


def test_ragged_and_missing_files_are_refused(tmp_path):
    command = ["attack", device(tmp_path, TABLE), "--target", f"table:{tmp_path / 't.csv'}"]
    assert_refused(*command, naming=["t.csv"])
    (tmp_path / "t.csv").write_text("7,3,5\n4,9\n")
    assert_refused(*command, naming=["t.csv", "row 1 has 2 values"])


@pytest.mark.parametrize("option", ["--target", "--model"])
def test_an_output_may_not_replace_a_table(tmp_path, option):
    arguments = [device(tmp_path, TABLE), option, saved(tmp_path, TABLE)]
    assert_refused("attack", *arguments, "--save-scores", tmp_path / "t.npy", naming=["t.npy"])
    assert (np.load(tmp_path / "t.npy") == TABLE).all()
