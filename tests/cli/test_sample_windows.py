"""--samples with several windows, against numpy on the windows' columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from aes import SBOX, WEIGHT
from attacks import KEY, assert_subkey_matches, attack, leaky_set, save_set
from support import assert_refused, run, run_json
from test_filters import convert
from unsteady import clocked_set, delayed_set

KEYED = ["--key", KEY.hex()]
OFF = ["--search", "off"]
WINDOWS = ["--samples", "100:116,5:21,160:"]
USED = np.r_[5:21, 100:116, 160:170]
GAPS = np.setdiff1d(np.arange(5, 170), USED)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def windowed_set(count=200, seed=1):
    """Subkey i leaks at sample 100 + i alone. All outside the windows is NaN."""
    leaks, texts = leaky_set(count, seed=seed)
    traces = np.full((count, 170), np.nan)
    traces[:, USED] = np.random.default_rng(seed + 9).normal(size=(count, len(USED)))
    traces[:, 100:116] = leaks
    return traces, texts


def saved_series():
    """The rows in use, of saved data that has no value between the windows."""
    table = np.load("data.npy")
    assert_array_equal(table[:, 0], np.arange(5, 170))
    assert np.isnan(table[GAPS - 5, 1:]).all()
    assert np.isfinite(table[USED - 5]).all()
    return table[USED - 5, 1:]


@pytest.mark.parametrize("search", ["off", "quick"])
def test_attack(tmp_path, search):
    traces, texts = windowed_set()
    arguments = [*save_set(tmp_path, traces, texts), *KEYED, *WINDOWS, "--subkeys", "0,15"]
    arguments += ["--search", search, "--save-data", "data.npy", "--report", "page.html"]
    outcome = attack(tmp_path, *arguments, using="cpa")
    assert outcome.report["samples"] == len(USED)
    assert outcome.report["windows"] == [[5, 21], [100, 116], [160, 170]]
    for row, subkey in enumerate(outcome.results[0]["subkeys"]):
        assert subkey["sample"] == 100 + 15 * row
        expected = oracle.scores("cpa", traces[:, USED], texts[:, 15 * row], "hw", "auto")
        subkey["sample"] = list(USED).index(subkey["sample"])
        assert_subkey_matches(subkey, outcome.likelihoods[0, row], expected)
    assert_allclose(saved_series()[:, 0], traces[:, USED].mean(axis=0), atol=1e-12)
    page = (tmp_path / "page.html").read_text()
    assert "42 used (range: 5:21,100:116,160:170)" in page
    assert "nan" not in page.lower()


def test_ttest():
    traces, _ = windowed_set()
    groups = np.arange(200) % 2
    traces[:, 163] += 2 * groups
    np.savez("set.npz", traces=traces, groups=groups)
    report = run_json("ttest", "set.npz", *WINDOWS, "--save-data", "data.npy")
    assert (report["sample"], report["samples"], report["leaking_samples"]) == (163, 42, 1)
    a, b = traces[::2, USED], traces[1::2, USED]
    t = (a.mean(0) - b.mean(0)) / np.sqrt((a.var(0, ddof=1) + b.var(0, ddof=1)) / 100)
    assert_allclose(saved_series()[:, -1], t, atol=1e-9)
    assert "samples 5:21,100:116," in run("ttest", "set.npz", "--samples", "5:21,100:116").stdout


def test_snr_and_compare_see_only_the_windows(tmp_path):
    traces, texts = windowed_set()
    results = []
    for values, options in [(traces[:, USED], []), (traces, WINDOWS)]:
        arguments = [*save_set(tmp_path, values, texts), *KEYED, *options, "--subkeys", "3"]
        snr = run_json("snr", *arguments, "--save-data", "data.npy")
        ratios = saved_series() if options else np.load("data.npy")[:, 1:]
        compared = run_json("compare", *arguments, "--at", "10,20", "--with", "cpa")
        results.append((snr["samples"], ratios.tolist(), compared["results"]))
    assert results[0] == results[1]
    assert snr["subkeys"][0]["sample"] == 103


def test_order_2_pairs_windows_at_any_distance(tmp_path):
    random = np.random.default_rng(1)
    texts = random.integers(256, size=(600, 16), dtype=np.uint8)
    masks = random.integers(256, size=600)
    traces = random.normal(0, 0.3, (600, 3000)).astype(np.float32)
    traces[:, 12] += WEIGHT[masks]
    traces[:, 2991] += WEIGHT[SBOX[texts[:, 0] ^ KEY[0]] ^ masks]
    arguments = [*save_set(tmp_path, traces, texts), "--samples", "10:14,2990:2993", *OFF]
    outcome = attack(tmp_path, *arguments, "--order", 2, "--subkeys", 0, using="cpa")
    subkey = outcome.results[0]["subkeys"][0]
    assert (subkey["best"], subkey["sample"], subkey["second_sample"]) == (KEY[0], 12, 2991)
    used = traces[:, np.r_[10:14, 2990:2993]].astype(float)
    used -= used.mean(axis=0)
    first, second = np.triu_indices(7)
    expected = oracle.scores("cpa", used[:, first] * used[:, second], texts[:, 0], "hw", "auto")
    assert_allclose(outcome.likelihoods[0, 0], expected[1].max(axis=0), atol=1e-6)


def test_a_profile_takes_the_same_windows(tmp_path):
    (traces, texts), (known, known_texts) = windowed_set(30), windowed_set(1500, seed=2)
    scores = []
    for columns, options in [(USED, []), (slice(None), WINDOWS)]:
        np.savez("profile.npz", traces=known[:, columns], plaintexts=known_texts, key=list(KEY))
        arguments = [*save_set(tmp_path, traces[:, columns], texts), *options, "--subkeys", 2]
        outcome = attack(tmp_path, *arguments, "--profile", "profile.npz", *OFF, using="template")
        scores.append(outcome.likelihoods)
    assert_allclose(*scores, atol=1e-9)
    assert outcome.results[0]["subkeys"][0]["sample"] in range(100, 116)


def test_the_screen_sees_the_windows_alone(tmp_path):
    traces, texts = windowed_set()
    traces = np.nan_to_num(traces)
    traces[7, GAPS] = 1e4
    traces[9, USED] *= 100
    traces[11] = 0
    traces[13] = np.arange(170) == 50
    arguments = [*save_set(tmp_path, traces, texts), *KEYED, *WINDOWS, "--subkeys", 0]
    report = run_json("attack", *arguments)
    assert (report["wild_traces"]["first"], report["dead_traces"]["first"]) == ([9], [11])
    traces = traces.clip(-2, 2)
    traces[:, [50, 162]] = 2
    save_set(tmp_path, traces, texts)
    assert run_json("attack", *arguments)["saturated_samples"]["first"] == [162]


@pytest.mark.parametrize("windows", [WINDOWS[1], "100:116"])
def test_no_stage_of_a_search_refuses_a_sample_that_is_not_in_use(tmp_path, windows):
    traces, texts = windowed_set(100)
    traces[3] *= 1000
    arguments = [
        *save_set(tmp_path, traces, texts[::-1]),
        *KEYED,
        "--samples",
        windows,
        "--subkeys",
        0,
    ]
    search = run_json("attack", *arguments, "--with", "cpa", "--target", "aes-sbox")["search"]
    assert ["drop outliers", "smooth 4"] in [tried["stages"] for tried in search["tried"]]


def test_a_bad_sample_has_its_recorded_number(tmp_path):
    traces, texts = windowed_set()
    traces[17, 161] = np.nan
    traces[3] *= 1000
    arguments = [*save_set(tmp_path, traces, texts), *KEYED, *WINDOWS]
    for options in (["attack"], ["attack", *OFF, "--smooth", 4], ["snr"]):
        assert_refused(*options, *arguments, naming=["trace 17, sample 161 is NaN"])


def test_a_smoothed_peak_lies_in_a_window(tmp_path):
    traces, texts = windowed_set()
    leak = traces[:, [100]]
    traces[:, USED] = np.random.default_rng(3).normal(size=(200, len(USED)))
    traces[:, [19, 20, 100, 101]] += leak
    arguments = [*save_set(tmp_path, traces, texts), *KEYED, *WINDOWS, "--subkeys", 0, *OFF]
    arguments += ["--smooth", 4, "--save-data", "data.npy"]
    assert run_json("snr", *arguments)["subkeys"][0]["sample"] == 100
    saved_series()
    assert attack(tmp_path, *arguments, using="cpa").results[0]["subkeys"][0]["sample"] == 100
    saved_series()


@pytest.mark.parametrize(
    ("text", "columns", "windows"),
    [
        ("30:,:2,10:12", np.r_[0:2, 10:12, 30:40], [[0, 2], [10, 12], [30, 40]]),
        ("8:12,3:9,4:5, 20:21", np.r_[3:12, 20], [[3, 12], [20, 21]]),
        ("5:9,3:5", np.r_[3:9], None),
        (",".join(["1:2", "3:4"] * 32), [1, 3], [[1, 2], [3, 4]]),
    ],
)
def test_convert_sorts_and_merges(text, columns, windows):
    traces = np.arange(200, dtype=np.int16).reshape(5, 40)
    saved, report = convert("--samples", text, "--traces", "1:4", traces=traces)
    assert_array_equal(saved["traces"], traces[1:4, columns], strict=True)
    assert (report["samples"], report.get("windows")) == (len(columns), windows)


@pytest.mark.parametrize("align", ["auto", "100:160"])
def test_windows_are_cut_after_alignment(align):
    traces = delayed_set(40, 300, [0], 12)[0]
    whole = convert("--align", align, traces=traces)[0]["traces"]
    part = convert("--align", align, "--samples", ":9,140:150,290:", traces=traces)[0]["traces"]
    assert_allclose(part, whole[:, np.r_[0:9, 140:150, 290:300]], rtol=1e-12)
    traces[5, 230] = np.nan
    convert("--align", align, "--samples", ":9,140:150,290:", traces=traces)


def test_windows_count_recorded_samples_under_a_clock(tmp_path):
    traces, texts, _ = clocked_set(100, 40, jitter=0.05)
    windows = ["600:700", "1001:1002", "2400:2500"]
    parts = [convert("--clock", "--samples", each, traces=traces)[0]["traces"] for each in windows]
    options = ["--clock", "--samples", ",".join(windows)]
    assert_array_equal(convert(*options, traces=traces)[0]["traces"], np.hstack(parts))
    outcome = attack(tmp_path, *save_set(tmp_path, traces, texts), *options, *OFF, using="cpa")
    subkeys = outcome.results[0]["subkeys"]
    assert (subkeys[0]["best"], subkeys[15]["best"]) == (KEY[0], KEY[15])
    assert {each["sample"] for each in subkeys} <= set(np.r_[600:700, 1001, 2400:2500])


@pytest.mark.parametrize(
    ("job", "text", "status", "naming"),
    [
        ("attack", "0:5,9:9", 2, "'9:9' is empty"),
        ("attack", "0:5,", 2, "'' is not a range"),
        ("attack", "0:5,7", 2, "'7' is not a range"),
        ("attack", ",".join(["0:1"] * 65), 2, "limit of 64 windows"),
        ("attack", "0:5,10:17", 1, "has 16 samples, too few for 10:17"),
        ("snr", "16:,0:5", 1, "none from 16 on"),
        ("info", "0:5,7:9", 2, "not a single range"),
    ],
)
def test_refusals(tmp_path, job, text, status, naming):
    arguments = [*save_set(tmp_path, *leaky_set(50)), *(KEYED if job != "info" else [])]
    assert_refused(job, *arguments, "--samples", text, status=status, naming=[naming])
