"""`info` finds the faults that were planted, and its command runs."""

import shlex

import numpy as np
import pytest

from support import assert_refused, run, run_json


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
