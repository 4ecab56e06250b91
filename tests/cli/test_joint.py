"""The joint attack finds a shared waveform where there is one, and only there."""

import h5py
import numpy as np
import pytest
from scipy.signal import lfilter

from aes import SBOX, WEIGHT
from attacks import KEY, attack, leaky_set, save_set
from support import SANITIZED, run

DPA_KEY = "0000000000000003243f6a8885a308d3"
LAST_ROUND = ("--target", "aes-last-round-hd")


def hardware_set(folder, traces, samples, amplitude, start=0, same_texts=False):
    """Every S-box's weight rings through one waveform from `start` on, in correlated noise."""
    random = np.random.default_rng(samples)
    texts = random.integers(0, 256, (traces, 16), dtype=np.uint8)
    texts = texts[:, [0] * 16] if same_texts else texts
    leakage = (WEIGHT[SBOX[texts ^ np.array(list(KEY))]].sum(axis=1) - 64) / 32**0.5
    noise = lfilter([0.44], [1, -0.9], random.standard_normal((traces, samples)), axis=1)
    time = np.maximum(np.arange(samples) - start, 0)
    signal = amplitude * np.outer(leakage, np.exp(-time / 150) * np.sin(time / 4))
    measured = 20 * (noise + 0.3 * random.standard_normal(noise.shape) + signal)
    return save_set(folder, measured.round().astype(np.int16), texts)


def bits_left(result):
    return result["rank"]["log2_upper"]


@pytest.mark.parametrize(("samples", "start", "amplitude"), [(300, 40, 0.4), (1500, 990, -0.4)])
def test_a_shared_waveform_of_either_sign(tmp_path, samples, start, amplitude):
    files = hardware_set(tmp_path, 1000, samples, amplitude, start)
    cpa, joint = attack(tmp_path, *files, "--key", KEY.hex(), using="cpa,joint").results
    assert bits_left(cpa) > 50
    assert bits_left(joint) < 10
    begin, end = joint["waveform"]["samples"]
    assert begin <= joint["subkeys"][0]["sample"] < end
    assert start < joint["subkeys"][0]["sample"] < start + 150


def test_scores_depend_on_neither_key_nor_threads(tmp_path):
    files = hardware_set(tmp_path, 600, 60, 0.6)
    options = [("--key", KEY.hex(), "--threads", 1), ("--key", "00" * 16), ("--threads", 3)]
    first, *others = [attack(tmp_path, *files, *more, using="joint") for more in options]
    assert first.results[0]["waveform"]["found"]
    for other in others:
        assert np.array_equal(first.likelihoods, other.likelihoods)


def assert_nothing_found(tmp_path, *arguments):
    outcome = attack(tmp_path, *arguments, using="cpa,joint")
    assert not outcome.results[1]["waveform"]["found"]
    assert np.array_equal(*outcome.likelihoods)


@pytest.mark.parametrize("noise", [0, 1, 4])
def test_software_gets_cpas_scores(tmp_path, noise):
    assert_nothing_found(tmp_path, *save_set(tmp_path, *leaky_set(300, 40, noise)))


def test_flat_traces_and_related_texts_give_no_waveform(tmp_path):
    assert_nothing_found(tmp_path, *hardware_set(tmp_path, 500, 60, 0, same_texts=True))
    files = save_set(tmp_path, np.zeros((3, 200)), leaky_set(3)[1])
    assert_nothing_found(tmp_path, *files)
    assert "found no shared waveform" in run("attack", *files).stdout


@pytest.fixture
def dpa(data):
    return data / "traces" / "dpa-v2" / "dpa_v2_sub.ets"


@pytest.mark.parametrize(("traces", "most_bits"), [(2000, 10), (3000, 4)])
def test_a_measured_fpga(tmp_path, dpa, traces, most_bits):
    options = (dpa, *LAST_ROUND, "--key", DPA_KEY)
    runs = [f"{i * traces}:{(i + 1) * traces}" for i in range(1 if SANITIZED else 5)]
    ranks = [attack(tmp_path, *options, "--traces", part, using="joint") for part in runs]
    assert np.mean([bits_left(outcome.results[0]) for outcome in ranks]) <= most_bits


def test_measured_traces_shuffled_against_their_texts(tmp_path, dpa):
    with h5py.File(dpa) as file:
        traces, texts = file["traces"][:3000], file["metadata/ciphertext"][:3000]
    shuffled = np.random.default_rng(1).permutation(texts)
    np.savez(tmp_path / "shuffled.npz", traces=traces, ciphertexts=shuffled)
    assert_nothing_found(tmp_path, tmp_path / "shuffled.npz", *LAST_ROUND)
