"""Distinct texts, denoising and smoothing, against numpy and on devices that need them."""

import os

import h5py
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, KEY, attack, leaky_set, save_set
from support import assert_refused, run, run_json


def convert(*options, isa="", **arrays):
    np.savez("in.npz", **arrays)
    command = ["convert", "in.npz", "-o", "out.npz", *options]
    report = run_json(*command, env={**os.environ, "LEAKRANK_ISA": isa})
    with np.load("out.npz") as saved:
        return dict(saved), report


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def means(traces, width):
    return sliding_window_view(traces.astype(float), width, 1)[:, :: max(1, width // 4)].mean(2)


def tone(count, samples, period, seed=2):
    phases = np.random.default_rng(seed).random((count, 1))
    return np.sin(2 * np.pi * (np.arange(samples) / period + phases))


def thin_leaks(count, width, level):
    """Subkeys 0 to 3 each leak over `width` samples, with as many between them."""
    texts = leaky_set(count)[1]
    weights = WEIGHT[SBOX[texts[:, :4] ^ np.array(list(KEY[:4]))]] - 4.0
    leaks = np.kron(weights, np.repeat([0, 1], width))
    return leaks + level * noise(*leaks.shape, seed=3), texts


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "f2", "f4", "f8"])
def test_means_are_those_of_numpy(dtype):
    """Near the top of each type, where a narrow sum would overflow or round."""
    top = {"f2": 2047, "f4": 2**24, "f8": 2**44}.get(dtype) or np.iinfo(dtype).max
    traces = (top - np.random.default_rng(1).integers(0, 9, (5, 700))).astype(dtype)
    traces[0] *= -1 if dtype[0] != "u" else 1
    for index, width in enumerate((2, 4, 7, 8, 16, 50, 64, 256, 512)):
        options = ["--smooth", width, "--samples", "3:690", "--traces", ":4"]
        saved, report = convert(*options, isa=INSTRUCTION_SETS[index % 3], traces=traces)
        assert_array_equal(saved["traces"], means(traces[:4, 3:690], width))
        assert report["smooth"] == width


@pytest.mark.parametrize("order", [1, 2])
def test_a_job_sees_what_convert_saves_and_names_recorded_samples(tmp_path, order):
    traces, texts = thin_leaks(300, 160, 3)
    traces = np.rint(traces + 30 * tone(300, 1280, 17)).astype(np.int16)
    stages = ["--denoise", "--smooth", 16, "--samples", "100:"]
    common = ["--subkeys", "0:4", "--search", "off", "--order", order]
    common += ["--pair-distance", 3] * (order - 1)
    saved = convert(*stages, traces=traces, plaintexts=texts)[0]
    assert_array_equal(saved["plaintexts"], texts)
    expected = attack(tmp_path, "out.npz", *common)
    for resources in (["--threads", 3], ["--threads", 1, "--memory", "20M"]):
        found = attack(tmp_path, "in.npz", *stages, *common, *resources)
        tolerance = 1e-9 if order == 1 else 1e-6  # products of 16-bit samples are float32
        assert_allclose(found.likelihoods, expected.likelihoods, tolerance)
        assert [subkey["sample"] for subkey in found.results[0]["subkeys"]] == [
            100 + 4 * subkey["sample"] + 8 for subkey in expected.results[0]["subkeys"]
        ]


def shrunk(stretch, rank):
    """Its strongest principal components, brought down to the variance of the rest."""
    mean = stretch.mean(0)
    left, sizes, right = np.linalg.svd(stretch - mean, full_matrices=False)
    rows, columns = stretch.shape
    variance = (sizes[rank:] ** 2).sum() / ((rows - 1 - rank) * (columns - rank))
    sizes[:rank] = np.sqrt(variance * (rows - 1))
    return mean + left * sizes @ right


@pytest.mark.parametrize(("dtype", "unit", "origin"), [("i2", 20, 9000), ("f8", 1e70, 1e80)])
def test_denoising_is_that_of_a_singular_value_decomposition(dtype, unit, origin):
    traces = noise(200, 601) + 50 * noise(200, 1, seed=2)
    traces[:, 301:] += 8 * tone(200, 300, 9.3)
    traces = (origin + unit * traces).astype(dtype)
    exact = (traces - float(origin)) / unit
    expected = np.hstack([shrunk(exact[:, :301], 1), shrunk(exact[:, 301:], 3)])
    results = [
        convert("--denoise", "--threads", threads, isa=isa, traces=traces)
        for threads, isa in enumerate(INSTRUCTION_SETS, 1)
    ]
    for saved, report in results:
        assert report["denoised_components"] == 3
        assert_array_equal(saved["traces"], results[0][0]["traces"])
    assert_allclose((saved["traces"] - origin) / unit, expected, atol=0.02)


def test_a_filter_from_a_pilot_fits_the_other_traces():
    quiet = noise(3000, 100)
    late = 1000 * tone(3000, 100, 7) * (np.arange(3000) > 2700)[:, None]
    saved = convert("--denoise", traces=quiet + late + 1e5 * noise(3000, 1, seed=4))[0]["traces"]
    assert (saved - quiet).var(0).mean() < 0.1


@pytest.mark.parametrize("shape", [(3, 50), (12, 20_000), (40, 3), (300, 33), (1000, 700)])
def test_white_noise_is_left_alone(shape):
    traces = np.rint(9 * noise(*shape)).astype(np.int8)
    saved, report = convert("--denoise", traces=traces)
    assert report["denoised_components"] == 0
    assert saved["traces"].dtype == np.int8
    assert_array_equal(saved["traces"], traces)


def test_noiseless_and_flat_traces_stay_finite():
    for traces in (np.zeros((64, 40)), np.outer(noise(64), np.arange(40.0))):
        assert np.isfinite(convert("--denoise", traces=traces)[0]["traces"]).all()


def test_a_profile_goes_through_the_filter_of_the_attacked_set(tmp_path):
    """Three traces give no filter. Templates of filtered traces would not fit them."""
    traces, texts = leaky_set(2003, 64, noise=0.1)
    traces += 50 * noise(2003, 1, seed=5)
    np.savez("profile.npz", traces=traces[3:], plaintexts=texts[3:], key=np.array(list(KEY), "u1"))
    command = [*save_set(tmp_path, traces[:3], texts[:3]), "--profile", "profile.npz"]
    command += ["--subkeys", 0, "--search", "off"]
    found, expected = (
        attack(tmp_path, *command, *options, using="template") for options in (["--denoise"], [])
    )
    assert_array_equal(found.likelihoods, expected.likelihoods)
    save_set(tmp_path, traces[:40] + 3 * tone(40, 64, 5), texts[:40])
    report = attack(tmp_path, *command, "--denoise", using="template").report
    assert report["profile_preprocessing"]["denoised_components"] == 3  # it has no tone itself
    assert report["results"][0]["best_key"] == KEY[:1].hex()


def test_the_first_trace_of_each_text_and_key_is_kept():
    random = np.random.default_rng(1)
    texts = random.integers(256, size=(90_000, 9), dtype=np.uint8)[
        random.integers(90_000, size=10**5)
    ]
    keys = np.repeat(random.integers(2, size=(10**5, 1), dtype=np.uint8), 16, 1)
    arrays = {"traces": np.arange(10**5, dtype=np.int32)[:, None], "plaintexts": texts}
    arrays |= {"key": keys, "groups": keys[:, :1]}
    both = np.hstack([texts, keys[:, :1]]).view("V10")[7:]
    first = 7 + np.sort(np.unique(both, return_index=True)[1])
    for memory in ("1G", "3M"):  # the second takes two passes
        saved, report = convert("--distinct-texts", "--traces", "7:", "--memory", memory, **arrays)
        for name, array in arrays.items():
            assert_array_equal(saved[name], array[first])
        assert report["dropped"] == report["repeated_texts"] == 10**5 - 7 - len(first)


def test_convert_aligns_and_drops_nothing():
    scene, shifts = 10 * noise(300), np.arange(50) % 9
    traces = np.stack([scene[20 - shift : 220 - shift] for shift in shifts]) + noise(50, 200) / 9
    traces[30], traces[31] = 0, 1e4 * noise(200, seed=6)
    texts = leaky_set(50)[1]
    np.savez("in.npz", traces=traces, plaintexts=texts)
    command = ["convert", "in.npz", "-o", "out.h5", "--align", "50:150", "--samples", "20:180"]
    assert "Aligned on samples 50:150" in run(*command, "--max-shift", 10).stdout
    with h5py.File("out.h5") as saved:
        assert_array_equal(saved["plaintexts"], texts)
        for row in {*range(50)} - {30, 31}:
            assert_array_equal(saved["traces"][row], traces[row, 20 + shifts[row] :][:160])


def test_refusals_name_the_recorded_place(tmp_path):
    traces = noise(300, 100) + 9 * noise(300, 1, seed=2)
    traces[250, 77] = np.nan
    np.save("t.npy", traces)
    command = ["convert", "t.npy", "-o", "out.npz"]
    assert_refused(*command, "--smooth", 101, naming=["t.npy", "101", "100 samples"])
    assert_refused(*command, "--distinct-texts", naming=["t.npy", "plaintext"])
    for stage in (["--smooth", 16], ["--denoise"]):
        assert_refused(*command, *stage, naming=["t.npy", "trace 250, sample 77"])
    assert os.listdir(tmp_path) == ["t.npy"]


def hum(traces, texts):
    return traces + 400 * tone(*traces.shape, 900), texts


def gain_that_drifts(traces, texts):
    pattern = 900 + 200 * noise(traces.shape[1], seed=7)
    return (traces + pattern) * np.linspace(0.5, 1.5, len(traces))[:, None], texts


def mostly_one_text(traces, texts):
    rows = np.where(np.arange(3 * len(texts)) % 3, 0, np.arange(3 * len(texts)) // 3)
    return thin_leaks(len(texts), 8, 0)[0][rows] + 5 * noise(len(rows), 64, seed=8), texts[rows]


@pytest.mark.parametrize(
    ("width", "level", "spoil", "stages"),
    [
        (8, 3, hum, ["denoise"]),
        (8, 3, gain_that_drifts, ["denoise"]),
        (64, 40, lambda *arrays: arrays, ["smooth"]),
        (64, 35, hum, ["denoise", "smooth"]),
        (8, 5, mostly_one_text, ["distinct"]),
    ],
)
def test_the_search_finds_the_stages(tmp_path, width, level, spoil, stages):
    command = ["attack", *save_set(tmp_path, *spoil(*thin_leaks(900, width, level)))]
    command += ["--key", KEY.hex(), "--subkeys", "0:4", "--target", "aes-sbox", "--with", "cpa"]
    assert run_json(*command, "--search", "off")["verdict"]["log2_lower"] > 8
    report = run_json(*command)
    chosen = report["search"]["tried"][report["search"]["chosen"]]
    assert report["results"][0]["recovered"]
    assert [name.split()[0] for name in chosen["stages"]] == stages


def test_stages_that_would_change_nothing_are_not_tried(tmp_path):
    texts = leaky_set(3000)[1]
    texts[:, 1:] = 0  # so they repeat, but by chance
    command = ["attack", *save_set(tmp_path, noise(3000, 40), texts), "--key", KEY.hex()]
    report = run_json(*command, "--subkeys", 0, "--target", "aes-sbox", "--with", "cpa")
    assert [(tried["order"], tried["stages"]) for tried in report["search"]["tried"]] == [
        (1, []),
        (1, ["smooth 4"]),
        (1, ["smooth 16"]),
        (2, []),
    ]


def test_a_pinned_stage_cannot_hide_a_key_from_the_gate(tmp_path):
    leaks, texts = leaky_set(300, 1)
    traces = 5 * noise(300, 256, seed=9)
    traces[:, 100] = leaks[:, 0]
    command = ["attack", *save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", 0]
    command += ["--smooth", 256, "--with", "cpa"]
    assert not run_json(*command)["results"][0]["recovered"]
    gated = run_json(*command, "--require-bits", 1, "--allow-no-leak", status=3)
    assert gated["results"][0]["recovered"]
