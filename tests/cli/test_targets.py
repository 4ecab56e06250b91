"""Each cipher's targets recover a key that numpy simulated, and the keys of public sets."""

import shlex

import numpy as np
import pytest

from aes import WEIGHT
from ciphers import aes, des, present
from support import assert_refused, run, run_json

KEY = np.random.default_rng(5).bytes(32)


def simulate(folder, cipher, key_size, target, keep=("plaintexts", "ciphertexts", "key")):
    """Sample i leaks the weight of subkey i's value."""
    random = np.random.default_rng(1)
    plaintexts = random.integers(256, size=(300, 16 if cipher is aes else 8), dtype=np.uint8)
    ciphertexts, values = cipher(KEY[:key_size], plaintexts)
    traces = WEIGHT[values[target]] + random.normal(0, 0.4, values[target].shape)
    key = np.frombuffer(KEY[:key_size], np.uint8)
    arrays = {"plaintexts": plaintexts, "ciphertexts": ciphertexts, "key": key}
    np.savez(folder / "set.npz", traces=traces, **{name: arrays[name] for name in keep})
    return folder / "set.npz"


@pytest.mark.parametrize(
    ("cipher", "key", "plaintext", "ciphertext"),
    [
        (aes, bytes(range(32)).hex(), bytes(range(0, 256, 17)).hex(), "8ea2b7ca516745bf"),
        (des, "7ca110454a1a6e57", "01a1d6d039776742", "690f5b0d9a26939b"),
        (present, "ff" * 10, "00" * 8, "e72c46c0f5945049"),
    ],
)
def test_the_simulation_passes_published_vectors(cipher, key, plaintext, ciphertext):
    texts = np.frombuffer(bytes.fromhex(plaintext), np.uint8)[None]
    assert cipher(bytes.fromhex(key), texts)[0].tobytes().hex().startswith(ciphertext)


@pytest.mark.parametrize(
    ("cipher", "key_size", "target", "bits"),
    [
        *[
            (aes, size, target, (128, 8 * size))
            for size in (16, 24, 32)
            for target in ("aes-sbox", "aes-sbox-hd", "aes-last-round", "aes-last-round-hd")
        ],
        (des, 8, "des-sbox", (48, 56)),
        (des, 8, "des-round-hd", (48, 56)),
        (present, 10, "present-sbox", (64, 80)),
        (present, 16, "present-sbox", (64, 128)),
    ],
)
def test_every_distinguisher_recovers_the_key(tmp_path, cipher, key_size, target, bits):
    path = simulate(tmp_path, cipher, key_size, target)
    report = run_json("attack", path, "--target", target, "--with", "cpa,mia,lra")
    assert (report["key_bits"], report["all_key_bits"]) == bits
    assert report["assumed_cipher"] is None
    for result in report["results"]:
        # S4(x ^ 0x2f) is S4(x) with its bits moved and flipped, which a linear fit cannot see.
        tied = [3] if (target, result["distinguisher"]) == ("des-sbox", "lra") else []
        assert result["tied_subkeys"] == tied
        ranks = [(subkey["best_case_rank"], subkey["rank"]) for subkey in result["subkeys"]]
        assert ranks == [(1, 1 + (i in tied)) for i in range(len(ranks))]
        assert all(subkey["sample"] == subkey["index"] for subkey in result["subkeys"])
        # A pair of texts gives up to 16 bits. Under the tie, the best guess may be the wrong one.
        whole = bits[1] - bits[0] <= 16
        assert result["best_key_is_master"] == whole or tied
        assert (result["best_key"] == KEY[:key_size].hex()) == result["best_key_is_master"]


def test_without_a_key_aes_128_is_assumed_aloud(tmp_path):
    path = simulate(tmp_path, aes, 16, "aes-last-round", keep=["ciphertexts"])
    command = ["attack", path, "--target", "aes-last-round", "--with", "cpa"]
    assert run_json(*command)["assumed_cipher"] == "AES-128"
    summary = run(*command).stdout
    assert "AES-128 is assumed" in summary
    assert f"best key {KEY[:16].hex()}" in summary


def test_des_ignores_parity_and_says_what_it_covers(tmp_path):
    path = simulate(tmp_path, des, 8, "des-sbox", keep=["plaintexts"])
    key = bytes(byte ^ 1 for byte in KEY[:8]).hex()
    command = ["attack", path, "--target", "des-sbox", "--with", "cpa"]
    summary = run(*command, "--key", key).stdout
    for words in ("0.0 of 48 bits", "48 of the key's 56 bits", "first round key"):
        assert words in summary
    assert "48 of the key's 56 bits" in run(*command).stdout
    assert_refused(*command, "--key", KEY[:10].hex(), naming=["--key", "DES key has 8"])


@pytest.mark.parametrize(
    ("cipher", "key_size", "target", "keep"),
    [
        (aes, 16, "aes-last-round-hd", ["ciphertexts", "key"]),
        (aes, 16, "aes-last-round", ["ciphertexts", "key"]),
        (des, 8, "des-round-hd", ["plaintexts", "key"]),
        (des, 8, "des-sbox", ["plaintexts", "key"]),
        (des, 8, "des-sbox", ["plaintexts", "ciphertexts", "key"]),
        (present, 10, "present-sbox", ["plaintexts", "key"]),
        (present, 16, "present-sbox", ["plaintexts", "ciphertexts", "key"]),
    ],
)
def test_info_ends_with_an_attack_that_finds_the_target(tmp_path, cipher, key_size, target, keep):
    done = run("info", simulate(tmp_path, cipher, key_size, target, keep))
    assert done.stderr == ""
    command = shlex.split(done.stdout.splitlines()[-1])
    attack = run_json(*command[1:], "--with", "cpa")
    assert attack["target"] == target
    assert attack["results"][0]["recovered"]


@pytest.mark.parametrize(
    ("cipher", "key_size", "target"),
    [(des, 8, "des-sbox"), (present, 10, "present-sbox"), (present, 16, "present-sbox")],
)
def test_a_key_that_does_not_fit_the_texts_is_pointed_out(tmp_path, cipher, key_size, target):
    path = simulate(tmp_path, cipher, key_size, target, keep=["plaintexts", "ciphertexts"])
    command = ["attack", path, "--target", target, "--with", "cpa", "--key"]
    assert run(*command, KEY[:key_size].hex()).stderr == ""
    assert cipher.__name__.upper() in run(*command, KEY[-key_size:].hex()).stderr


def test_the_hardware_aes_of_dpa_contest_v2(data):
    path = data / "traces" / "dpa-v2" / "dpa_v2_sub.ets"
    command = ["attack", path, "--target", "aes-last-round-hd", "--with", "cpa,mia"]
    cpa, mia = run_json(*command)["results"]
    assert cpa["best_key"] == mia["best_key"] == "0000000000000003243f6a8885a308d3"
    assert bytes(s["best"] for s in cpa["subkeys"]).hex() == "539fb188407e2b3f2d5a245f50febee1"
    assert cpa["subkeys"][0]["score"] == pytest.approx(0.062, abs=5e-4)
    assert cpa["subkeys"][0]["sample"] == 33


def test_inspectors_simulated_des(data):
    key = "1c764a2af6e0322e"
    path = data / "formats" / "trs" / f"des_enc_{key}.trs"
    texts = ["--plaintexts", f"{path}:data:0:8", "--ciphertexts", f"{path}:data:8:16"]
    done = run("attack", path, *texts, "--key", key, "--target", "des-sbox", "--with", "cpa")
    assert f"best key {key}" in done.stdout
    assert "disagree" not in done.stderr
