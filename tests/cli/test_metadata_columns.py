"""Texts, masks and groups in the array of the samples are not taken for samples."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from support import assert_refused, run, run_json

ROWS = 200


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def device():
    run("simulate", "hw", "--traces", ROWS, "--noise", 1, "-o", "device.npz")
    return dict(np.load("device.npz"))


@pytest.mark.parametrize("dtype", ["f4", "i2", "i1"])
@pytest.mark.parametrize("job", [["attack"], ["snr"], ["compare", "--at", 50]])
def test_plaintexts_before_the_samples(device, job, dtype):
    data = np.hstack([device["plaintexts"].astype(dtype), device["traces"].astype(dtype)])
    np.save("data.npy", data)
    words = (*job, "data.npy", "--plaintexts", "data.npy:0:16", "--key", "device.npz")
    assert_refused(*words, naming=["data.npy: column 0 holds the plaintexts", "--samples 16:116"])
    assert_refused(*words, "--samples", "10:12,20:", naming=["column 10 holds"])


def test_the_advice_recovers_the_key_and_info_gives_it_too(device):
    np.save("data.npy", np.hstack([device["traces"], device["ciphertexts"], device["plaintexts"]]))
    words = ("data.npy", "--plaintexts", "data.npy:116:")
    assert "--samples 0:100" in run("info", *words).stderr
    words = ("attack", *words, "--key", "device.npz")
    assert_refused(*words, naming=["column 100 holds bytes of a text", "--samples 0:100"])
    assert run_json(*words, "--samples", "0:100")["verdict"]["log2_upper"] == 0
    assert run_json(*words, "--search", "off", "--with", "cpa")["samples"] == 132


@pytest.mark.parametrize("in_turn", [False, True])
def test_groups_after_long_traces_raise_no_false_alarm(rng, in_turn):
    groups = np.arange(ROWS) >= ROWS // 2 if in_turn else rng.integers(0, 2, ROWS)
    np.save("data.npy", np.c_[rng.integers(0, 4096, (ROWS, 900)), groups].astype("i2"))
    words = ("ttest", "data.npy", "--groups", "data.npy:900:")
    assert_refused(*words, naming=["column 900 holds the groups", "--samples 0:900"])
    assert not run_json(*words, "--samples", "0:900", "--order", 1)["leaks"]


def test_texts_that_a_t_test_was_not_given(rng):
    for name, texts in (
        ("fixed", np.full((ROWS, 16), 7)),
        ("random", rng.integers(0, 256, (ROWS, 16))),
    ):
        np.save(name, np.hstack([texts, rng.normal(size=(ROWS, 30))]))
    naming = ["random.npy: column 0 holds bytes of a text", "--samples 16:46"]
    assert_refused("ttest", "fixed.npy", "random.npy", naming=naming)


def test_masks_among_the_samples_of_a_profile(device, rng):
    masks = rng.integers(0, 256, (ROWS, 1), np.uint8)
    traces = np.hstack([device["traces"][:, 1:] + 1, masks])
    np.savez("profile.npz", **{**device, "traces": traces, "masks": masks})
    words = ("attack", "device.npz", "--profile", "profile.npz")
    assert_refused(*words, naming=["profile.npz", "column 99 holds the masks"])


def test_samples_that_only_resemble_metadata_stay(rng):
    traces = rng.integers(0, 256, (ROWS, 40)).astype("f4")
    traces[:, 0], traces[:, 1] = 0, rng.integers(0, 2, ROWS)
    texts = rng.integers(0, 256, (ROWS, 16), np.uint8)
    texts[:, 1:] = 0
    np.savez("set.npz", traces=traces, plaintexts=texts, groups=rng.integers(0, 2, ROWS))
    assert run_json("ttest", "set.npz")["samples"] == 40


def test_a_simulation_may_leak_whole_values(device):
    texts = device["plaintexts"]
    values = SBOX[texts ^ device["key"]]
    np.savez("set.npz", **{**device, "traces": np.hstack([texts, values, WEIGHT[values]])})
    assert run_json("attack", "set.npz")["verdict"]["log2_upper"] == 0
