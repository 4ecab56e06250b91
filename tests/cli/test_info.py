"""`info` finds the faults that were planted, and its command runs."""

import shlex

import numpy as np
import pytest

from support import assert_refused, run, run_json
from unsteady import clocked_set


@pytest.fixture
def arrays():
    random = np.random.default_rng(1)
    return {
        "traces": random.normal(0, 20, (400, 30)).round().astype(np.int16),
        "plaintexts": random.integers(0, 256, (400, 16), dtype=np.uint8),
        "key": np.arange(16, dtype=np.uint8),
    }


def info(tmp_path, arrays, *options, name="set.npz"):
    np.savez(tmp_path / name, **arrays)
    return run_json("info", tmp_path / name, *options)


def test_a_sound_set(tmp_path, arrays):
    found = info(tmp_path, arrays)
    assert (found["traces"], found["samples"], found["dtype"]) == (400, 30, "int16")
    assert (found["minimum"], found["maximum"]) == (arrays["traces"].min(), arrays["traces"].max())
    assert found["key"] == bytes(range(16)).hex()
    assert found["ciphertexts"] is None
    for fault in ("flat_samples", "clipped_samples", "dead_traces", "duplicate_traces"):
        assert found[fault] == {"count": 0, "first": []}


def test_planted_faults_do_not_hide_each_other(tmp_path, arrays):
    traces = arrays["traces"]
    traces[:, 0] = 1000
    traces[:, 7] = np.minimum(traces[:, 7] + 100, 127)
    traces[50] = traces[9]
    traces[398:] = -500
    arrays["plaintexts"][:, 3] = 0
    found = info(tmp_path, arrays, "--traces", "5:")
    assert found["flat_samples"]["first"] == [0]
    assert found["clipped_samples"]["first"] == [7]
    assert found["duplicate_traces"]["first"] == [50]
    assert found["dead_traces"]["first"] == [398, 399]
    assert found["plaintexts"]["fixed_bytes"] == 1
    assert found["command"].endswith("set.npz --traces 5:")
    attacked = run_json(*shlex.split(found["command"])[1:], "--with", "cpa")
    assert attacked["dead_traces"] == found["dead_traces"]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f2", "f4", "f8"])
def test_threads_share_the_extremes_of_every_type(tmp_path, arrays, dtype):
    traces = np.random.default_rng(2).integers(10, 100, (400, 701)).astype(dtype)
    traces[::100, 3] = traces[::100, 700] = 5  # just enough to be clipped, and far apart
    traces[50:350:100, 4] = 5  # one too few
    traces[::100, 9] = 120
    traces[:, 20] = 0
    traces[390] = traces[1]
    traces[390, 20] = -0.0
    traces[391, :700] = traces[2, :700]
    traces[391, 700] = traces[2, 700] + 1
    found = info(tmp_path, {**arrays, "traces": traces}, "--threads", 3)
    assert (found["minimum"], found["maximum"]) == (0, 120)
    assert found["flat_samples"]["first"] == [20]
    assert found["clipped_samples"]["first"] == [3, 9, 700]
    assert found["duplicate_traces"]["first"] == [390]


def test_the_command_runs_past_a_nan_and_an_awkward_name(tmp_path, arrays):
    arrays["traces"] = arrays["traces"].astype(np.float32)
    arrays["traces"][300, 4] = np.nan
    found = info(tmp_path, arrays, name="it's $(a) sét.npz")
    assert found["non_finite_traces"]["first"] == [300]
    assert run_json(*shlex.split(found["command"])[1:], "--with", "cpa")["traces"] == 300
    summary = run("info", tmp_path / "it's $(a) sét.npz").stdout
    assert summary.splitlines()[-1].strip() == found["command"]


def test_texts_that_do_not_fit_are_pointed_out(tmp_path, arrays):
    arrays["key"] = arrays["plaintexts"]
    arrays["plaintexts"] = arrays["plaintexts"][:399]
    found = info(tmp_path, arrays)
    assert not found["plaintexts"]["usable"]
    assert found["key"] is None
    summary = run("info", tmp_path / "set.npz").stdout
    assert f"has 399 rows, but {tmp_path}/set.npz:traces has 400 traces" in summary


def test_too_little_memory(tmp_path):
    np.save(tmp_path / "long.npy", np.zeros((2, 100_000), np.int8))
    assert_refused("info", tmp_path / "long.npy", "--memory", "1M", naming=["long.npy", "memory"])


def normal(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def test_samples_with_two_kinds_of_values_make_no_trace_wild(tmp_path, arrays):
    random = np.random.default_rng(2)
    traces = normal(400, 200)
    traces[:, 40:70] += 100 * (random.random((400, 30)) < 0.1)
    traces[123, 150] = 5000
    found = info(tmp_path, {**arrays, "traces": traces})
    assert found["wild_traces"]["first"] == [123]
    assert found["spiky_samples"]["first"] == [*range(40, 56)]
    attacked = run_json("attack", tmp_path / "set.npz", "--with", "cpa", "--subkeys", 0)
    assert attacked["dropped"] + attacked["outlying_traces"]["count"] == 1

    scattered = normal(400, 2000) + 200 * (random.random((400, 2000)) < 0.002)
    found = info(tmp_path, {"traces": scattered})
    assert found["wild_traces"]["count"] == 0 < found["spiky_samples"]["count"]


def repeats_in(rows):
    return len(rows) - len(np.unique(rows, axis=0))


@pytest.mark.parametrize(
    "traces",
    [
        np.rint(20 * normal(3000, 2)),
        np.rint(normal(3000, 8) + normal(3000, 1, seed=2)),
        np.outer(np.rint(9 * normal(500)), 3 + normal(80)) + np.arange(80),
    ],
    ids=["short", "coarse", "noiseless"],
)
def test_traces_that_are_equal_by_chance_are_no_duplicates(tmp_path, traces):
    found = info(tmp_path, {"traces": traces})
    varying = traces[traces.std(axis=1) > 0]
    assert (found["duplicate_traces"]["count"], found["equal_by_chance"]) == (
        0,
        repeats_in(varying),
    )
    assert found["equal_by_chance"] > 0


@pytest.mark.parametrize(
    "rows", [np.arange(600) % 300, np.arange(600) // 2, np.maximum(np.arange(600), 500), [0] * 99]
)
def test_a_doubled_file_and_a_stuck_scope_give_duplicates(tmp_path, rows):
    traces = np.rint(9 * normal(600, 50))[rows]
    assert info(tmp_path, {"traces": traces})["duplicate_traces"]["count"] == repeats_in(traces)


def test_repeated_texts(tmp_path, arrays):
    texts = arrays["plaintexts"]
    assert info(tmp_path, arrays)["repeated_texts"] == 0
    texts[::3] = texts[1]
    assert info(tmp_path, arrays)["repeated_texts"] == repeats_in(texts)
    assert "--distinct-texts" in run("info", tmp_path / "set.npz").stdout
    assert (
        info(tmp_path, {**arrays, "plaintexts": texts[1::3].ravel()[:400, None]})["repeated_texts"]
        == 0
    )


def test_drift_is_told_from_a_random_offset(tmp_path):
    slope = np.linspace(-2, 2, 2000)[:, None] * normal(60, seed=2)
    found = info(tmp_path, {"traces": normal(2000, 60) + slope})
    assert found["drift"] == pytest.approx(
        slope.var(0).mean() / (1 + slope.var(0).mean()), abs=0.15
    )
    assert "--denoise" in run("info", tmp_path / "set.npz").stdout
    shuffled = np.random.default_rng(3).permutation(slope)
    assert info(tmp_path, {"traces": normal(2000, 60) + shuffled})["drift"] == 0


@pytest.mark.parametrize("spread", [1, 30])
def test_jitter_is_told_from_a_clock_and_from_slow_noise(tmp_path, spread):
    scene, clock = 5 * normal(900, seed=2), 9 * np.sin(np.arange(800) * np.pi / 4)
    late = np.stack([scene[row % (spread + 1) :][:800] for row in range(62)])
    assert info(tmp_path, {"traces": late + normal(62, 800)})["jitter"] == spread
    assert "--align auto" in run("info", tmp_path / "set.npz").stdout
    for steady in (scene[:800], clock, normal(62, 800, seed=spread).cumsum(axis=1)):
        assert info(tmp_path, {"traces": steady + normal(62, 800)})["jitter"] == 0


def test_an_unstable_clock_is_named_and_makes_no_trace_wild(tmp_path):
    edges = np.random.default_rng(1).integers(12, 17, (200, 60)).cumsum(axis=1)
    traces = normal(200, 1000)
    for offset, height in enumerate([20, 40, 20]):
        traces[np.arange(200)[:, None], edges + offset] += height
    traces[77] += 60 * normal(1000, seed=3)
    found = info(tmp_path, {"traces": traces})
    assert found["clock"]["period"] == pytest.approx(14, rel=0.02)
    assert found["clock"]["jitter"] == pytest.approx(2**0.5, rel=0.1)
    assert (found["wild_traces"]["first"], found["spiky_samples"]["count"]) == ([77], 0)
    assert "--clock undoes it" in run("info", tmp_path / "set.npz").stdout
    traces[5, 5] = np.nan
    assert info(tmp_path, {"traces": traces})["clock"]


def test_a_steady_clock_is_not_called_unstable(tmp_path):
    steady = clocked_set(60, 11.3)[0]
    late = np.stack([np.roll(trace, row % 23) for row, trace in enumerate(steady)])
    tone = 3 * np.sin(np.arange(900) / 3 + 7 * normal(60, 1)) + normal(60, 900)
    for traces in (steady, late, tone, normal(60, 900)):
        assert info(tmp_path, {"traces": traces})["clock"] is None


def test_measured_sets_are_sound(data):
    for path in (*data.glob("formats/trs/ciphers/aes128_mc_*"), data / "traces/dpa-v4-masked.npz"):
        found = run_json("info", path)
        assert found["wild_traces"]["count"] == found["duplicate_traces"]["count"] == 0
        assert found["clock"] is None
    assert run_json("info", data / "traces/cw-jitter/jittertime.cwp")["jitter"] > 500


def test_a_column_of_nan_is_named_and_the_command_leaves_it_out(tmp_path, arrays):
    arrays["traces"] = arrays["traces"].astype(np.float32)
    arrays["traces"][:, 7] = arrays["traces"][9, 8] = np.nan
    report = info(tmp_path, arrays, "--samples", "2:30")
    assert report["non_finite_samples"] == {"count": 2, "first": [7, 8]}
    used = arrays["traces"][:, 2:]
    assert (report["minimum"], report["maximum"]) == (np.nanmin(used), np.nanmax(used))
    words = shlex.split(report["command"])
    assert words[3:] == ["--samples", "2:7,9:30"]
    assert run_json(*words[1:], "--search", "off", "--with", "cpa")["samples"] == 26
    arrays["traces"][:] = np.nan
    info(tmp_path, arrays)
    assert "none of them finite" in run("info", tmp_path / "set.npz").stdout
