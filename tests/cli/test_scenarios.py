"""The scenarios of the whole key: what they leak, and which attacks break them."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from support import SANITIZED, assert_refused, run_json

LAST_ROUND = ("--target", "aes-last-round-hd")
SHIFTED_FROM = [0, 5, 10, 15, 4, 9, 14, 3, 8, 13, 2, 7, 12, 1, 6, 11]


def simulate(folder, *arguments):
    run_json("simulate", *arguments, "-o", folder / "set.npz")
    return folder / "set.npz"


def bits_left(*arguments):
    results = run_json("attack", *arguments)["results"]
    return [result["rank"]["log2_upper"] for result in results]


def last_round_key(key):
    words = key.reshape(4, 4).astype(int)
    for constant in (1, 2, 4, 8, 16, 32, 64, 128, 27, 54):
        words[0] ^= SBOX[np.roll(words[3], -1)] ^ [constant, 0, 0, 0]
        words = np.bitwise_xor.accumulate(words)
    return words.ravel()


def ringing(length):
    time = np.arange(1, length + 1)
    wave = np.exp(-time / 60) * np.sin(2 * np.pi * time / 20)
    return wave / wave.max()


@pytest.mark.parametrize(("seed", "sign", "samples"), [(1, 1, 700), (2, -1, 2000)])
def test_hardware_rings_with_the_last_rounds_toggles(tmp_path, seed, sign, samples):
    options = ("--noise", 0, "--traces", 50, "--seed", seed, "--samples", samples)
    saved = np.load(simulate(tmp_path, "hardware", *options))
    texts, traces = saved["ciphertexts"], saved["traces"]
    state = np.argsort(SBOX)[texts ^ last_round_key(saved["key"])]
    waves = np.zeros((10, samples))
    for wave, edge in zip(waves, samples // 2 - 32 * np.arange(10), strict=True):
        wave[edge:] = sign * ringing(samples - edge) / 6
    toggles = np.linalg.lstsq(waves.T, traces.T, rcond=None)[0]
    assert toggles.T @ waves == pytest.approx(traces, abs=0.05)
    assert toggles[0] == pytest.approx(WEIGHT[state ^ texts[:, SHIFTED_FROM]].sum(1), abs=0.3)
    assert toggles[1:].mean() == pytest.approx(64, abs=1.5)
    assert toggles[1:].var() == pytest.approx(32, rel=0.3)


def test_hardwares_noise_is_coloured_and_has_no_seams(tmp_path):
    noisy, clean = (
        np.load(simulate(tmp_path, "hardware", "--samples", 1100, "--noise", deviation))["traces"]
        for deviation in (3, 0)
    )
    noise = (noisy - clean) / 3
    responses = [ringing(600), np.exp(-np.arange(600) / 20), np.eye(1, 600)[0]]
    for lag in (0, 1, 10, 20, 50):
        expected = np.mean([wave[lag:] @ wave[: 600 - lag] / (wave @ wave) for wave in responses])
        found = np.mean(noise[:, lag:] * noise[:, : 1100 - lag], axis=0)
        assert found.mean() == pytest.approx(expected, abs=0.02)
        assert found == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize(("seed", "samples"), [(1, 700), (2, 700), (3, 20700)])
def test_joint_breaks_hardware_where_cpa_does_not(tmp_path, seed, samples):
    if SANITIZED and samples > 700:
        pytest.skip("too slow under the sanitizers")
    path = simulate(tmp_path, "hardware", "--seed", seed, "--samples", samples)
    cpa, joint = bits_left(path, *LAST_ROUND, "--with", "cpa,joint")
    assert cpa > 60
    assert joint < 8


def test_hardware_cannot_be_attacked_in_the_wrong_round(tmp_path):
    path = simulate(tmp_path, "hardware", "--traces", 10)
    assert_refused("attack", path, "--target", "aes-sbox", naming=["no plaintexts", "aes-sbox"])
    assert run_json("attack", path)["target"].startswith("aes-last-round")


def test_masked_leaks_two_shares(tmp_path):
    saved = np.load(simulate(tmp_path, "masked", "--noise", 0, "--traces", 4000))
    weights = WEIGHT[SBOX[saved["plaintexts"] ^ saved["key"].ravel()]]
    before, mask, masked, after = saved["traces"].reshape(-1, 16, 4).transpose(2, 0, 1)
    assert not before.any()
    assert not after.any()
    assert np.all((mask + masked - weights) % 2 == 0)
    assert np.abs(np.corrcoef(mask.T) - np.eye(16)).max() < 0.08
    for weight in range(2, 7):
        first, second = mask[weights == weight] - 4, masked[weights == weight] - 4
        moments = [first.mean(), second.mean(), np.mean(first * second)]
        assert moments == pytest.approx([0, 0, (4 - weight) / 2], abs=0.12)


def test_only_second_order_breaks_masked(tmp_path):
    path = simulate(tmp_path, "masked", "--noise", 1, "--traces", 1500, "--samples", 32)
    assert min(bits_left(path, "--order", 1)) > 100
    assert min(bits_left(path)) == 0
    assert bits_left(path, "--order", 2, "--with", "cpa") == [0]


def key_ranks(*arguments):
    result = run_json("compare", *arguments)
    assert result["subkeys"] == 16
    return [curve["points"][0]["full_key"]["log2_upper"] for curve in result["results"]]


def test_compare_attacks_the_whole_key_of_hardware():
    options = ("--with", "cpa,joint", "--at", 1000, "--experiments", 1)
    cpa, joint = key_ranks("--scenario", "hardware", *options)
    assert cpa > 60
    assert joint < 8


@pytest.mark.parametrize("on_a_set", [False, True])
def test_compare_breaks_masked_at_second_order(tmp_path, on_a_set):
    subject = ["--scenario", "masked", "--noise", 1]
    if on_a_set:
        subject = [simulate(tmp_path, *subject[1:], "--traces", 2000)]
    options = (*subject, "--with", "cpa", "--at", 1500, "--experiments", 2)
    assert key_ranks(*options, "--order", 1)[0] > 100
    assert key_ranks(*options, "--pair-distance", 1, *["--order", 2] * on_a_set) == [0]


def test_compare_aligns_a_set_and_drops_its_dead_traces(tmp_path):
    arrays = dict(np.load(simulate(tmp_path, "hw", "--noise", 1, "--traces", 101)))
    random = np.random.default_rng(1)
    traces = np.pad(arrays["traces"], ((0, 0), (20, 20))) + 30 * random.standard_normal(140)
    arrays["traces"] = np.array([np.roll(trace, random.integers(-5, 6)) for trace in traces])
    arrays["traces"][7] = 0
    np.savez(tmp_path / "set.npz", **arrays)
    options = (tmp_path / "set.npz", "--with", "cpa", "--experiments", 1, "--at")
    assert key_ranks(*options, 100)[0] > 100
    assert key_ranks(*options, 100, "--align", "40:100") == [0]
    assert run_json("compare", *options, 100)["dropped"] == 1
    assert_refused("compare", *options, 101, naming=["100", "dropped"])


@pytest.mark.parametrize(
    ("scenario", "option", "value"),
    [
        ("hw", "--order", 2),
        ("masked", "--order", 3),
        ("hardware", "--pair-distance", 2),
        ("hardware", "--align", "0:50"),
    ],
)
def test_preprocessing_that_does_not_apply_is_refused(scenario, option, value):
    options = ("--scenario", scenario, "--at", 5, option, value)
    assert_refused("compare", *options, naming=[option], status=2)


@pytest.mark.parametrize("scenario", ["hardware", "masked"])
@pytest.mark.parametrize("name", ["ml", "template"])
def test_distinguishers_that_do_not_apply_are_refused(scenario, name):
    options = ("--scenario", scenario, "--at", 5, "--with", f"cpa,{name}")
    assert_refused("compare", *options, naming=[f"{name} needs"], status=2)
