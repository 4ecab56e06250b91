"""Faults that the screen for wild traces misses hide no leak, and pass for none."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from attacks import KEY, leaky_set, save_set
from support import run, run_json

TRACES, SAMPLES = 2000, 48
RANKED = ["--key", KEY.hex(), "--subkeys", "0:4"]


def noise(seed=1, traces=TRACES):
    return np.random.default_rng(seed).standard_normal((traces, SAMPLES))


def some(share, shape=TRACES):
    return np.random.default_rng(2).random(shape) < share


def glitch_at_quiet_samples(traces):
    traces[:, :30] *= 100
    traces[[700, 1301], 40:44] += 800


def common_offset(traces):
    traces[some(0.35)] += 100


def common_noise(traces):
    traces[some(0.6)] += 100 * noise(3)[some(0.6)]


def mild_spikes(traces):
    traces += 10 * some(0.2, traces.shape)


def noisy_spell(traces):
    traces[:900] += 30 * noise(3)[:900]


FAULTS = [glitch_at_quiet_samples, common_offset, common_noise, mild_spikes, noisy_spell]


def ttest(folder, traces):
    np.save(folder / "t.npy", traces)
    np.save(folder / "g.npy", np.arange(len(traces), dtype=np.uint8) % 2)
    return ["ttest", folder / "t.npy", "--groups", folder / "g.npy"]


def attack(folder, traces, texts, using="cpa"):
    return ["attack", *save_set(folder, traces, texts), "--with", using]


def weak_leak(count=TRACES):
    leaking, texts = leaky_set(count, 4, noise=6)
    traces = noise(4, count)
    traces[:, 40:44] = leaking / 6
    return traces, texts


def bits(report):
    return report["results"][0]["rank"]["log2_best_case"]


def swollen(report):
    return report["swollen_samples"]["count"]


@pytest.mark.parametrize("spoil", FAULTS)
@pytest.mark.parametrize("leaks", [True, False])
def test_the_ttest_sees_past_strays(tmp_path, spoil, leaks):
    traces = noise()
    traces[::2, 41] += 0.6 * leaks
    spoil(traces)
    command = [*ttest(tmp_path, (20 * traces).astype("i2")), "--samples", "2:46"]
    report = run_json(*command)
    assert (report["leaks"], swollen(report) > 0) == (leaks, leaks)
    assert report["sample"] == 41 or not leaks
    verdict = run(*command, "--fail-on-leak", status=3 * leaks).stdout.splitlines()[0]
    assert ("only without stray values" if leaks else "no leak found") in verdict


@pytest.mark.parametrize("spoil", FAULTS)
@pytest.mark.parametrize("leaks", [True, False])
def test_the_attack_sees_past_strays(tmp_path, spoil, leaks):
    traces, texts = weak_leak()
    traces = traces if leaks else noise(4)
    spoil(traces)
    command = [*attack(tmp_path, traces, texts), *RANKED, "--traces", "10:"]
    report = run_json(*command)
    assert (bits(report) < 10, swollen(report) > 0) == (leaks, leaks)
    summary = run(*command, "--require-bits", 10, "--allow-no-leak", status=3 * leaks).stdout
    assert ("Replaced the stray values" in summary) == leaks


def test_the_swollen_samples_are_named_in_json_and_the_report(tmp_path):
    traces, texts = weak_leak()
    glitch_at_quiet_samples(traces)
    command = [*attack(tmp_path, traces, texts), *RANKED, "--samples", "3:"]
    report = run_json(*command, "--report", tmp_path / "r.html")
    assert report["swollen_samples"] == {"count": 4, "first": [40, 41, 42, 43]}
    assert "stray values of 4 samples, from 40 on" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("spoil", [glitch_at_quiet_samples, common_offset, mild_spikes])
@pytest.mark.parametrize("leaks", [True, False])
def test_snr_compare_and_an_attack_without_a_key_see_past_strays(tmp_path, spoil, leaks):
    traces, texts = weak_leak()
    traces = traces if leaks else noise(4)
    spoil(traces)
    keyless = run_json(*attack(tmp_path, traces, texts), "--subkeys", "0:4")
    assert (keyless["results"][0]["best_key"] == KEY[:4].hex()) == leaks
    files = [*save_set(tmp_path, traces, texts), *RANKED]
    ratios = run_json("snr", *files)
    found = [subkey["sample"] for subkey in ratios["subkeys"] if subkey["leaks"]]
    assert found == [40, 41, 42, 43] * leaks
    compared = run_json("compare", *files, "--with", "cpa", "--at", 1000, "--experiments", 2)
    assert compared["results"][0]["points"][0]["success_rate"] == leaks
    for report in (keyless, ratios, compared):
        denoised = spoil is common_offset and "denoised_components" in report  # that undoes it too
        assert (swollen(report) > 0 or denoised) == leaks


@pytest.mark.parametrize("options", [RANKED, RANKED[2:]])
def test_an_attack_without_sums_measures_the_variances(tmp_path, options):
    traces, texts = leaky_set(TRACES, 4, noise=2)
    traces += 3000 * some(0.35, traces.shape)
    report = run_json(*attack(tmp_path, traces, texts, "mia"), *options)
    assert (report["results"][0]["best_key"], swollen(report)) == (KEY[:4].hex(), 4)


@pytest.mark.parametrize("ratio", [5, 30])
def test_groups_that_differ_in_spread_alone_leak_at_order_2_alone(tmp_path, ratio):
    traces = noise(traces=10 * TRACES)
    traces[::2, :8] *= ratio
    report = run_json(*ttest(tmp_path, traces))
    assert (report["leaks"], swollen(report)) == (False, 0)
    orders = run_json(*ttest(tmp_path, traces), "--order", 2)["orders"]
    assert [order["leaks"] for order in orders] == [False, True]


@pytest.mark.parametrize(("share", "loudness"), [(0.3, 30), (0.6, 30)])
def test_noise_in_one_group_hides_no_leak(tmp_path, share, loudness):
    traces = noise(traces=2 * TRACES)
    traces[::2, 41] += 0.6
    traces[::2] += loudness * noise(3) * some(share)[:, None]
    report = run_json(*ttest(tmp_path, traces))
    assert (report["leaking_samples"], report["sample"]) == (1, 41)


def test_coarse_steps_make_no_leak_of_a_greater_spread(tmp_path):
    traces = noise(traces=20 * TRACES)
    traces[::2] *= 6
    traces += np.linspace(0, 1, SAMPLES)
    assert not run_json(*ttest(tmp_path, np.rint(traces).astype("i1")))["leaks"]


def test_normal_noise_in_few_traces_is_not_swollen(tmp_path):
    leaking, texts = leaky_set(32, 16, noise=1.4)
    traces = np.hstack([leaking, np.random.default_rng(5).standard_normal((32, 5000))])
    report = run_json(*attack(tmp_path, traces, texts), "--key", KEY.hex())
    assert 0 < bits(report) < 110
    assert swollen(report) == 0


def test_strays_are_sought_after_alignment_and_without_dead_traces(tmp_path):
    traces = noise()
    traces[::2, 41] += 0.8
    traces[:, 40:] += 100 * some(0.35, (TRACES, 8))
    traces[:, 10] += 8
    shifts = np.random.default_rng(3).integers(-3, 4, TRACES) * (np.arange(TRACES) > 0)
    traces = np.stack([np.roll(trace, shift) for trace, shift in zip(traces, shifts, strict=True)])
    traces[5::50] = 0
    report = run_json(*ttest(tmp_path, traces), "--align", "4:18")
    assert (report["leaks"], report["sample"]) == (True, 41)
    # The means that fill in the ends are no core.
    assert min(report["swollen_samples"]["first"]) == 40


def test_strays_are_replaced_before_samples_are_multiplied(tmp_path):
    texts = leaky_set(TRACES)[1]
    masks = np.random.default_rng(3).integers(256, size=(TRACES, 4))
    traces = noise()
    traces[:, 40::2] += WEIGHT[masks]
    traces[:, 41::2] += WEIGHT[masks ^ SBOX[texts[:, :4] ^ np.array(list(KEY[:4]))]]
    traces += 100 * some(0.35, traces.shape)
    options = ["--order", 2, "--pair-distance", 1, "--samples", "4:"]
    report = run_json(*attack(tmp_path, traces, texts), *RANKED, *options)
    assert (bits(report), swollen(report)) == (0, SAMPLES - 4)
    assert [subkey["sample"] for subkey in report["results"][0]["subkeys"]] == [40, 42, 44, 46]


@pytest.mark.parametrize("faulty", [2 * TRACES, TRACES])
def test_the_strays_of_a_profile_are_replaced_too(tmp_path, faulty):
    traces, texts = weak_leak(2 * TRACES)
    traces[-faulty:] += 100 * some(0.35, (faulty, SAMPLES))
    keys = np.array([list(KEY)], np.uint8)
    np.savez(tmp_path / "p.npz", traces=traces[TRACES:], plaintexts=texts[TRACES:], key=keys)
    command = attack(tmp_path, traces[:TRACES], texts[:TRACES], "template")
    command += [*RANKED, "--profile", tmp_path / "p.npz"]
    report = run_json(*command)
    assert bits(report) < 10
    assert swollen(report) == SAMPLES * (faulty > TRACES)
    assert swollen(report["profile_preprocessing"]) == SAMPLES
    assert "stray values of the profile" in run(*command).stdout


def test_the_margins_that_faults_give_a_template_do_not_count(tmp_path):
    traces, texts = weak_leak(2 * TRACES)
    common_offset(traces[:TRACES])
    keys = np.array([list(KEY)], np.uint8)
    np.savez(tmp_path / "p.npz", traces=traces[TRACES:], plaintexts=texts[TRACES:], key=keys)
    command = attack(tmp_path, traces[:TRACES], texts[:TRACES], "template")
    report = run_json(*command, "--subkeys", "0:4", "--profile", tmp_path / "p.npz")
    assert report["results"][0]["best_key"] == KEY[:4].hex()
