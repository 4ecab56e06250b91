"""Each scenario against its law, and the attack that `simulate` suggests."""

import json
import math
import shlex

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from aes import SBOX
from support import assert_refused, run, run_json

PRESENT_SBOX = np.array([0xC, 5, 6, 0xB, 9, 0, 0xA, 0xD, 3, 0xE, 0xF, 8, 4, 7, 1, 2])
PSI = np.array([1, 2, 3, 4, 0, -4, -3, -2, -1])
WEIGHT = np.array([bin(value).count("1") for value in range(256)])


def simulate(folder, scenario, noise, traces):
    run("simulate", scenario, "--noise", noise, "--traces", traces, "-o", folder / "set.npz")
    saved = np.load(folder / "set.npz")
    texts = saved["plaintexts"]
    return saved["traces"], texts ^ saved["key"].ravel()[: texts.shape[1]]


@pytest.mark.parametrize(
    ("scenario", "signal", "law"),
    [
        ("two-level", [-1, 1], {-0.8: 0.5, 0.8: 0.5}),
        ("bitslice", [0, 1], {0.8 * n: math.comb(7, n) / 128 for n in range(8)}),
    ],
)
def test_discrete_noise_follows_its_law(tmp_path, scenario, signal, law):
    traces, inputs = simulate(tmp_path, scenario, 0.8, 4000)
    nibbles = np.stack([inputs >> 4, inputs & 15], axis=2).reshape(-1, 16)
    noise = traces - np.array(signal)[PRESENT_SBOX[nibbles] >> 1 & 1]
    counts = [np.isclose(noise, value, atol=1e-6).sum() for value in law]
    assert sum(counts) == noise.size
    for count, odds in zip(counts, law.values(), strict=True):
        assert abs(count - odds * noise.size) < 5 * math.sqrt(odds * (1 - odds) * noise.size)
    assert np.abs(np.corrcoef(noise.T) - np.eye(16)).max() < 5 / math.sqrt(len(noise))


@pytest.mark.parametrize(("scenario", "signal"), [("psi", PSI), ("psi-even", abs(PSI))])
@pytest.mark.parametrize("deviation", [0, 3])
def test_psi_is_its_table_plus_noise(tmp_path, scenario, signal, deviation):
    traces, inputs = simulate(tmp_path, scenario, deviation, 4000)
    noise = traces - signal[WEIGHT[np.array(SBOX)[inputs]]]
    assert np.sqrt(np.mean(noise**2)) == pytest.approx(deviation, rel=0.02)


@pytest.mark.parametrize("scenario", ["hw", "two-level", "bitslice", "psi", "psi-even"])
@pytest.mark.parametrize("samples", [3, 16])
def test_the_suggested_attack_finds_the_key(tmp_path, scenario, samples):
    said = run("simulate", scenario, "--samples", samples, "--output=-my set.npz", cwd=tmp_path)
    program, command, *words = shlex.split(said.stdout.splitlines()[-1])
    assert program == "leakrank"
    (result,) = json.loads(run(command, "--json", "--with=mia", *words, cwd=tmp_path).stdout)[
        "results"
    ]
    assert [subkey["rank"] for subkey in result["subkeys"]] == [1] * samples


def test_jitter_delays_the_program_and_its_leaks_together(tmp_path):
    traces, inputs = simulate(tmp_path, "jitter", 0, 300)
    first = traces[0, 64:128]
    delays = np.array(
        [np.std(sliding_window_view(row[:192], 64) - first, 1).argmin() for row in traces]
    )
    assert np.ptp(delays) == 64
    aligned = np.array(
        [np.roll(row, delays.min() - lag) for row, lag in zip(traces, delays, strict=True)]
    )
    offsets = aligned[:, :1]
    assert np.std(offsets) == pytest.approx(4, rel=0.15)
    program = aligned[:, :448] - offsets
    program[:, 128:384:16] -= WEIGHT[SBOX[inputs]]
    assert np.ptp(program, axis=0).max() < 1e-4


def test_only_the_search_breaks_the_device_with_jitter():
    run("simulate", "jitter", "--traces", 150, "-o", "set.npz")
    assert run_json("attack", "set.npz", "--with=cpa", "--search=off")["verdict"]["found_nothing"]
    assert run_json("attack", "set.npz", "--with=cpa")["results"][0]["recovered"]
    assert_refused("compare", "--scenario=jitter", "--at=10", naming=["alignment"], status=2)
