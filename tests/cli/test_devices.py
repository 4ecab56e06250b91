"""With no options, the attack breaks simulated devices that hide their leak, and no sound ones."""

import numpy as np
import pytest
from scipy import stats

from aes import SBOX, WEIGHT
from ciphers import aes
from support import run, run_json


class Capture:
    """A random key and texts, and white noise of deviation 1."""

    def __init__(self, seed, count, samples):
        self.random = np.random.default_rng(seed)
        self.key = self.random.integers(256, size=16, dtype=np.uint8)
        self.texts = self.random.integers(256, size=(count, 16), dtype=np.uint8)
        self.traces = self.random.standard_normal((count, samples))

    def leak(self, size, values=None, first=40, apart=8, width=1):
        values = SBOX[self.texts ^ self.key] if values is None else values
        for byte, column in enumerate(values.T):
            start = first + apart * byte
            self.traces[:, start : start + width] += size * (WEIGHT[column, None] - 4)
        return self

    def each(self, size):
        return size * self.random.standard_normal((len(self.traces), 1))

    def save(self, folder, keyed=True):
        arrays = {"plaintexts": self.texts, "ciphertexts": aes(bytes(self.key), self.texts)[0]}
        arrays |= {"key": self.key} if keyed else {}
        np.savez(folder / "set.npz", traces=np.rint(20 * self.traces).astype("i2"), **arrays)
        return folder / "set.npz"


def offset(c):
    c.traces += c.each(8)


def hum(c):
    phases = np.arange(c.traces.shape[1]) / 9 + c.each(10)
    c.traces += 10 * np.sin(phases) + 8 * np.sin(3 * phases + c.each(10))


def jitter(c):
    c.traces += 6 * c.random.standard_normal(c.traces.shape[1])
    delays = c.random.integers(-30, 31, len(c.traces))
    c.traces = np.stack([np.roll(*pair) for pair in zip(c.traces, delays, strict=True)])


def glitches(c):
    c.traces[::25] += 300 * c.random.standard_normal(c.traces[::25].shape)


def plain(seed):
    return Capture(seed, 500, 240).leak(0.35)


def oversampled(seed):
    return Capture(seed, 600, 640).leak(0.07, apart=34, width=30)


def fixed_versus_random(seed):
    capture = Capture(seed, 1400, 200)
    capture.texts[::2] = capture.texts[0]
    return capture.leak(0.25)


def key_addition(seed):
    capture = Capture(seed, 800, 240)
    return capture.leak(0.6, capture.texts ^ capture.key)


def table_in_place(seed):
    capture = Capture(seed, 500, 240)
    inputs = capture.texts ^ capture.key
    return capture.leak(0.35, inputs ^ SBOX[inputs])


def even_function(seed):
    """Nothing correlates with the weight, and the target is not the default."""
    capture = Capture(seed, 600, 60)
    inputs = capture.texts ^ capture.key
    capture.traces[:, :16] += 2 * abs(WEIGHT[inputs ^ SBOX[inputs]] - 4)
    return capture


def unequal_bits(seed):
    capture = Capture(seed, 600, 60)
    inputs = capture.texts ^ capture.key
    values = inputs ^ SBOX[inputs]
    capture.traces[:, :16] += 0.6 * (WEIGHT[values & 15] - WEIGHT[values >> 4])
    return capture


def masked(seed, count=1200, samples=300, size=1.2, second=170, width=1, unmasked=0):
    capture = Capture(seed, count, samples)
    masks = capture.random.integers(256, size=(count, 16)) * (np.arange(16) >= unmasked)
    capture.leak(size, masks, width=width)
    return capture.leak(size, masks ^ SBOX[capture.texts ^ capture.key], first=second, width=width)


def partly_masked(seed):
    return masked(seed, unmasked=3)


def wide_shares(seed):
    return masked(seed, count=1800, size=0.4, width=6)


def masked_last_round(seed):
    capture = Capture(seed, 1200, 300)
    masks = capture.random.integers(256, size=(1200, 16))
    values = aes(bytes(capture.key), capture.texts)[1]["aes-last-round"]
    return capture.leak(1.2, masks).leak(1.2, masks ^ values, first=170)


def masked_unequal_bits(seed):
    """The products of the shares' weights sum to 0, so the weight of the value shows nothing."""
    capture = Capture(seed, 1500, 60)
    masks = capture.random.integers(256, size=(1500, 16))
    shares = masks ^ SBOX[capture.texts ^ capture.key]
    capture.traces[:, :16] += 2 * (WEIGHT[masks & 3] + 2 * (WEIGHT[masks & 12]))
    capture.traces[:, 40:56] += 2 * (WEIGHT[shares & 5] - WEIGHT[shares & 10])
    return capture


def masked_key_addition(seed):
    """The masked text leaks too, and looks the same as a subkey of 00 or ff."""
    capture = Capture(seed, 2000, 60)
    capture.key = capture.key.clip(1, 254)
    masks = capture.random.integers(256, size=(2000, 16))
    for place, share in enumerate([0, capture.texts, capture.texts ^ capture.key]):
        capture.leak(2, masks ^ share, first=20 * place, apart=1)
    return capture


@pytest.mark.parametrize(
    ("device", "obstacles"),
    [
        (plain, [offset]),
        (plain, [hum]),
        (plain, [jitter]),
        (oversampled, []),
        (fixed_versus_random, []),
        (key_addition, []),
        (table_in_place, []),
        (even_function, []),
        (unequal_bits, []),
        (plain, [jitter, offset]),
        (plain, [hum, glitches]),
        (oversampled, [offset]),
        (fixed_versus_random, [jitter]),
        (table_in_place, [hum]),
        (masked, []),
        (partly_masked, []),
        (wide_shares, []),
        (masked_last_round, []),
        (masked_unequal_bits, []),
        (masked_key_addition, []),
        (masked, [jitter]),
    ],
)
def test_a_hidden_leak_fails_the_gate(tmp_path, device, obstacles):
    capture = device(1)
    for obstacle in obstacles:
        obstacle(capture)
    path = capture.save(tmp_path)
    textbook = run_json("attack", path, "--with", "cpa", "--search", "off")
    assert textbook["verdict"]["log2_best_case"] > 20
    report = run_json("attack", path, "--require-bits", 64, status=3)
    assert report["verdict"]["log2_best_case"] <= 5


def test_distant_shares_are_found_and_named(tmp_path):
    capture = masked(2, count=900, samples=1500, second=1300, width=4)
    path = capture.save(tmp_path)
    options = ["--with", "cpa", "--subkeys", "0:3"]
    report = run_json("attack", path, *options, "--order", 2)
    assert report["results"][0]["recovered"]
    for subkey in report["results"][0]["subkeys"]:
        places = subkey["sample"] - 40, subkey["second_sample"] - 1300
        assert all(0 <= place - 8 * subkey["index"] < 4 for place in places)
    assert run_json("attack", path, *options, "--order", 1)["verdict"]["found_nothing"]
    gate = ["--order", 1, "--require-bits", 10, "--allow-no-leak"]
    assert (
        "of the second order leaves only" in run("attack", path, *options, *gate, status=3).stderr
    )


def test_the_scans_evidence_is_that_of_the_best_pair(tmp_path):
    capture = Capture(3, 500, 100)
    masks = capture.random.integers(256, size=500)
    values = SBOX[capture.texts[:, 0] ^ capture.key[0]]
    capture.traces[:, [2, 70]] += 2 * WEIGHT[np.stack([masks, masks ^ values], axis=1)]
    options = ["--order", 2, "--subkeys", 0, "--target", "aes-sbox", "--with", "cpa"]
    search = run_json("attack", capture.save(tmp_path), *options, "--smooth", 1)["search"]
    centred = np.rint(20 * capture.traces)
    centred -= centred.mean(axis=0)
    predictions = WEIGHT[SBOX[capture.texts[:, 0] ^ np.arange(256)[:, None]]]
    squares = 500 * np.corrcoef(centred[:, 2] * centred[:, 70], predictions)[0, 1:] ** 2
    own, others = squares[capture.key[0]], np.delete(squares, capture.key[0])
    z = np.sqrt(max(own / max(np.median(others) / 0.455, 1), own - others.max()))
    # Both tails of 5,050 pairs, at one of three widths, in one of two tests.
    expected = -np.log2(2 * 5050 * 3 * 2 * stats.norm.sf(z))
    assert search["tried"][1]["survey_bits"] == pytest.approx(expected, abs=1e-3)


def test_a_scan_says_which_pairs_it_left_out(tmp_path):
    options = ["--order", 2, "--with", "cpa", "--subkeys", 0, "--memory"]
    report = run_json("attack", Capture(4, 1030, 2100).save(tmp_path), *options, "16M")
    assert report["search"]["not_tried"][0].startswith("pairs of windows of 1 sample or fewer")
    command = ["attack", Capture(4, 4400, 1000).save(tmp_path), *options, "32M"]
    report = run_json(*command, "--require-bits", 1, "--allow-no-leak", status=3)
    assert report["search"]["not_tried"][0].startswith("some pairs on more than the first ")
    assert "not paired" in report["gate"]["reasons"][0]


def test_a_gate_fails_on_pairs_left_out_unless_it_is_for_the_first_order(tmp_path):
    command = ["attack", Capture(4, 1030, 2100).save(tmp_path), "--with", "cpa", "--subkeys", 0]
    command += ["--memory", "16M", "--search", "quick", "--require-bits", 1, "--allow-no-leak"]
    assert "not paired" in run(*command, status=3).stderr
    run(*command, "--order", 1)


@pytest.mark.parametrize(("count", "samples", "size"), [(1100, 24000, 1.2), (60000, 1100, 0.25)])
def test_near_shares_are_found_past_the_budget(tmp_path, count, samples, size):
    """The second set's leak is too weak to show in the traces that the budget allows."""
    capture = Capture(3, count, 16)
    mask = capture.random.integers(256, size=count)
    traces = capture.random.integers(-34, 35, (count, samples), np.int8)
    for place, share in (500, mask), (509, mask ^ SBOX[capture.texts[:, 0] ^ capture.key[0]]):
        traces[:, place] = np.rint(traces[:, place] / 2 + 10 * size * (WEIGHT[share] - 4))
    np.savez(tmp_path / "set.npz", traces=traces, plaintexts=capture.texts, key=capture.key)
    options = ["--order", 2, "--with", "cpa", "--subkeys", 0, "--smooth", 1, "--target", "aes-sbox"]
    subkey = run_json("attack", tmp_path / "set.npz", *options)["results"][0]["subkeys"][0]
    assert (subkey["rank"], subkey["sample"], subkey["second_sample"]) == (1, 500, 509)


def test_the_options_that_it_gives_repeat_the_result(tmp_path):
    capture = oversampled(2)
    offset(capture)
    path = capture.save(tmp_path)
    found = run_json("attack", path, "--with", "cpa")
    options = found["search"]["repeat"].split()
    assert {"--denoise", "--smooth"} <= set(options)
    again = run_json("attack", path, "--with", "cpa", "--search", "off", *options)
    assert again["results"] == found["results"]
    summary = run("attack", path, "--with", "cpa", "--save-data", tmp_path / "d.npy").stdout
    assert "The leak: aes-sbox under hw, at samples" in summary
    assert f"To repeat it, add: {' '.join(options)}\n" in summary
    for subkey in found["results"][0]["subkeys"]:
        assert 0 <= subkey["sample"] - 40 - 34 * subkey["index"] < 30
    assert len(np.load(tmp_path / "d.npy")) == 640


def test_after_cpa_the_others_run_only_where_they_are_cheap(tmp_path):
    def names(*options):
        report = run_json("attack", tmp_path / "set.npz", *options)
        return [one["distinguisher"] for one in report["results"]], report["search"]["not_tried"]

    Capture(3, 200, 2000).leak(1).save(tmp_path)
    every, _ = names("--samples", ":200", "--with", "all")
    assert names("--samples", ":200") == (every, [])
    ran, (line,) = names()
    assert ran == ["cpa"]
    assert line.startswith(", ".join(every[1:]))
    assert "--with all" in line


def test_a_curve_takes_the_stages_that_need_fewest_traces(tmp_path):
    capture = Capture(9, 4000, 200).leak(1)
    capture.traces += capture.each(10)
    command = ["attack", capture.save(tmp_path), "--with", "cpa", "--curve", 20]
    needed = [
        run_json(*command, *options)["results"][0]["traces_to_disclosure"]
        for options in ([], ["--search", "off", "--denoise"], ["--search", "off"])
    ]
    assert needed[0] == needed[1] < needed[2] / 4
    assert "To repeat it, add: --target aes-sbox --denoise" in run(*command).stdout


def test_without_a_key_the_margins_choose(tmp_path):
    capture = table_in_place(3)
    offset(capture)
    report = run_json("attack", capture.save(tmp_path, keyed=False))
    assert (report["best_key"], report["best_key_verified"]) == (bytes(capture.key).hex(), True)


def test_subkeys_that_leak_in_different_ways_are_combined(tmp_path):
    capture = Capture(4, 300, 200)
    inputs = capture.texts ^ capture.key
    capture.leak(0.6, np.where(np.arange(16) < 8, SBOX[inputs], inputs ^ SBOX[inputs]))
    path = capture.save(tmp_path)
    for options in [], ["--curve", 2]:
        report = run_json("attack", path, *options)
        assert report["verdict"]["distinguisher"] == "combined"
        assert report["results"][-1]["best_key"] == bytes(capture.key).hex()
        assert min(result["rank"]["log2_lower"] for result in report["results"][:-1]) > 30
    half = run_json("attack", path, "--traces", ":150", "--with", "all")["verdict"]
    assert report["results"][-1]["curve"][0]["log2_upper"] == half["log2_upper"] < 20


def test_no_options_are_offered_that_would_lose_a_combination(tmp_path):
    summary = run("attack", partly_masked(1).save(tmp_path)).stdout
    assert summary.startswith("Verdict: 0.0 of 128 bits left (combined)")
    assert "To repeat it" not in summary


def test_two_subkeys_that_fall_alone_are_said_first_and_fail_the_gate(tmp_path):
    capture = Capture(5, 300, 100)
    capture.leak(0.6, SBOX[capture.texts ^ capture.key][:, :2])
    done = run("attack", capture.save(tmp_path), "--require-bits", 64, status=3)
    assert done.stdout.startswith("Verdict: subkeys 0, 1 fell, and the rest are at chance;")
    assert "may be masked" in done.stderr


def test_a_leak_is_certain_long_before_the_rank_falls(tmp_path):
    capture = Capture(6, 1000, 30).leak(0.04, first=7, apart=0)
    path = capture.save(tmp_path)
    assert run("attack", path).stdout.startswith("Verdict: the key leaks")
    search = run_json("attack", path)["search"]
    weights = WEIGHT[SBOX[capture.texts ^ capture.key]].sum(axis=1)
    rho = np.corrcoef(weights, np.rint(20 * capture.traces[:, 7]))[0, 1]
    # One of 30 samples, in one of two tests.
    expected = -np.log2(60 * stats.t.sf(rho * np.sqrt(998 / (1 - rho**2)), 998) * 2)
    assert search["tried"][0]["survey_bits"] == pytest.approx(expected, abs=0.2)


def leaking_texts(c):
    c.key[:8] = 0
    c.leak(1, c.texts, first=0, apart=2)


def spikes(c):
    c.traces = np.rint(c.traces / 5) + 8 * (c.random.random(c.traces.shape) < 0.01)


def one_text_and_its_leak(c):
    c.texts[::2] = c.texts[0]
    c.leak(1, c.texts, first=0, apart=2)


def few_texts_and_their_leak(c):
    c.texts = c.texts[c.random.integers(24, size=len(c.texts))]
    c.leak(1, np.hstack([c.texts, aes(bytes(c.key), c.texts)[0]]), first=0, apart=2)


def masked_texts(c):
    c.key[:8] = 0
    masks = c.random.integers(256, size=c.texts.shape)
    c.leak(3, np.hstack([masks, masks ^ c.texts]), first=0, apart=2)


@pytest.mark.parametrize(
    "spoil",
    [offset, spikes, leaking_texts, one_text_and_its_leak, few_texts_and_their_leak, masked_texts],
)
def test_nothing_is_found_in_a_sound_device(tmp_path, spoil):
    capture = Capture(7, 600, 64)
    spoil(capture)
    path = capture.save(tmp_path)
    summary = run("attack", path, "--require-bits", 100, "--allow-no-leak").stdout
    assert summary.startswith("Verdict: no leak found in 600 traces.")


@pytest.mark.parametrize("which", [0, 1])
def test_without_a_key_a_leaking_text_is_no_leak(tmp_path, which):
    capture = Capture(7, 3000, 16)
    texts = capture.texts, aes(bytes(capture.key), capture.texts)[0]
    capture.leak(1, texts[which], first=0, apart=1)
    assert not run_json("attack", capture.save(tmp_path, keyed=False))["search"]["found"]


def test_the_search_does_not_depend_on_threads(tmp_path):
    capture = Capture(8, 300, 600).leak(0.2)
    hum(capture)
    command = ["attack", capture.save(tmp_path), "--with", "cpa", "--threads"]
    assert run_json(*command, 1) == run_json(*command, 3)
