"""The stages align auto and clock, against the true delays and cycles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from attacks import INSTRUCTION_SETS, KEY, attack, leaky_set, save_set
from support import assert_refused, run_json
from test_filters import convert
from unsteady import clocked_set, delayed_set

KEYED = ["--key", KEY.hex()]
AUTO = ["--align", "auto"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def search(folder, traces, texts, *options):
    return run_json("attack", *save_set(folder, traces, texts), *KEYED, "--with", "cpa", *options)


def stages_tried(report):
    return {stage for tried in report["search"]["tried"] for stage in tried["stages"]}


def chosen_stages(report):
    return report["search"]["tried"][report["search"]["chosen"]]["stages"]


def truly_aligned(traces, origins, reference):
    """NaN where the reference idles, or a trace has ended."""
    by_origin = np.full((len(traces), traces.shape[1] + 1), np.nan)
    np.put_along_axis(by_origin, origins, traces, axis=1)
    by_origin[:, -1] = np.nan
    return by_origin[:, origins[reference]]


def test_jitter_is_undone_exactly_and_missing_samples_take_the_mean():
    wide = delayed_set(60, 460, [], 0)[0]
    starts = np.random.default_rng(2).integers(60, size=(60, 1))
    scales = np.linspace(0.5, 2, 60)[:, None]
    traces = (np.take_along_axis(wide, starts + np.arange(400), axis=1) + 40) * scales
    saved, report = convert(*AUTO, traces=traces)
    alignment = report["alignment"]
    shifts = starts[alignment["reference_trace"]] - starts
    assert (alignment["least_shift"], alignment["greatest_shift"]) == (shifts.min(), shifts.max())
    assert np.mean(shifts < 0) < 0.1
    source = np.arange(400) + shifts
    expected = np.take_along_axis(traces, source.clip(0, 399), axis=1)
    expected[(source < 0) | (source >= 400)] = np.nan
    expected = np.where(np.isnan(expected), np.nanmean(expected, axis=0), expected)
    assert_allclose(saved["traces"], expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("count", "length", "gap", "longest"),
    [
        (40, 100, 100, 12),
        (40, 3000, 700, 60),
        (40, 1500, 120, 8),
        (5, 20000, 6500, 2000),  # by FFT
        (4, 40000, 20000, 150),  # long blocks, few shifts
        (4, 70000, 500, 20),  # the shifts outgrow the band
    ],
)
def test_delays_are_found_to_the_sample(count, length, gap, longest):
    traces, _, origins = delayed_set(count, length, np.arange(0, length, gap), longest)
    saved, report = convert(*AUTO, traces=traces)
    expected = truly_aligned(traces, origins, report["alignment"]["reference_trace"])
    assert np.mean((saved["traces"] == expected)[~np.isnan(expected)]) > 0.97


def test_a_noisy_stretch_is_not_taken_for_a_missing_one():
    traces, _, origins = delayed_set(40, 2000, [0, 500, 900, 1500], 15)
    traces[:, 1200:] += np.random.default_rng(3).normal(0, 9, (40, 800))
    saved, report = convert(*AUTO, traces=traces)
    expected = truly_aligned(traces, origins, report["alignment"]["reference_trace"])
    assert np.mean((saved["traces"] == expected)[:, 1600:1900]) > 0.95


@pytest.mark.parametrize(
    ("period", "jitter", "drift"), [(5.3, 0.1, 0), (11, 0.2, 0), (14.5, 0, 0.1), (70, 0.1, 0.05)]
)
def test_each_cycle_gets_its_own_columns(period, jitter, drift):
    traces, _, heights = clocked_set(60, period, jitter, drift)
    saved, report = convert("--clock", traces=traces)
    clock = report["clock"]
    assert_allclose(clock["period"], period, rtol=0.02)
    peaks = saved["traces"][:, clock["points"] // 2 :: clock["points"]]
    # The first pulse comes after one period, and is the first cycle.
    assert_allclose(peaks[:, :75], heights[:, :75], rtol=0.2)
    for cycle in range(15, 63, 3):
        assert np.corrcoef(peaks[:, cycle], heights[:, cycle])[0, 1] > 0.7


@pytest.mark.parametrize(
    ("stage", "device"),
    [
        ("align auto", lambda: delayed_set(100, 800, [0, 300], 40)),
        ("clock", lambda: clocked_set(100, 9, 0.2)),
    ],
)
def test_the_search_finds_the_stage(tmp_path, stage, device):
    traces, texts, _ = device()
    assert not search(tmp_path, traces, texts, "--search", "off")["results"][0]["recovered"]
    report = search(tmp_path, traces, texts)
    assert report["results"][0]["recovered"]
    assert stage in chosen_stages(report)


def test_a_clock_s_results_name_recorded_samples(tmp_path):
    traces, texts, _ = clocked_set(100, 20, 0.1)
    options = ["--clock", "--search", "off", "--samples", "300:700", "--subkeys", "0:6"]
    subkeys = search(tmp_path, traces, texts, *options)["results"][0]["subkeys"]
    assert_allclose([subkey["sample"] for subkey in subkeys], 20 * np.arange(16, 34, 3), atol=5)


def test_steady_sets_are_left_alone(tmp_path):
    noise, texts = leaky_set(60, 600, noise=100)
    coloured = noise.cumsum(axis=1)
    for traces in (noise, coloured, delayed_set(60, 600, [], 0)[0], clocked_set(60, 9)[0]):
        report = search(tmp_path, traces, texts[::-1], "--subkeys", 0)
        assert "smooth 4" in stages_tried(report)
        assert not {"clock", "align auto"} & stages_tried(report)


def test_a_window_is_not_searched_further(tmp_path):
    traces, texts, _ = delayed_set(60, 600, [0, 300], 30)
    assert "align auto" in stages_tried(search(tmp_path, traces, texts[::-1], "--subkeys", 0))
    report = search(tmp_path, traces, texts[::-1], "--subkeys", 0, "--align", "50:250")
    assert "align auto" not in stages_tried(report)


def test_the_traces_as_they_are_still_compete(tmp_path):
    traces = delayed_set(200, 400, [0], 40)[0]
    leaks, texts = leaky_set(200, seed=5)
    traces[:, 100:116] = leaks
    report = search(tmp_path, traces, texts, *AUTO)
    assert report["results"][0]["recovered"]
    assert report["alignment"]["undone"]


@pytest.mark.parametrize("options", [AUTO, ["--clock"]])
def test_a_profile_gets_the_same_columns(tmp_path, options):
    device = clocked_set(1530, 7, 0.2) if "--clock" in options else delayed_set(1530, 300, [0], 30)
    traces, texts, _ = device
    key = np.frombuffer(KEY, np.uint8)
    np.savez("profile.npz", traces=traces[30:], plaintexts=texts[30:], key=key)
    arguments = [*save_set(tmp_path, traces[:30], texts[:30]), *KEYED, *options, "--search", "off"]
    arguments += ["--profile", "profile.npz", "--subkeys", "0,9"]
    assert attack(tmp_path, *arguments, using="template").results[0]["recovered"]


@pytest.mark.parametrize("options", [AUTO, ["--clock"]])
def test_threads_memory_and_columns_change_nothing(options):
    if "--clock" in options:  # 4 MiB hold under half of these paths
        traces = np.tile(clocked_set(100, 4, 0.1)[0], (30, 1))
    else:
        traces = delayed_set(100, 900, [0, 300, 600], 30)[0]
    traces = (50 * traces).astype(np.int16)
    expected = convert(*options, "--threads", 1, traces=traces)[0]["traces"]
    other = convert(*options, "--threads", 3, "--memory", "4M", traces=traces)[0]["traces"]
    assert_array_equal(other, expected)
    part = convert(*options, "--samples", "200:210", isa=INSTRUCTION_SETS[0], traces=traces)[0]
    part = part["traces"]
    first = np.flatnonzero((expected == part[:, :1]).all(axis=0))[0]
    assert_array_equal(part, expected[:, first : first + part.shape[1]])


def test_refusals(tmp_path):
    traces, texts = leaky_set(40, 300, noise=100)
    command = ["attack", *save_set(tmp_path, traces, texts), "--search", "off"]
    assert_refused(*command, *AUTO, naming=["traces.npy", "no pattern"])
    assert_refused(*command, "--clock", naming=["traces.npy", "no clock"])
    assert_refused(*command, "--clock", "--align", "0:9", naming=["--align auto"], status=2)
    assert_refused(*command, "--align", "car", naming=["'car'", "auto"], status=2)
    traces = delayed_set(40, 300, [0], 20)[0]
    traces[7, 123] = np.nan
    command = ["attack", *save_set(tmp_path, traces, texts), "--search", "off", *AUTO]
    assert_refused(*command, naming=["trace 7", "sample 123"])
    assert run_json(*command, "--samples", "0:100")["traces"] == 40


def test_measured_jitter_needs_no_window(data):
    report = run_json("attack", data / "traces/cw-jitter/jittertime.cwp", "--with", "cpa")
    assert report["results"][0]["recovered"]
    assert chosen_stages(report) == ["align auto"]


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize(
    ("stages", "device"),
    [
        (AUTO, lambda: delayed_set(100, 400, [0, 150], 20)),
        (["--clock"], lambda: clocked_set(100, 6, 0.2)),
        (["--clock", *AUTO, "--samples", "60:150,180:400"], lambda: clocked_set(100, 6, 0.2)),
    ],
)
def test_a_converted_set_scores_as_the_pinned_stages_do(tmp_path, stages, device, dtype):
    traces, texts, _ = device()
    convert(*stages, traces=(8 * traces).astype(dtype), plaintexts=texts)
    options = [*KEYED, "--search", "off", "--subkeys", "0,7,15"]
    pinned = attack(tmp_path, "in.npz", *stages, *options, using="cpa")
    converted = attack(tmp_path, "out.npz", *options, using="cpa")
    assert_array_equal(converted.likelihoods, pinned.likelihoods)
    assert converted.results[0]["recovered"]
