"""Alignment on a pattern that repeats: it finds the right repeat, or passes no gate."""

import numpy as np
import pytest

from attacks import KEY, assert_not_called_safe, leaky_set, save_set
from support import run, run_json

COUNT, LENGTH, MARGIN = 200, 2000, 300
TIME = np.arange(LENGTH + 2 * MARGIN)
CLOCK = 6 * np.exp(-(TIME % 20) / 4) * np.cos(TIME * np.pi / 5)
ROUNDS = np.resize(3 * np.random.default_rng(1).standard_normal(150), len(TIME))
# Only a long window tells these rounds apart.
DETAIL = np.random.default_rng(2).standard_normal(len(TIME))
UNLIKE_ROUNDS = ROUNDS + 0.3 * DETAIL
# Something that happens once, too far from the windows to be part of their surroundings.
START = np.where(TIME >= MARGIN + 1850, 6 * DETAIL, 0)
# Alignment reads whole traces all the same. A search of more samples could only help the attack.
AROUND_THE_LEAK = ["--samples", "1690:1730"]


def record(folder, pattern, jitter, step=1, leak=0.4):
    """Returns the set's arguments and each trace's delay."""
    random = np.random.default_rng(3)
    leaks, texts = leaky_set(COUNT, noise=0)
    scene = pattern + 0.5 * random.standard_normal((COUNT, len(TIME)))
    scene[:, MARGIN + 1700 : MARGIN + 1716] += leak * leaks
    delays = step * random.integers(-jitter, jitter + 1, COUNT)
    delays[0] = 0
    traces = np.take_along_axis(scene, np.arange(LENGTH) + MARGIN - delays[:, None], 1)
    return save_set(folder, traces.astype(np.float32), texts), delays


def attack(files, *options):
    return ["attack", *files, "--key", KEY.hex(), "--with", "cpa", "--align", *options]


def assert_aligned(command, delays):
    report = run_json(*command)
    shifts = [report["alignment"][end] for end in ("least_shift", "greatest_shift")]
    assert shifts == [delays.min(), delays.max()]
    assert (report["dropped"], report["results"][0]["recovered"]) == (0, True)


@pytest.mark.parametrize("window", ["600:1000", "0:2000"])
@pytest.mark.parametrize(("jitter", "step"), [(0, 1), (3, 1), (200, 1), (5, 20)])
@pytest.mark.parametrize("pattern", [CLOCK, ROUNDS], ids=["clock", "rounds"])
def test_repeats_that_look_alike_hide_no_key(tmp_path, pattern, jitter, step, window):
    files, _ = record(tmp_path, pattern, jitter, step)
    assert_not_called_safe(*attack(files, window), *AROUND_THE_LEAK)


@pytest.mark.parametrize(("jitter", "words"), [(0, "leaks"), (14, "the window repeats")])
def test_the_gate_of_the_t_test_does_not_pass(tmp_path, jitter, words):
    files, _ = record(tmp_path, CLOCK, jitter, 20)
    np.save(tmp_path / "groups.npy", (leaky_set(COUNT, noise=0)[0][:, 0] > 0).astype(np.uint8))
    command = ["ttest", files[0], "--groups", tmp_path / "groups.npy", "--fail-on-leak"]
    assert words in run(*command, "--align", "600:1000", status=3).stderr


@pytest.mark.parametrize(("pattern", "jitter"), [(CLOCK, 3), (ROUNDS, 40)], ids=["clock", "rounds"])
def test_jitter_within_a_period_is_undone(tmp_path, pattern, jitter):
    files, delays = record(tmp_path, pattern + START, jitter)
    assert_aligned(attack(files, "600:700", "--max-shift", jitter + 2), delays)


@pytest.mark.parametrize("start", [0, START], ids=["bare", "with a start"])
@pytest.mark.parametrize(
    ("pattern", "period"), [(CLOCK, 20), (ROUNDS, 150)], ids=["clock", "rounds"]
)
def test_a_small_shift_does_not_hide_delays_of_whole_periods(tmp_path, pattern, period, start):
    files, _ = record(tmp_path, pattern + start, 2, step=period)
    command = attack(files, "600:700", "--max-shift", 3)
    assert_not_called_safe(*command, *AROUND_THE_LEAK)


@pytest.mark.parametrize("limit", [6, 10])
def test_jitter_that_wraps_around_hides_no_key(tmp_path, limit):
    files, _ = record(tmp_path, CLOCK, 40)
    assert_not_called_safe(*attack(files, "600:1000", "--max-shift", limit), *AROUND_THE_LEAK)


@pytest.mark.parametrize(("window", "limit"), [("800:860", 250), ("800:960", 80)])
def test_a_wider_search_finds_the_right_repeat(tmp_path, window, limit):
    files, _ = record(tmp_path, UNLIKE_ROUNDS, 200, leak=0.2)
    command = attack(files, window, "--max-shift", limit)
    assert not run_json(*command, "--search", "off")["results"][0]["recovered"]
    report = run_json(*command)
    assert report["results"][0]["recovered"]
    assert report["alignment"]["max_shift"] > limit


@pytest.mark.parametrize("detail", [0.1, 0.15, 0.2, 0.25])
def test_rounds_that_barely_differ_hide_no_key(tmp_path, detail):
    files, _ = record(tmp_path, ROUNDS + detail * DETAIL, 200)
    assert_not_called_safe(*attack(files, "800:960", "--max-shift", 80), *AROUND_THE_LEAK)


@pytest.mark.parametrize("options", [["100:200"], ["3700:3900", "--max-shift", 700]])
def test_measured_traces_that_were_aligned_stay_broken(data, options):
    folder = data / "traces/cwlite-aes"
    files = [folder / "traces.npy", "--plaintexts", folder / "textins.npy"]
    key = ["--key", b"H4ck3rm4n-l33t42".hex()]
    report = run_json("attack", *files, *key, "--with", "cpa", "--align", *options)
    assert report["results"][0]["recovered"]


def test_a_later_round_does_not_attract_measured_traces(data):
    command = ["attack", data / "traces/cw-jitter/jittertime.cwp", "--with", "cpa"]
    assert_aligned([*command, "--align", "1900:2100"], np.array([-312, 468]))


def test_a_sound_device_passes_the_gate_on_a_window_that_happens_once(tmp_path):
    files, _ = record(tmp_path, CLOCK + START, 40)
    np.save(tmp_path / "groups.npy", np.arange(COUNT, dtype=np.uint8) % 2)
    command = ["ttest", files[0], "--groups", tmp_path / "groups.npy", "--fail-on-leak"]
    assert not run_json(*command, "--align", "1820:1920")["alignment"]["unconfirmed"]
