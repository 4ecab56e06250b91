import signal

import numpy as np
import pytest

from support import SANITIZED, assert_refused, run, run_json

# FIPS 197, appendix C.1.
KEY = "000102030405060708090a0b0c0d0e0f"
LAST_ROUND_KEY = "13111d7fe3944a17f307a78b4d2b30c5"
TEXTS = [
    *("--plaintext", "00112233445566778899aabbccddeeff"),
    *("--ciphertext", "69c4e0d86a7b0430d8cdb78070b4c55a"),
]
# Each table's name and log2 rank. The last takes too long under the sanitizers.
PUBLISHED = [(10, 10.67), (21, 21.50), (25, 25.62), (29, 29.34)]


def search(path, scores="log"):
    return ["enumerate", path, "--scores", scores, *TEXTS]


def save(folder, table):
    np.save(folder / "table.npy", table)
    return folder / "table.npy"


def table_of_rank_1000(key):
    """Probabilities under which all but three bytes are known, and 999 keys are likelier."""
    table = np.zeros((16, 256))
    for row, byte in enumerate(bytes.fromhex(key)):
        table[row, byte] = 1
        if row % 7 == 0:
            table[row, byte ^ np.arange(1, 10)] = np.arange(2, 11)
    return table


@pytest.mark.parametrize(("name", "bits"), PUBLISHED[:3] if SANITIZED else PUBLISHED)
def test_finds_published_keys_within_twice_their_rank(data, name, bits):
    result = run_json(*search(data / "scores" / f"hel_{name}.csv"), "--threads", 4)
    assert (result["found"], result["key"]) == (True, KEY)
    assert 2 ** (bits - 1) <= result["tried"] <= 2 ** (bits + 1)


@pytest.mark.parametrize(("key", "options"), [(KEY, []), (LAST_ROUND_KEY, ["--last-round"])])
@pytest.mark.parametrize("isa", ["scalar", "avx2", "avx512"])
def test_answers_with_the_master_key(tmp_path, monkeypatch, isa, key, options):
    monkeypatch.setenv("LEAKRANK_ISA", isa)
    command = [*search(save(tmp_path, table_of_rank_1000(key)), "prob"), *options]
    result = run_json(*command)
    assert result["key"] == KEY
    assert 500 <= result["tried"] <= 1000
    assert run(*command).stdout.startswith(f"Found the master key: {KEY}\n")


def test_not_found_is_a_result(tmp_path):
    command = [*search(save(tmp_path, np.zeros((16, 256)))), "--limit-bits", 12]
    assert run_json(*command) == {"found": False, "key": None, "tried": 4096}
    summary = run(*command).stdout
    assert summary.startswith("Not found.\nTried 4096 keys (2^12.0)")
    assert "proves nothing more" in summary


def test_stops_on_a_signal(tmp_path):
    command = [*search(save(tmp_path, np.zeros((16, 256)))), "--limit-bits", 60]
    done = run(*command, under=["timeout", "--preserve-status", 0.3], status=128 + signal.SIGTERM)
    assert done.stdout == ""


def test_the_refusal_of_a_batch_names_a_way_to_pick_a_table(tmp_path):
    path = save(tmp_path, [table_of_rank_1000(LAST_ROUND_KEY), table_of_rank_1000(KEY)])
    assert_refused(*search(path, "prob"), naming=[f"{path}:0 to {path}:1"])
    for index, key in enumerate([None, KEY]):
        assert run_json(*search(f"{path}:{index}", "prob"), "--limit-bits", 12)["key"] == key


def test_refusals(tmp_path):
    path = save(tmp_path, np.zeros((16, 256)))
    assert_refused(*search(path), "--limit-bits", 63, naming=["63", "62"], status=2)
    assert_refused(*search(path)[:-1], "69c4", naming=["--ciphertext", "32 hex"], status=2)
    assert_refused(*search(path)[:-2], naming=["--ciphertext"], status=2)
    for table, words in [
        (np.zeros((256, 16)), "16 rows"),
        (np.zeros((2, 16, 256)), "2 tables"),
        (np.full((16, 256), np.nan), "NaN"),
    ]:
        assert_refused(*search(save(tmp_path, table)), naming=[path, words])
