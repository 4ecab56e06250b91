"""`aes-add-key`: its two signs, and the text's own leakage, which must neither pass for a key nor
hide one."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from aes import WEIGHT
from attacks import KEY, attack
from ciphers import aes
from support import assert_refused, run, run_json

TARGET = ("--target", "aes-add-key", "--search", "off")
WITH_ZEROS = bytes([0, 0, 0, 255, 0, 1, 128, 254]) + KEY[8:]


def device(key, addition, text, *, traces=500, seed=1, model=WEIGHT, bit_weights=(1,) * 8):
    """Samples 0 to 15 leak the key addition, and 20 to 35 the plaintext."""
    random = np.random.default_rng(seed)
    texts = random.integers(256, size=(traces, 16), dtype=np.uint8)
    key_bytes = np.frombuffer(key, np.uint8)
    samples = random.standard_normal((traces, 40))
    samples[:, :16] += addition * model[texts ^ key_bytes]
    samples[:, 20:36] += text * np.unpackbits(texts[..., None], axis=2) @ np.array(bit_weights)
    ciphertexts = aes(key, texts)[0]
    return {"traces": samples, "plaintexts": texts, "ciphertexts": ciphertexts, "key": key_bytes}


def save(folder, arrays, without=()):
    np.savez(folder / "set.npz", **{name: arrays[name] for name in arrays if name not in without})
    return folder / "set.npz"


def regress(traces, texts, model):
    """One subkey's plain and partial scores for a positive sign, and which guesses are the text."""
    count = len(texts)
    y = model[texts[:, None] ^ np.arange(256)].astype(float)
    signed = np.ptp(model + model[::-1]) == 0

    def correlate(*given):
        basis = np.column_stack([np.ones(count), *given])
        a, b = (each - basis @ np.linalg.lstsq(basis, each, rcond=None)[0] for each in (traces, y))
        return a.T @ b / np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0) + 1e-300)

    def peaks(rho, freedom):
        return -freedom / 2 * np.log1p(-((rho * (abs(rho) if signed else rho)).max(axis=0)))

    rho, likeness = correlate(), np.corrcoef(y.T)[0]
    is_text = abs(likeness) > 1 - 1e-9
    kept = rho[:, 0] ** 2 * (likeness**2).sum() <= 0.75 * (rho**2).sum(axis=1)
    partial = peaks(correlate(y[:, 0])[kept] * ~is_text, count - 3).clip(0)
    return peaks(rho, count), partial, is_text


def expected_scores(traces, texts, model, tests, shown):
    plain, partial, is_text = np.stack([regress(traces, each, model) for each in texts.T], axis=1)
    is_text = is_text.astype(bool)
    if not shown:
        return np.where(is_text, partial.mean(axis=1, where=~is_text, keepdims=True), partial)
    ceiling = math.log(tests) + 3
    ceiling += np.log(len(plain) / (plain > ceiling).sum(axis=0).clip(1))
    excess = (plain - ceiling).max(axis=1, where=is_text, initial=0, keepdims=True)
    return np.where(is_text, np.minimum(plain, ceiling), np.maximum(plain - excess, partial))


@pytest.mark.parametrize(
    ("addition", "text", "power"), [(0, 1, 1), (0.6, 0, 1), (-0.6, 1, 1), (-0.1, 1, 2)]
)
def test_every_guess_matches_a_regression(tmp_path, addition, text, power):
    model = WEIGHT.astype(float) ** power
    arrays = device(WITH_ZEROS, addition, text, model=model)
    np.save(tmp_path / "model.npy", model)
    options = ["--model", f"table:{tmp_path}/model.npy", "--subkeys", "0,5,8,9"]
    outcome = attack(tmp_path, save(tmp_path, arrays, ["key"]), *TARGET, *options, using="cpa")
    assert outcome.results[0]["complement_ties"] == (power == 1)
    texts, tests = arrays["plaintexts"][:, [0, 5, 8, 9]], 40 * (128 if power == 1 else 256)
    expected = expected_scores(arrays["traces"], texts, model, tests, shown=addition != 0)
    assert_allclose(outcome.likelihoods[0], expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("key", [KEY, WITH_ZEROS, bytes(range(16))], ids=bytes.hex)
@pytest.mark.parametrize(("addition", "text"), [(1, 0), (-1, 0), (1, 5), (-1, 5)])
def test_either_sign_is_recovered_beside_a_leaking_text(tmp_path, key, addition, text):
    (result,) = run_json("attack", save(tmp_path, device(key, addition, text)), *TARGET)["results"]
    assert result["recovered"]
    assert result["best_key"] == key.hex()
    assert (result["rank"]["log2_best_case"], result["rank"]["log2_upper"]) == (0, 1)
    for subkey in result["subkeys"]:
        if subkey["best"] not in (0, 255) or not text:
            assert subkey["sample"] == subkey["index"]
            assert subkey["score"] * addition > 0.7


def test_the_rank_counts_the_keys_of_both_signs(tmp_path):
    path = save(tmp_path, device(KEY, -0.07, 0))
    outcome = attack(tmp_path, path, *TARGET, "--subkeys", "0,1", "--bits", 0.01, using="cpa")
    first, second = outcome.likelihoods[0]
    one_sign = first[:, None] + second
    truth = one_sign[KEY[0], KEY[1]]
    assert truth > one_sign[255 - KEY[0], 255 - KEY[1]]
    trials = np.sum(np.stack([one_sign, one_sign[::-1, ::-1]]) >= truth)
    rank = outcome.results[0]["rank"]
    assert 2 < trials < 2**16
    assert rank["log2_lower"] - 1e-9 <= math.log2(trials) <= rank["log2_upper"] + 1e-9
    assert rank["log2_best_case"] <= math.log2(trials - 1) + 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_without_a_key_a_ciphertext_settles_the_sign(tmp_path, sign):
    arrays = device(KEY, sign, 1)
    command = ["attack", save(tmp_path, arrays, ["key"]), *TARGET]
    (result,) = run_json(*command)["results"]
    assert (result["best_key"], result["complement_ties"]) == (KEY.hex(), False)
    save(tmp_path, arrays, ["key", "ciphertexts"])
    (result,) = run_json(*command)["results"]
    assert result["complement_ties"]
    assert result["best_key"] == bytes(byte if sign > 0 else 255 - byte for byte in KEY).hex()
    done = run(*command)
    assert "complement" in done.stdout + done.stderr


@pytest.mark.parametrize(
    "key",
    [bytes(16), b"\xff" * 16, b"\x01" * 16, b"\x0f" * 16, bytes(range(16)), WITH_ZEROS],
    ids=bytes.hex,
)
def test_a_leaking_text_favours_no_key(tmp_path, key):
    """A uniform rank loses 1.44 bits on average, and the choice of sign at most 1."""
    uneven = np.linspace(0.7, 1.3, 8)
    lost = []
    for seed, (text, weights) in enumerate(
        [(0.1, 1), (0.25, 1), (-3, 1), (0.3, uneven), (9, uneven)]
    ):
        arrays = device(key, 0, text, seed=seed, bit_weights=np.ones(8) * weights)
        report = run_json("attack", save(tmp_path, arrays), *TARGET)
        assert report["verdict"]["found_nothing"]
        lost.append(128 - report["results"][0]["rank"]["log2_best_case"])
    assert np.mean(lost) < 4


@pytest.mark.parametrize("name", ["mia", "lra", "window", "joint", "repeated"])
def test_a_distinguisher_that_would_take_the_text_for_a_key_is_refused(tmp_path, name):
    path = save(tmp_path, device(KEY, 1, 0))
    assert_refused("attack", path, *TARGET, "--with", name, naming=[name, "use cpa"], status=2)


@pytest.mark.parametrize("options", [("--traces", "0:3"), ("--model", "bit:2")])
def test_where_the_text_explains_every_guess_all_tie(tmp_path, options):
    report = run_json("attack", save(tmp_path, device(KEY, 1, 0)), *TARGET, *options)
    assert all(subkey["tied"] == 256 for subkey in report["results"][0]["subkeys"])


def test_snr_takes_the_target(tmp_path):
    arrays = device(KEY, 1, 0)
    command = ["snr", save(tmp_path, arrays), *TARGET, "--model", "hw"]
    assert [subkey["sample"] for subkey in run_json(*command)["subkeys"]] == list(range(16))
