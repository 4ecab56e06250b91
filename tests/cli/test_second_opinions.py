"""Neither alignment nor glitches hide a leak."""

import numpy as np
import pytest

from aes import SBOX, WEIGHT
from attacks import KEY, leaky_set, save_set
from support import run, run_json

RANKED = ["--key", KEY.hex(), "--subkeys", "0:4"]


def save_with_a_moving_spike(folder, leak_moves):
    """Returns the set's arguments, and groups that subkey 0 tells apart."""
    leaks, texts = leaky_set(128, 4, noise=0.3)
    random = np.random.default_rng(2)
    traces = random.standard_normal((128, 120))
    for row, delay in enumerate(np.append(0, random.integers(-9, 10, 127))):
        traces[row, 30 + delay] += 30
        traces[row, 90 + delay * leak_moves + np.arange(4)] = leaks[row]
    np.save(folder / "groups.npy", (leaks[:, 0] > 0).astype("u1"))
    return save_set(folder, traces, texts), folder / "groups.npy"


def without_thresholds(node):
    """Less what depends on how many candidates came first."""
    if isinstance(node, list):
        return list(map(without_thresholds, node))
    if isinstance(node, dict):
        counting = {"search", "threshold", "smallest_effect", "ceiling"}
        return {name: without_thresholds(node[name]) for name in node.keys() - counting}
    return node


@pytest.mark.parametrize("job", ["attack", "ttest", "snr", "compare"])
@pytest.mark.parametrize("leak_moves", [False, True])
def test_alignment_is_undone_where_it_hides_the_leak(tmp_path, job, leak_moves):
    files, groups = save_with_a_moving_spike(tmp_path, leak_moves)
    options = {
        "attack": [*files, *RANKED, "--with", "cpa"],
        "ttest": [files[0], "--groups", groups],
        "snr": [*files, *RANKED],
        "compare": [*files, *RANKED, "--with", "cpa", "--at", "4,60", "--experiments", 2],
    }[job]
    command = [job, *options, "--samples", "70:110"]
    report = run_json(*command, "--align", "10:50")
    alignment = report.pop("alignment")
    assert (alignment["undone"], alignment["greatest_shift"]) == (not leak_moves, 9)
    if not leak_moves:
        unaligned = run_json(*command)
        assert without_thresholds(report) == without_thresholds(unaligned)
        summary = run(*command, "--align", "10:50", "--report", tmp_path / "r.html").stdout
        assert "Undid the alignment" in summary
        assert "Undid the alignment" in (tmp_path / "r.html").read_text()


def glitchy_snr(folder, spoil, *options):
    traces, texts = np.random.default_rng(2).standard_normal((4000, 48)), leaky_set(4000)[1]
    spoil(traces, SBOX[texts[:, 0] ^ KEY[0]])
    report = run_json("snr", *save_set(folder, traces, texts), *RANKED, *options)
    return [(subkey["index"], subkey["sample"]) for subkey in report["subkeys"] if subkey["leaks"]]


@pytest.mark.parametrize("model", ["hw", "value"])
def test_glitches_that_follow_the_data_are_a_leak(tmp_path, model):
    def at_zero(traces, values):
        traces[values == 0, 7] += 300

    def now_and_then(traces, values):
        traces[::16, 7] += 300 * (WEIGHT[values[::16]] - 4.0)

    for spoil in at_zero, now_and_then:
        assert glitchy_snr(tmp_path, spoil, "--model", model) == [(0, 7)]
    assert glitchy_snr(tmp_path, at_zero, "--model", model, "--search", "off") == [(0, 7)]
