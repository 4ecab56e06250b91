"""A large table's texts and keys, in the files that users save."""

import numpy as np
import pytest

from support import assert_refused, run, run_json

Q, SUBKEYS = 331, 70
TABLE = ["--target", "table:table.npy", "--with", "cpa", "--search", "off"]


@pytest.fixture
def key(tmp_path, monkeypatch):
    """The traces, their samples and the subkeys are equally many, which tempts a transposition."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    key, texts = random.integers(1, Q, SUBKEYS), random.integers(0, Q, (SUBKEYS, SUBKEYS))
    weights = np.array([value.bit_count() for value in range(Q)])
    traces = weights[key * texts % Q] + random.normal(0, 0.5, texts.shape)
    np.save("table.npy", np.outer(range(Q), range(Q)) % Q)
    np.savez("set.npz", traces=traces, plaintexts=texts.astype(np.int16), key=key)
    np.savez("doubles.npz", traces=traces, ciphertexts=texts * 1.0, key=key[:, None] * 1.0)
    np.save("traces.npy", traces)
    np.save("key.npy", key[:, None])
    np.savetxt("texts.csv", texts, "%d", ",")
    np.savetxt("row.csv", key[None], "%d", ",")
    np.savetxt("column.txt", key, "%d")
    for name, rows in ("a.npz", slice(30)), ("b.npz", slice(30, None)):
        np.savez(name, traces=traces[rows], plaintexts=texts[rows], key=key)
    return key


@pytest.mark.parametrize(
    "files",
    [
        "set.npz",
        "doubles.npz",
        "a.npz b.npz",
        "set.npz --key key.npy",
        "traces.npy --plaintexts texts.csv --key row.csv",
        "traces.npy --plaintexts texts.csv --key column.txt",
    ],
)
def test_files(key, files):
    result = run_json("attack", *files.split(), *TABLE)["results"][0]
    assert result["recovered"]
    assert result["best_key"] == key.astype(">u2").tobytes().hex()


def test_the_summary_is_short_and_the_report_whole(key):
    summary = run("attack", "set.npz", *TABLE, "--report", "page.html", "--report-key").stdout
    assert "70 of 70 subkeys are found" in summary
    assert f"best key {key[0]} {key[1]} " in summary
    assert "16 least sure of the 70" in summary
    with open("page.html") as page:
        assert " ".join(map(str, key)) in page.read()


def test_another_key_than_the_sets_is_pointed_out(key):
    np.save("other.npy", key[::-1])
    assert "differs from the set's" in run("attack", "set.npz", *TABLE, "--key", "other.npy").stderr


def test_compare_declines(key):
    assert_refused("compare", "set.npz", "--at=9", *TABLE, naming=["compare takes only"], status=2)
