"""Templates learn from a profile, and agree with the textbook's where that has traces enough."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.special import logsumexp

from aes import SBOX, WEIGHT
from attacks import KEY, attack
from ciphers import aes, des, present
from support import assert_refused, run, run_json

OTHER_KEY = bytes(range(16))


def device(traces, key=None, seed=0, noise=1.0, samples=100, text_leak=0.0):
    """Subkey i leaks at sample 6i + 2 and its text at 6i + 3. Without a key, keys vary."""
    random = np.random.default_rng(seed)
    texts, keys = random.integers(256, size=(2, traces, 16), dtype=np.uint8)
    keys = np.array(list(key), np.uint8) if key else keys
    measured = noise * lfilter([0.44], [1, -0.9], random.standard_normal((traces, samples)))
    measured[:, 2:96:6] += WEIGHT[SBOX[texts ^ keys]]
    measured[:, 3:96:6] += text_leak * WEIGHT[texts]
    return {"traces": measured, "plaintexts": texts, "key": keys}


def save(folder, attacked, profile):
    np.savez(folder / "attacked.npz", **attacked)
    np.savez(folder / "profile.npz", **profile)
    return [folder / "attacked.npz", "--profile", folder / "profile.npz"]


def template(folder, attacked, profile, *more):
    return attack(folder, *save(folder, attacked, profile), *more, using="template")


def bits_left(outcome):
    return outcome.results[-1]["rank"]["log2_upper"]


@pytest.mark.parametrize(("traces", "offset"), [(1, 0), (12, 0), (12, 30)])
def test_likelihoods_match_numpy(tmp_path, traces, offset):
    random = np.random.default_rng(1)
    table = np.array([random.permutation(8) for _ in range(8)])
    means, mixing = random.normal(size=(8, 3)), np.eye(3) + 0.3 * random.normal(size=(3, 3))
    texts, keys = random.integers(8, size=(2, 40000 + traces, 1), dtype=np.uint8)
    keys[:traces] = 5
    values = table[keys[:, 0], texts[:, 0]]
    x = 1000 + means[values] + random.normal(size=(len(values), 3)) @ mixing
    x[:traces] += offset
    np.save(tmp_path / "table.npy", table)
    sets = [
        {"traces": x[rows], "plaintexts": texts[rows], "key": keys[rows]}
        for rows in (slice(traces), slice(traces, None))
    ]
    del sets[0]["key"]
    found = template(tmp_path, *sets, "--target", f"table:{tmp_path / 'table.npy'}").likelihoods

    learnt = np.array([x[traces:][values[traces:] == value].mean(axis=0) for value in range(8)])
    pooled = np.cov((x - learnt[values])[traces:].T)
    residuals = (x[:traces] - learnt[table[:, texts[:traces, 0]]]).reshape(8, -1)
    slope = np.cov(learnt[values[traces:]].T, WEIGHT[values[traces:]])[:3, 3]
    along = np.outer(slope, slope) / (slope @ np.linalg.solve(pooled, slope))
    scales = [(0, 1), *((10.0**power, 1 / 24) for power in range(-3, 9))]  # wider ones add nothing
    offsets = [(scale * pooled, weight / 2) for scale, weight in scales]
    for (one, weight), (rest, other_weight) in itertools.product(scales, repeat=2):
        offsets.append((one * along + rest * (pooled - along), weight * other_weight / 4))
    terms = []
    for spread, weight in offsets:
        covariance = np.kron(np.eye(traces), pooled) + np.kron(np.ones((traces, traces)), spread)
        distances = (residuals * np.linalg.solve(covariance, residuals.T).T).sum(axis=1)
        terms.append(np.log(weight) - (distances + np.linalg.slogdet(covariance)[1]) / 2)
    expected = logsumexp(terms, axis=0)
    assert np.ptp(expected) > 3
    assert_allclose(found[0, 0], expected - expected.max(), rtol=0.005, atol=0.02)


@pytest.mark.parametrize("key", [None, OTHER_KEY])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_small_profile_beats_cpa(tmp_path, key, offset):
    attacked = device(12, KEY, 1, noise=2, samples=1000)
    attacked["traces"] += offset
    files = save(tmp_path, attacked, device(300, key, noise=2, samples=1000))
    outcome = attack(tmp_path, *files, using="cpa,template")
    assert outcome.results[0]["rank"]["log2_lower"] > 60
    assert bits_left(outcome) < 5
    assert outcome.results[1]["profile"]["far"] == (offset > 0)
    assert [one["sample"] for one in outcome.results[1]["subkeys"]] == list(range(2, 96, 6))


def test_leaking_texts_do_not_favour_the_profiles_key(tmp_path):
    attacked, profile = device(30, KEY, 1, text_leak=3), device(5000, OTHER_KEY, text_leak=3)
    assert bits_left(template(tmp_path, attacked, profile)) == 0


def test_scores_depend_on_neither_key_nor_threads_nor_memory(tmp_path):
    attacked, profile = device(1500, KEY, 1, samples=600), device(1500, samples=600)
    options = [("--threads", 1), ("--key", "00" * 16, "--threads", 3), ("--memory", "16M")]
    first, second, third = (
        template(tmp_path, attacked, profile, "--poi", 4, *more).likelihoods for more in options
    )
    assert np.array_equal(first, second)
    assert_allclose(first, third, rtol=1e-8)


def test_a_table_of_leakages(tmp_path):
    table = WEIGHT[SBOX[np.arange(256)[:, None] ^ np.arange(256)]]
    np.save(tmp_path / "table.npy", table + np.random.default_rng(0).normal(0, 0.01, table.shape))
    target = ("--target", f"table:{tmp_path / 'table.npy'}")
    assert bits_left(template(tmp_path, device(20, KEY, 1), device(500), *target)) == 0


@pytest.mark.parametrize("gain", [-1, 5, -0.1])
def test_another_gain_or_polarity_costs_nothing(tmp_path, gain):
    attacked, profile = device(14, KEY, 1), device(2000)
    assert bits_left(template(tmp_path, attacked, profile)) == 0
    attacked["traces"] *= gain
    assert bits_left(template(tmp_path, attacked, profile)) == 0


def test_drift_is_not_taken_for_a_gain(tmp_path):
    attacked, profile = device(20, KEY, 1), device(2000)
    for arrays, size in (attacked, 40), (profile, 5):
        arrays["traces"] += np.random.default_rng(2).normal(0, size, (len(arrays["traces"]), 1))
    assert bits_left(template(tmp_path, attacked, profile)) == 0


@pytest.mark.parametrize(
    ("change_attacked", "change_profile", "warning"),
    [
        (lambda x: x * 1e90, lambda x: x * 1e-90, "far from the profile"),
        (lambda x: x[:, [2, 2, 3]], lambda x: x[:, [2, 2, 3]], "singular"),
        (lambda x: x, lambda x: 0 * x, "no leakage of 16"),
        (lambda x: x, lambda x: x[::-1], "no leakage of"),
    ],
)
def test_misfits_warn_and_stay_finite(tmp_path, change_attacked, change_profile, warning):
    attacked, profile = device(40, KEY, 1), device(200)
    attacked["traces"] = change_attacked(attacked["traces"])
    profile["traces"] = change_profile(profile["traces"])
    scores = tmp_path / "scores.npy"
    files = save(tmp_path, attacked, profile)
    assert warning in run("attack", *files, "--with", "template", "--save-scores", scores).stderr
    assert np.isfinite(np.load(scores)).all()


@pytest.mark.parametrize("traces", [1, 2, 5])
def test_a_profile_of_next_to_nothing(tmp_path, traces):
    outcome = template(tmp_path, device(5, KEY, 1), device(traces), "--poi", 20)
    assert np.isfinite(outcome.likelihoods).all()
    assert outcome.results[0]["profile"]["silent_subkeys"] == 16


def test_it_joins_the_defaults_with_separate_files(tmp_path):
    profile = device(300, OTHER_KEY, noise=0)
    files = save(tmp_path, device(8, KEY, 1, noise=0), {"traces": profile["traces"]})
    np.save(tmp_path / "texts.npy", profile["plaintexts"])
    assert_refused("attack", *files, naming=["profile.npz", "--profile-plaintexts"])
    files += ["--profile-plaintexts", tmp_path / "texts.npy"]
    assert_refused("attack", *files, "--key", KEY.hex(), naming=["profile.npz", "--profile-key"])
    files += ["--profile-key", OTHER_KEY.hex()]
    results = {one["distinguisher"]: one for one in run_json("attack", *files)["results"]}
    assert results["template"]["recovered"]
    for output in (tmp_path / "profile.npz", tmp_path / "texts.npy"):
        assert_refused("attack", *files, "--save-scores", output, naming=[output, "overwrite"])


def test_refusals(tmp_path):
    files = save(tmp_path, device(300, KEY, 1), device(300, samples=99))
    assert_refused("attack", *files, naming=["profile.npz", "99", "100"])
    assert_refused("attack", files[0], "--with", "template", naming=["--profile"], status=2)
    assert_refused("attack", files[0], "--poi", 3, naming=["--profile"], status=2)
    (tmp_path / "link.npz").symlink_to(files[0])
    both = ["attack", files[0], "--profile", tmp_path / "link.npz", "--with", "template"]
    assert_refused(*both, naming=["overlap"])
    for attacked, profile in [(":21", "20:"), ("279:", ":280")]:
        assert_refused(*both, "--traces", attacked, "--profile-traces", profile, naming=["overlap"])
    apart = [*both, "--traces", ":20", "--profile-traces", "20:"]
    assert "learnt from 280 traces" in run(*apart).stdout
    assert_refused(*apart, "--poi", 513, naming=["512"], status=2)
    assert_refused(*apart, "--poi", 100, "--memory", "16M", naming=["--memory", "--poi"])


def hardware(traces, waveform, key=None, seed=0, noise=1.0, slow_noise=0.0):
    """All subkeys leak at once, with one waveform. Slow noise lifts a whole trace."""
    random = np.random.default_rng(seed)
    texts, keys = random.integers(256, size=(2, traces, 16), dtype=np.uint8)
    keys = np.array(list(key), np.uint8) if key else keys
    measured = np.outer(WEIGHT[SBOX[texts ^ keys]].sum(axis=1), waveform)
    measured = measured + noise * random.standard_normal(measured.shape)
    measured += slow_noise * random.standard_normal((traces, 1))
    return {"traces": measured, "plaintexts": texts, "key": keys}


def known_waveform(attacked, projected, noise):
    """Log-likelihoods, if `projected` is the sum of the weights and that variance of noise."""
    predicted = WEIGHT[SBOX[attacked["plaintexts"].T[:, None] ^ np.arange(256)[:, None]]]
    return -len(projected) * (projected - predicted).var(axis=2) / (2 * noise)


def correlations(found, expected):
    return [np.corrcoef(one, other)[0, 1] for one, other in zip(found, expected, strict=True)]


def test_a_waveform_far_wider_than_the_points_is_used_whole(tmp_path):
    waveform = np.exp(-(((np.arange(700) - 330) / 90) ** 2))
    noises = {"noise": 25, "slow_noise": 10}
    attacked, profile = (
        hardware(150, waveform, KEY, 1, **noises),
        hardware(3000, waveform, **noises),
    )
    files = (tmp_path, attacked, profile, "--poi", 32, "--subkeys", "0,1,2,3", "--search", "off")
    outcome = template(*files)
    assert not outcome.results[0]["profile"]["singular"]
    best = np.linalg.solve(25**2 * np.eye(700) + 10**2, waveform)
    expected = known_waveform(attacked, attacked["traces"] @ best / (waveform @ best), 1)
    assert min(correlations(outcome.likelihoods[0], expected[:4])) > 0.85
    assert_allclose(template(*files, "--memory", "8M").likelihoods, outcome.likelihoods, atol=1e-6)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_the_other_subkeys_are_subtracted(tmp_path, offset):
    """With the whole key certain, only the measurement's noise is left: 9 of a variance of 39."""
    attacked, profile = hardware(600, [1], KEY, 1, noise=3), hardware(20000, [1], noise=3)
    attacked["traces"] += offset
    found = template(tmp_path, attacked, profile, "--threads", 1).likelihoods
    assert np.array_equal(found, template(tmp_path, attacked, profile, "--threads", 3).likelihoods)
    weights = WEIGHT[SBOX[attacked["plaintexts"] ^ attacked["key"]]].astype(float)
    for subkey in range(16):
        alone = attacked["traces"][:, 0] - weights.sum(axis=1) + weights[:, subkey]
        expected = known_waveform(attacked, alone, 9)[subkey]
        assert_allclose(found[0, subkey], expected - expected.max(), rtol=0.25)


@pytest.mark.parametrize("traces", [40, 80, 150])
def test_subtracting_uncertain_subkeys_does_no_harm(tmp_path, traces):
    """The others are nearly all the noise, so wrong guesses could confirm each other."""
    profile, key = hardware(5000, [1], noise=0.5), list(KEY)
    found, plain = [], []
    for seed in range(1, 5):
        attacked = hardware(traces, [1], KEY, seed, noise=0.5)
        found.append(template(tmp_path, attacked, profile, "--search", "off").likelihoods[0])
        plain.append(known_waveform(attacked, attacked["traces"][:, 0], 30.25))
    found, plain = (
        (logsumexp(scores, axis=2) - np.array(scores)[:, range(16), key]).mean()
        for scores in (found, plain)
    )
    assert found < (0.01 if traces == 150 else 1.05 * plain)  # minus the key's log-probability


def test_traces_beyond_those_that_are_refined_still_count(tmp_path):
    attacked, profile = hardware(20000, [1], KEY, 1, noise=3), hardware(20000, [1], noise=3)
    found = template(tmp_path, attacked, profile, "--search", "off").likelihoods
    # A wrong guess misses by a variance of 4, in noise of 9 or, without subtraction, of 39.
    assert_allclose(-np.median(found), 2 * (16384 / 9 + 3616 / 39), rtol=0.04)


@pytest.mark.parametrize(
    ("name", "traces", "most_bits"),
    [("fpga-em.npz", 500, 35), ("fpga-em.npz", 1000, 13), ("dpa-v2/dpa_v2_sub.ets", 1000, 18.9)],
)
def test_bits_left_of_measured_hardware(tmp_path, data, name, traces, most_bits):
    path = data / "traces" / name
    arguments = [path, "--target", "aes-last-round-hd", "--search", "off"]
    arguments += ["--profile", path, "--profile-traces", "5000:", "--traces"]
    runs = [f"{first}:{first + traces}" for first in range(0, 5 * traces, traces)]
    bits = [bits_left(attack(tmp_path, *arguments, rows, using="template")) for rows in runs]
    assert np.mean(bits) <= most_bits


def test_templates_beat_cpa_on_measured_hardware(tmp_path, data):
    path = data / "traces" / "dpa-v2" / "dpa_v2_sub.ets"
    arguments = [path, "--target", "aes-last-round-hd", "--traces", ":2000"]
    arguments += ["--profile", path, "--profile-traces", "2000:"]
    outcome = attack(tmp_path, *arguments, using="cpa,template")
    assert outcome.results[0]["rank"]["log2_lower"] > 60
    assert bits_left(outcome) < 15


@pytest.mark.parametrize(
    ("cipher", "key_size", "target"),
    [
        (aes, 32, "aes-last-round"),
        (aes, 16, "aes-last-round-hd"),
        (des, 8, "des-sbox"),
        (des, 8, "des-round-hd"),
        (present, 10, "present-sbox"),
    ],
)
def test_every_cipher_from_a_profile_with_another_key(tmp_path, cipher, key_size, target):
    random, sets = np.random.default_rng(2), []
    for traces in (40, 400):
        key = random.integers(256, size=key_size, dtype=np.uint8)
        texts = random.integers(256, size=(traces, 16 if cipher is aes else 8), dtype=np.uint8)
        ciphertexts, values = cipher(key.tobytes(), texts)
        leaked = random.normal(WEIGHT[values[target]], 0.4)
        sets.append({"traces": leaked, "plaintexts": texts, "ciphertexts": ciphertexts, "key": key})
    assert bits_left(template(tmp_path, *sets, "--target", target)) == 0


def test_a_wrong_profile_key_is_noticed_on_measured_software(tmp_path, data):
    traces, texts = (data / "traces" / "cwlite-aes" / f"{x}.npy" for x in ("traces", "textins"))
    key = "4834636b33726d346e2d6c3333743432"
    arguments = [traces, "--plaintexts", texts, "--traces", "80:", "--key", key]
    arguments += ["--profile", traces, "--profile-plaintexts", texts, "--profile-traces", ":80"]
    right, wrong = (
        attack(tmp_path, *arguments, "--profile-key", given, using="template")
        for given in (key, KEY.hex())
    )
    assert bits_left(right) < 10
    assert right.results[0]["profile"]["silent_subkeys"] <= 2  # 80 texts of ASCII tell little
    assert wrong.results[0]["profile"]["silent_subkeys"] >= 14
