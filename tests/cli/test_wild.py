"""Wild traces are dropped as if they had never been measured, and sound ones never are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oracle
from aes import SBOX, WEIGHT
from attacks import KEY, assert_subkey_matches, attack, leaky_set, save_set
from support import run, run_json


def noise(samples=200):
    return np.random.default_rng(1).standard_normal((2000, samples))


def ttest(folder, traces):
    np.save(folder / "t.npy", traces)
    np.save(folder / "g.npy", np.arange(len(traces), dtype=np.uint8) % 2)
    return ["ttest", folder / "t.npy", "--groups", folder / "g.npy"]


@pytest.mark.parametrize("row", [0, 1500])
@pytest.mark.parametrize("fault", [500 * noise()[7], 5000, 900 * (np.arange(200) > 120)])
def test_a_glitch_hides_no_leak(tmp_path, row, fault):
    traces = noise()
    traces[::2, 130] += 0.5
    traces[row] += fault
    command = ttest(tmp_path, traces)
    report = run_json(*command)
    assert (report["dropped"], report["wild_traces"]["first"]) == (1, [row])
    summary = run(*command, "--threads", 1, "--samples", "128:133").stdout
    assert f"Dropped 1 trace as wild, far from the typical trace: trace {row}." in summary
    assert "no leak found" not in summary.lower()
    assert run_json("info", command[1])["wild_traces"] == report["wild_traces"]


def test_a_wild_trace_takes_its_text_with_it(tmp_path):
    leaks, texts = leaky_set(2000)
    traces = np.hstack([leaks, noise(48)])
    traces[77] += 1e4
    keyed = ["--key", KEY.hex()]
    assert run_json("snr", *save_set(tmp_path, traces, texts), *keyed)["dropped"] == 1
    found, expected = (
        attack(tmp_path, *save_set(tmp_path, traces[rows], texts[rows]), *keyed, using="cpa")
        for rows in (slice(None), np.arange(2000) != 77)
    )
    assert_allclose(found.likelihoods, expected.likelihoods, 1e-8)


def test_sound_traces_stay(tmp_path):
    short, spiky, flat = noise(8), noise(), np.zeros((2000, 200))
    short[5] *= 100
    spiky[:, 50] = np.random.default_rng(2).standard_cauchy(2000) ** 3
    flat[::256] = np.arange(200)
    noiseless = np.outer(spiky[:, 0] + 100 * (np.arange(2000) == 9), np.arange(200))
    for traces in (noise(), short, spiky, flat, noiseless):
        assert run_json(*ttest(tmp_path, traces))["dropped"] == 0


@pytest.mark.parametrize(("count", "dropped"), [(20, 20), (200, 200), (202, 0), (1000, 0)])
def test_too_many_are_kept_with_a_warning(tmp_path, count, dropped):
    traces = noise()
    traces[-count:] += 100
    command = ttest(tmp_path, traces)
    report = run_json(*command)
    assert (report["dropped"], report["outlying_traces"]["count"]) == (dropped, count - dropped)
    assert (f"Warning: kept {count} traces" in run(*command).stdout) == (not dropped)


def test_a_small_group_that_really_differs_stays(tmp_path):
    traces, rare = noise(), np.arange(2000) % 200 == 7
    traces[rare] += 100
    command = ttest(tmp_path, traces)
    np.save(command[-1], rare.astype(np.uint8))
    report = run_json(*command)
    assert (report["dropped"], report["outlying_traces"]["count"]) == (0, 10)


def test_many_glitches_hide_no_key(tmp_path):
    leaks, texts = leaky_set(400)
    traces, glitched = np.hstack([leaks, noise(48)[:400]]), np.arange(400) % 20 == 3
    traces[glitched] += 500 * noise(64)[400:420]
    found, expected = (
        attack(tmp_path, *save_set(tmp_path, traces[rows], texts[rows]), "--key", KEY.hex())
        for rows in (slice(None), ~glitched)
    )
    assert found.results[0]["recovered"]
    assert_allclose(found.likelihoods, expected.likelihoods, 1e-8)


def test_far_traces_that_are_the_leak_stay(tmp_path):
    texts = leaky_set(2000)[1]
    traces = noise(64) + 100 * (WEIGHT[SBOX[texts[:, :1] ^ KEY[0]]] > 5)
    files = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    outcome = attack(tmp_path, *files, using="cpa")
    assert (outcome.report["dropped"], outcome.results[0]["recovered"]) == (0, True)


@pytest.mark.parametrize("keyed", [True, False])
def test_a_leak_in_rare_loud_traces_is_found(tmp_path, keyed):
    leaks, texts = leaky_set(4000, 64, noise=0.3)
    traces = np.random.default_rng(1).standard_normal(leaks.shape)
    traces[100::100] += 100 * leaks[100::100]
    traces[[150, 3001]] = 0
    files = [*save_set(tmp_path, traces, texts), "--subkeys", "0:4"] + ["--key", KEY.hex()] * keyed
    outcome = attack(tmp_path, *files, using="cpa")
    report, subkey = outcome.report, outcome.results[0]["subkeys"][0]
    assert outcome.results[0]["best_key"] == KEY[:4].hex()
    # Without a key, the margins are wider still in the loud traces alone.
    used = np.flatnonzero(traces.any(axis=1)) if keyed else np.arange(100, 4000, 100)
    expected = oracle.scores("cpa", traces[used], texts[used, 0], "hw", "auto")
    assert_subkey_matches(subkey, outcome.likelihoods[0, 0], expected)
    assert (report["traces"], report["dropped"]) == (len(used), 4000 - len(used))
    assert report["outlying_traces"] == {"count": 39, "first": list(range(100, 1700, 100))}
    assert report["dead_traces"]["first"] == [150, 3001]
    if keyed:
        gate = ["--with", "cpa", "--require-bits", 10, "--allow-no-leak"]
        assert "cpa leaves 0.0" in run("attack", *files, *gate, status=3).stderr


@pytest.mark.parametrize("every", [20, 100])
@pytest.mark.parametrize("leaks", [True, False])
def test_a_leak_in_the_far_traces_alone_fails_the_gates(tmp_path, every, leaks):
    leaking, texts = leaky_set(8000, 4)
    traces, far = np.random.default_rng(4).standard_normal((8000, 32)), np.arange(8000) // 2
    far = far % every == 3
    traces[far] += 100
    traces[far, :4] += leaks * leaking[far] / 1.5
    traces[far & (np.arange(8000) % 2 == 0), 9] += 2 * leaks
    command = ["attack", *save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", "0:4"]
    gate = ["--with", "cpa", "--require-bits", 16, "--allow-no-leak"]
    attacked = run_json(*command, *gate, status=3 * leaks)
    tested = run_json(*ttest(tmp_path, traces), "--fail-on-leak", status=3 * leaks)
    assert (attacked["traces"] == far.sum(), tested["traces"] == far.sum()) == (leaks, leaks)
    if leaks:
        one, other = traces[far][::2, 9], traces[far][1::2, 9]
        error = np.sqrt((one.var(ddof=1) + other.var(ddof=1)) / len(one))
        assert_allclose(tested["max_abs_t"], (one.mean() - other.mean()) / error)
        assert attacked["results"][0]["recovered"]


def test_evenly_shared_loud_traces_that_differ_are_a_leak(tmp_path):
    traces = np.random.default_rng(1).standard_normal((8000, 40))
    traces[100::200] += 100
    traces[201::200] -= 100
    report = run_json(*ttest(tmp_path, traces), "--fail-on-leak", status=3)
    even, odd = traces[::2], traces[1::2]
    t = (even.mean(0) - odd.mean(0)) / np.sqrt((even.var(0, ddof=1) + odd.var(0, ddof=1)) / 4000)
    assert_allclose(report["max_abs_t"], abs(t).max())
    assert (report["dropped"], report["outlying_traces"]["count"]) == (0, 79)


def test_kept_glitches_do_not_pass_the_gate(tmp_path):
    traces = noise()
    traces[::2, 130] += 0.5
    traces[-400:] += 500 * noise()[:400]
    assert "leaks at" in run(*ttest(tmp_path, traces), "--fail-on-leak", status=3).stdout
    traces[::2, 130] -= 0.5
    assert "hide a leak" in run(*ttest(tmp_path, traces), "--fail-on-leak", status=3).stdout


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
@pytest.mark.parametrize(("samples", "burst"), [(400, (290, 310)), (400, (297, 298)), (24, (0, 3))])
def test_a_burst_hides_no_leak(tmp_path, dtype, samples, burst):
    traces = noise(samples)
    traces[::2, slice(*burst)] += 0.5
    traces[1500, slice(*burst)] += 1000
    command = ttest(tmp_path, (20 * traces).astype(dtype))
    assert run_json(*command)["wild_traces"]["first"] == [1500]
    assert "no leak found" not in run(*command).stdout.lower()


def test_a_burst_hides_no_key(tmp_path):
    leaks, texts = leaky_set(400)
    traces = np.hstack([noise(300)[:400], leaks])
    traces[[90, 300], 300:] += 2000
    found, expected = (
        attack(tmp_path, *save_set(tmp_path, traces[rows], texts[rows]), using="cpa")
        for rows in (slice(None), np.isin(np.arange(400), [90, 300], invert=True))
    )
    assert found.report["wild_traces"]["first"] == [90, 300]
    assert_allclose(found.likelihoods, expected.likelihoods, 1e-8)


def test_a_rare_spike_that_is_the_leak_stays(tmp_path):
    texts = leaky_set(2000)[1]
    traces = noise(64)
    traces[SBOX[texts[:, 0] ^ KEY[0]] == 0, 9] -= 200
    files = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    outcome = attack(tmp_path, *files, using="cpa")
    assert (outcome.report["dropped"], outcome.results[0]["recovered"]) == (0, True)


@pytest.mark.parametrize("samples", [slice(9, 10), slice(None)])
def test_rare_events_in_one_group_are_a_leak(tmp_path, samples):
    traces = np.random.default_rng(1).standard_normal((8000, 40))
    traces[100::200, samples] += 100
    command = ttest(tmp_path, traces)
    assert run_json(*command)["dropped"] == 0
    assert "no leak found" not in run(*command).stdout.lower()


def test_long_tails_and_coarse_steps_are_sound(tmp_path):
    half_flat = noise() * (np.arange(200) > 150)
    for traces in (noise() ** 2, noise() * noise()[::-1], np.rint(noise() / 4), half_flat):
        report = run_json(*ttest(tmp_path, traces))
        assert (report["dropped"], report["outlying_traces"]["count"]) == (0, 0)


def scatter_spikes(traces):
    traces[np.random.default_rng(2).random(traces.shape) < 0.002] += 200


def glitch_beside_loud_samples(traces):
    traces[:, :80] *= 50
    traces[1000:1010, 125:135] += 100


def warm_up(traces):
    traces[:25] += 100


def saturate(traces):
    traces[:, 120:140] += 9
    np.minimum(traces, 4, out=traces)


def saturate_throughout(traces):
    np.minimum(traces, -2, out=traces)


@pytest.mark.parametrize(
    "spoil", [scatter_spikes, glitch_beside_loud_samples, warm_up, saturate, saturate_throughout]
)
def test_no_fault_lets_a_leak_pass_a_gate(tmp_path, spoil):
    traces = noise()
    traces[::2, 130] += 0.5
    spoil(traces)
    run(*ttest(tmp_path, traces), "--fail-on-leak", status=3)
    leaks, texts = leaky_set(2000, noise=5)
    traces = noise()
    traces[:, 122:138] = leaks / 5
    spoil(traces)
    gate = ["--with", "cpa", "--key", KEY.hex(), "--require-bits", 64, "--allow-no-leak"]
    run("attack", *save_set(tmp_path, traces, texts), *gate, status=3)


def test_headers_and_padding_are_not_saturated(tmp_path):
    traces = noise() + 50
    traces[:, :4], traces[:, 90:99], traces[:, -3:] = 255, 0, -1
    assert run_json(*ttest(tmp_path, traces), "--fail-on-leak")["saturated_samples"]["count"] == 0


def long_warm_up(traces):
    traces[:300] += 100


def one_glitch(traces):
    traces[77] += 100


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (long_warm_up, "can hide a leak"),
        (saturate, "saturated"),
    ],
)
def test_snr_warns_on_finding_nothing_in_faulty_traces(tmp_path, spoil, words):
    traces, texts = noise(), leaky_set(2000)[1]
    command = ["snr", *save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    assert run(*command, "--json").stderr == ""
    spoil(traces)
    save_set(tmp_path, traces, texts)
    assert words in run(*command, "--json").stderr


@pytest.mark.parametrize("spoil", [one_glitch, warm_up])
def test_snr_tries_with_the_outliers_too(tmp_path, spoil):
    traces, texts = noise(), leaky_set(2000)[1]
    spoil(traces)
    search = run_json("snr", *save_set(tmp_path, traces, texts), "--key", KEY.hex())["search"]
    assert search["tried"][0]["stages"] == ["drop outliers"]
    assert [] in [tried["stages"] for tried in search["tried"]]
    assert not search["found"]


def test_rare_loud_traces_are_tried_at_second_order(tmp_path):
    rng = np.random.default_rng(1)
    texts, masks = leaky_set(30_000)[1], rng.integers(256, size=(30_000, 1))
    shares = np.hstack([masks, masks ^ SBOX[texts[:, :1] ^ KEY[0]]])
    traces = rng.standard_normal((30_000, 40))
    traces[100::100] += 100 * np.tile(WEIGHT[shares] - 4.0, 20)[100::100]
    files = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    outcome = attack(tmp_path, *files, "--order", 2, "--pair-distance", 1, using="cpa")
    assert outcome.report["dropped"] == 0
    assert outcome.results[0]["recovered"]


def test_rare_loud_traces_are_tried_when_aligned(tmp_path):
    traces = np.random.default_rng(1).standard_normal((8000, 80))
    traces[:, 10] += 30
    traces[100::200, 40:] += 100
    traces[201::200, 40:] -= 100
    command = [*ttest(tmp_path, traces), "--align", "4:16", "--fail-on-leak"]
    assert run_json(*command, status=3)["leaks"]


@pytest.mark.parametrize("loud_traces_leak", [True, False])
def test_compare_tries_far_traces_both_ways(tmp_path, loud_traces_leak):
    leaks, texts = leaky_set(4000, 64, noise=0.3 if loud_traces_leak else 8)
    if loud_traces_leak:
        traces = np.random.default_rng(1).standard_normal(leaks.shape)
        traces[100::100] += 100 * leaks[100::100]
    else:
        traces = leaks
        traces[100::100, ::16] += 3000
    files = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    report = run_json("compare", *files, "--with", "cpa", "--at", 3900, "--experiments", 1)
    assert report["results"][0]["points"][0]["success_rate"] == 1
    kept = 39 * loud_traces_leak
    assert (report["dropped"], report["outlying_traces"]["count"]) == (39 - kept, kept)


def test_compare_keeps_bursts_that_it_cannot_spare(tmp_path):
    traces, texts = leaky_set(400, 64)
    traces[100, 1] += 3000
    files = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    report = run_json("compare", *files, "--with", "cpa", "--at", 400, "--experiments", 1)
    assert report["outlying_traces"]["first"] == [100]


def test_dropped_outliers_of_one_group_do_not_pass_the_gate(tmp_path):
    traces = noise()
    traces[:80:2] += 500 * noise()[100:140]
    done = run(*ttest(tmp_path, traces), "--fail-on-leak", status=3)
    assert "no leak found" in done.stdout
    assert "more than its share" in done.stderr


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "f4", "f8"])
@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_an_archives_envelope_hides_no_trace(dtype, sign):
    """A spike lies within the other columns' range, or a dead trace within every column's."""
    traces = 64 + np.random.default_rng(5).integers(-2, 3, (200, 150))
    traces[:, :10] = np.random.default_rng(6).integers(0, 128, (200, 10))
    traces[150, 149] += 63 * sign
    if sign == 0:
        traces[160] = 64
    np.savez("set.npz", traces=traces.astype(dtype), groups=np.arange(200) % 2)
    found = run_json("ttest", "set.npz", "--samples", "20:150")
    assert found["traces"] == 199
