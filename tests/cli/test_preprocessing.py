"""Dead traces, alignment and second order, against the same steps taken in numpy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aes import SBOX, WEIGHT
from attacks import KEY, assert_not_called_safe, attack, leaky_set, save_set
from support import assert_refused, run, run_json

KEYED = ["--key", KEY.hex()]
ALIGN = ["--align", "60:160", "--max-shift", 30]


def cpa(folder, traces, texts, *options):
    return attack(folder, *save_set(folder, traces, texts), *KEYED, *options, using="cpa")


def jittered(leaks, at=170, length=220):
    """Returns the traces, and their aligned form with each missing sample at the others' mean."""
    random = np.random.default_rng(2)
    count, width = leaks.shape
    scene = 10 * random.standard_normal(length + 60) + random.standard_normal((count, length + 60))
    scene[:, 30 + at : 30 + at + width] = leaks + 50
    shifts = random.integers(-30, 31, count)
    shifts[0] = 0
    traces = np.take_along_axis(scene, np.arange(length) + 30 - shifts[:, None], 1)
    source = np.arange(length) + shifts[:, None]
    aligned = np.where((source >= 0) & (source < length), scene[:, 30:-30], np.nan)
    return traces, aligned


def filled(aligned):
    return np.where(np.isnan(aligned), np.nanmean(aligned, axis=0), aligned)


def masked_set(count, samples=40):
    """Subkey i's mask leaks at sample i, and its masked value 20 samples later."""
    random = np.random.default_rng(3)
    texts, masks = random.integers(256, size=(2, count, 16), dtype=np.uint8)
    traces = 100 + 0.5 * random.standard_normal((count, samples))
    traces[:, :16] += WEIGHT[masks]
    traces[:, 20:36] += WEIGHT[SBOX[texts ^ np.array(list(KEY))] ^ masks]
    return traces, texts


def products(traces, distance):
    centred, samples = traces - traces.mean(axis=0), traces.shape[1]
    pairs = [(i, j) for i in range(samples) for j in range(i, min(i + distance + 1, samples))]
    return np.stack([centred[:, i] * centred[:, j] for i, j in pairs], axis=1)


def test_measured_jitter(data):
    command = ["attack", data / "traces/cw-jitter/jittertime.cwp", "--with", "cpa"]
    aligned = run_json(*command, "--align", "700:1500", "--max-shift", 700)
    for report, found in ((run_json(*command, "--search", "off"), 0), (aligned, 16)):
        assert sum(subkey["rank"] == 1 for subkey in report["results"][0]["subkeys"]) == found
    assert (aligned["traces"], aligned["dropped"]) == (50, 0)
    assert [aligned["alignment"][end] for end in ("least_shift", "greatest_shift")] == [-312, 468]


@pytest.mark.parametrize(
    ("at", "window"), [(170, "60:160"), (0, "60:160"), (204, "60:160"), (170, "0:100"), (0, "120:")]
)
def test_alignment_matches_numpy_up_to_the_edges(tmp_path, at, window):
    leaks, texts = leaky_set(301)
    traces, aligned = jittered(leaks, at)
    outcome = cpa(tmp_path, traces, texts, "--align", window, "--max-shift", 30)
    assert outcome.report["dropped"] == 0
    assert [subkey["sample"] for subkey in outcome.results[0]["subkeys"]] == [*range(at, at + 16)]
    assert_allclose(outcome.likelihoods, cpa(tmp_path, filled(aligned), texts).likelihoods, 1e-8)


def test_one_trace_in_ten_is_rejected_with_its_text_and_key(tmp_path):
    leaks, texts = leaky_set(6000)
    traces, aligned = (np.round(array) for array in jittered(leaks))
    bad = np.arange(6000) % 10 == 7
    traces[bad] = 10 * np.random.default_rng(4).standard_normal((600, 220))
    keys = np.where(bad[:, None], 0, list(KEY)).astype(np.uint8)
    np.savez(tmp_path / "set.npz", traces=traces.astype(np.int16), plaintexts=texts, key=keys)
    outcome = attack(tmp_path, tmp_path / "set.npz", *ALIGN, using="cpa")
    assert (outcome.report["traces"], outcome.report["dropped"]) == (5400, 600)
    assert outcome.report["alignment"]["unmatched_traces"]["first"] == [*range(7, 160, 10)]
    assert outcome.results[0]["recovered"]
    expected = cpa(tmp_path, filled(aligned[~bad]), texts[~bad])
    assert_allclose(outcome.likelihoods, expected.likelihoods, 1e-5)
    small = [tmp_path / "set.npz", *ALIGN, "--threads", 1, "--memory", "20M"]
    assert_array_equal(attack(tmp_path, *small, using="cpa").likelihoods, outcome.likelihoods)
    summary = run("attack", *small, "--with", "cpa").stdout
    assert "Dropped 600 traces that did not match the reference: traces 7, 17," in summary
    assert "67, 77 and others." in summary


def test_a_useless_reference_is_refused(tmp_path):
    leaks, texts = leaky_set(50)
    traces = jittered(leaks)[0]
    traces[0] = 3
    traces[1] = np.random.default_rng(5).standard_normal(220)
    command = ["attack", *save_set(tmp_path, traces, texts), *ALIGN]
    assert_refused(*command, naming=["traces.npy", "trace 0", "flat"])
    assert_refused(*command, "--traces", "1:", "--search", "off", naming=["trace 1", "chance"])
    assert run_json(*command, "--traces", "1:", *KEYED)["search"]["found"]
    command = ["attack", *save_set(tmp_path, traces, texts[::-1]), *ALIGN]
    assert_refused(*command, "--traces", "1:", *KEYED, naming=["traces.npy", "trace 1", "chance"])


def test_errors_keep_the_original_numbers(tmp_path):
    leaks, texts = leaky_set(50)
    traces = jittered(leaks, length=300)[0]
    traces[5] = 0
    traces[20, 230] = np.nan
    files = save_set(tmp_path, traces, texts)
    for options in (["--align", "60:160", "--max-shift", 60], ["--order", 2], []):
        assert_refused("attack", *files, *options, "--traces", "2:", naming=["20, sample 230"])


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--max-shift", 5], 2, "--align"),
        (["--pair-distance", 5], 2, "--order 2"),
        (["--order", 3], 2, "1 or 2"),
        (["--align", "5:6"], 2, "at least"),
        (["--align", "5:20001"], 1, "20000"),
        (["--order", 2, "--pair-distance", 9000], 1, str(2**26)),
    ],
)
def test_bad_options(tmp_path, options, status, words):
    files = save_set(tmp_path, *leaky_set(4, 20000))
    assert_refused("attack", *files, *options, naming=[words], status=status)


def test_second_order_recovers_a_masked_key(tmp_path):
    files = [*save_set(tmp_path, *masked_set(1500)), *KEYED]
    assert run_json("attack", *files, "--order", 1)["verdict"]["log2_best_case"] > 90
    report = run_json("attack", *files, "--order", 2, "--with", "all")
    assert (report["samples"], report["pairs"], report["pair_distance"]) == (40, 820, 39)
    assert [result["distinguisher"] for result in report["results"]] == [
        "cpa",
        "mia",
        "lra",
        "repeated",
    ]
    assert report["results"][0]["recovered"]
    pairs = [(one["sample"], one["second_sample"]) for one in report["results"][0]["subkeys"]]
    assert pairs == [(i, i + 20) for i in range(16)]


@pytest.mark.parametrize(("distance", "dtype"), [(0, "f8"), (19, "i2"), (20, "f4"), (99, "u1")])
def test_products_match_numpy(tmp_path, distance, dtype):
    traces, texts = masked_set(900)
    traces = traces.astype(dtype)
    traces[11] = 0
    options = ["--order", 2, "--pair-distance", distance, "--samples", "3:38", "--traces", "5:"]
    outcome = cpa(
        tmp_path, traces, texts, *options, "--memory", "20M", "--target", "aes-sbox", "--smooth", 1
    )
    rows = [row for row in range(5, 900) if row != 11]
    expected = cpa(
        tmp_path,
        products(traces[rows, 3:38].astype(float), distance),
        texts[rows],
        "--search",
        "off",
    )
    assert_allclose(outcome.likelihoods, expected.likelihoods, 1e-5)
    if distance >= 20:
        subkey = outcome.results[0]["subkeys"][15]
        assert (subkey["sample"], subkey["second_sample"]) == (15, 35)


def test_alignment_comes_before_the_products(tmp_path):
    leaks, texts = masked_set(400)
    traces, aligned = jittered(leaks - 150)
    outcome = cpa(tmp_path, traces, texts, *ALIGN, "--order", 2, "--samples", "170:210")
    expected = cpa(tmp_path, products(filled(aligned)[:, 170:210], 39), texts)
    assert_allclose(outcome.likelihoods, expected.likelihoods, 1e-8)


def test_a_saturated_trace_does_not_hide_a_measured_key(tmp_path, data):
    traces, texts = (np.load(data / f"traces/cwlite-aes/{n}.npy") for n in ("traces", "textins"))
    traces[0] = 0.5
    files = [*save_set(tmp_path, traces, texts), "--key", b"H4ck3rm4n-l33t42".hex()]
    summary = run("attack", *files, "--with", "cpa").stdout
    assert "The key is recovered" in summary
    assert "Dropped 1 trace as dead, with one value at every sample: trace 0." in summary


@pytest.mark.parametrize("options", [[], ["--samples", "3:4"], ["--traces", "2:190"]])
@pytest.mark.parametrize(("samples", "dtype"), [(16, "f4"), (50, "i1"), (700, "i2")])
def test_dead_traces_are_as_if_never_recorded(tmp_path, samples, dtype, options):
    traces, texts = leaky_set(200, samples)
    traces = (traces * 4).astype(dtype)
    dead = [2, 3, 100]
    traces[dead] = [[127], [0], [-128]]
    outcome = cpa(tmp_path, traces, texts, *options)
    assert outcome.report["dead_traces"] == {"count": 3, "first": dead}
    narrowed = "--traces" in options
    rows = np.setdiff1d(range(2, 190) if narrowed else range(200), dead)
    assert (outcome.report["traces"], outcome.report["dropped"]) == (len(rows), 3)
    expected = cpa(tmp_path, traces[rows], texts[rows], *([] if narrowed else options))
    assert_array_equal(outcome.likelihoods, expected.likelihoods)


@pytest.mark.parametrize("kind", ["short", "drifting", "sparse", "few leaks", "one waveform"])
def test_sound_constant_traces_are_kept(tmp_path, kind):
    weights, texts = leaky_set(3000, noise=0)
    noise = np.random.default_rng(6).standard_normal((3000, 200))
    traces = {
        "short": np.round(noise[:, :4]),
        "drifting": np.round(50 * noise[:, :1] + 0.2 * noise[:, 1:30]),
        "sparse": 1.0 * (noise > 2),
        "few leaks": np.pad(weights[:, :2], ((0, 0), (40, 40))),
        "one waveform": ((weights[:, :1] + 4) * noise[0]).astype(np.float32),
    }[kind]
    constant = (traces == traces[:, :1]).all(axis=1).sum()
    report = cpa(tmp_path, traces, texts, "--subkeys", 0).report
    assert (report["traces"], report["constant_traces"]["count"]) == (3000, constant)
    assert constant > 0


def test_the_profile_is_prepared_in_the_same_way(tmp_path):
    leaks, texts = leaky_set(2030)
    traces = jittered(leaks)[0]
    traces[500] = 900
    profile = tmp_path / "profile.npz"
    np.savez(profile, traces=traces[30:], plaintexts=texts[30:], key=np.frombuffer(KEY, np.uint8))
    files = save_set(tmp_path, traces[:30], texts[:30])
    outcome = attack(tmp_path, *files, *KEYED, *ALIGN, "--profile", profile, using="template")
    assert outcome.report["profile_preprocessing"]["dead_traces"]["first"] == [470]
    assert outcome.results[0]["recovered"]
    assert [subkey["sample"] for subkey in outcome.results[0]["subkeys"]] == [*range(170, 186)]


def test_too_small_a_shift_on_measured_jitter(data):
    command = ["attack", data / "traces/cw-jitter/jittertime.cwp", "--with", "cpa", "--align"]
    for limit in (10, 100, 200):
        assert run_json(*command, "700:1500", "--max-shift", limit)["results"][0]["recovered"]
    assert run_json(*command, "1000:1200")["results"][0]["recovered"]
    for window in ("700:1500", "488:1712"):
        report = run_json(*command, window)
        assert (report["dropped"], report["results"][0]["recovered"]) == (0, True)


def test_the_default_shift_grows_to_what_the_traces_need(tmp_path):
    leaks, texts = leaky_set(301)
    traces, aligned = jittered(leaks)
    outcome = cpa(tmp_path, traces, texts, "--align", "100:120")
    assert (outcome.report["alignment"]["max_shift"], outcome.report["dropped"]) == (40, 0)
    assert_allclose(outcome.likelihoods, cpa(tmp_path, filled(aligned), texts).likelihoods, 1e-8)


def test_smooth_traces_that_stop_at_the_limit(tmp_path):
    random = np.random.default_rng(8)
    shifts = np.append(0, random.integers(-60, 61, 99))
    traces = np.exp(-(((np.arange(1200) - 600 - shifts[:, None]) / 120) ** 2))
    traces += 0.1 * random.standard_normal(traces.shape)
    leaks, texts = leaky_set(100, noise=0)
    traces[np.arange(100)[:, None], 900 + shifts[:, None] + np.arange(64)] += (
        np.repeat(leaks, 4, 1) / 8
    )
    command = ["attack", *save_set(tmp_path, traces, texts), *KEYED, "--with", "cpa"]
    report = run_json(*command, "--align", "200:800", "--max-shift", 20)
    assert report["alignment"]["greatest_shift"] > 50
    assert report["search"]["found"]
    assert run_json(*command, "--align", "200:1000", "--max-shift", 70)["dropped"] == 0


@pytest.mark.parametrize("noise", [0.1, 1])
def test_random_delays_around_the_window_are_no_fault(tmp_path, noise):
    random = np.random.default_rng(9)
    parts = np.split(random.standard_normal(1500), [700, 800])
    delays = random.integers(-20, 21, (100, 2))
    delays[0] = 0
    traces = np.array(
        [
            np.r_[parts[0], [0] * (20 + a), parts[1], [0] * (20 + b), parts[2]][:1500]
            for a, b in delays
        ]
    )
    traces += noise * random.standard_normal(traces.shape)
    report = cpa(tmp_path, traces, leaky_set(100)[1], "--align", "720:820").report
    shifts = [report["alignment"][end] for end in ("least_shift", "greatest_shift")]
    assert shifts == [delays[:, 0].min(), delays[:, 0].max()]


def test_a_window_in_a_loop_does_not_spoil_clean_traces(data):
    command = ["attack", data / "traces/cw-project", "--with", "cpa", "--align", "1300:1400"]
    assert run_json(*command)["results"][0]["recovered"]
    assert run_json(*command, "--max-shift", 200)["results"][0]["recovered"]


def test_a_faint_clock_hides_no_key(tmp_path):
    run("simulate", "hw", "--traces", 200, "--noise", 2, "-o", tmp_path / "set.npz")
    command = ["attack", tmp_path / "set.npz", "--align", "8:40", "--max-shift", 1]
    assert_not_called_safe(*command)
