"""`attack --require-bits` passes only on a rank that can be trusted."""

import numpy as np
import pytest

from attacks import KEY, leaky_set, save_set
from support import assert_refused, run, run_json


def test_the_strongest_attack_decides_and_the_result_is_printed(tmp_path):
    arguments = ["attack", *save_set(tmp_path, *leaky_set(20, noise=2)), "--key", KEY.hex()]
    arguments += ["--with", "mia,cpa"]
    result = run_json(*arguments)
    weaker, stronger = (each["rank"]["log2_best_case"] for each in result["results"])
    assert weaker > stronger + 1
    passed = run_json(*arguments, "--require-bits", repr(stronger))
    failed = run_json(*arguments, "--require-bits", stronger + 0.01, status=3)
    assert passed["results"] == failed["results"] == result["results"]
    assert (result["gate"], passed["gate"]) == (None, {"passed": True, "reasons": []})
    assert not failed["gate"]["passed"]
    assert failed["gate"]["reasons"][0].startswith("cpa leaves")
    done = run(*arguments, "--require-bits", 128, "--quiet", status=3)
    assert done.stdout.startswith("Verdict:")
    assert "--require-bits: cpa leaves" in done.stderr


def test_it_fails_without_a_key_or_with_a_contradicted_one(tmp_path):
    arguments = ["attack", *save_set(tmp_path, *leaky_set(200)), "--with", "cpa"]
    assert "no rank" in run(*arguments, "--require-bits", 0, status=3).stderr
    done = run(*arguments, "--require-bits", 10, "--key", KEY[::-1].hex(), status=3)
    assert "contradict" in done.stderr


def test_it_fails_with_a_key_that_is_not_the_sets(tmp_path):
    traces, texts = leaky_set(20, noise=20)
    np.savez(tmp_path / "set.npz", traces=traces, plaintexts=texts, key=list(KEY))
    arguments = ["attack", tmp_path / "set.npz", "--with", "cpa", "--require-bits", 10]
    arguments += ["--allow-no-leak"]
    run(*arguments)
    assert "disagree" in run(*arguments, "--key", KEY[::-1].hex(), status=3).stderr


def gate(folder, traces, texts):
    return ["attack", *save_set(folder, traces, texts), "--key", KEY.hex(), "--require-bits", 80]


@pytest.mark.parametrize("slip", ["texts", "key", "samples"])
def test_finding_nothing_passes_only_on_purpose(tmp_path, slip):
    traces, texts = leaky_set(60, noise=2)
    traces = np.hstack([traces, np.random.default_rng(7).standard_normal((60, 8))])
    assert "leaves" in run(*gate(tmp_path, traces, texts), status=3).stderr
    slipped = {"texts": np.roll(texts, 1, axis=0), "key": texts ^ 0x55, "samples": texts}[slip]
    arguments = gate(tmp_path, traces, slipped) + ["--samples", "16:"] * (slip == "samples")
    assert "no clear leak" in run(*arguments, status=3).stderr
    run(*arguments, "--allow-no-leak")
    assert_refused(*arguments[:4], "--allow-no-leak", naming=["--require-bits"], status=2)


@pytest.mark.parametrize("slip", [["--order", 2], ["--model", "bit:0"]])
def test_a_wrong_order_or_model_does_not_pass(tmp_path, slip):
    arguments = [*gate(tmp_path, *leaky_set(60, noise=1.5)), "--with", "cpa", "--allow-no-leak"]
    said = run(*arguments, *slip, status=3).stderr
    assert "--target aes-sbox and --model hw, an attack of the first order" in said


@pytest.mark.parametrize("target", ["aes-sbox", "aes-last-round"])
def test_a_wrong_target_does_not_pass_on_measured_traces(data, target):
    arguments = ["attack", data / "traces/dpa-v2/dpa_v2_sub.ets", "--traces", ":4000"]
    arguments += ["--with", "cpa", "--target", target, "--require-bits", 80, "--allow-no-leak"]
    assert "--target aes-last-round-hd" in run(*arguments, status=3).stderr


def test_without_a_search_the_gate_tries_no_other_set_up(tmp_path):
    arguments = [*gate(tmp_path, *leaky_set(60, noise=1.5)), "--with", "cpa", "--order", 2]
    arguments += ["--search", "off"]
    assert "no clear leak" in run(*arguments, status=3).stderr


def test_pairs_that_the_default_left_out(tmp_path):
    traces = np.random.default_rng(7).standard_normal((30, 730))
    arguments = [*gate(tmp_path, traces, leaky_set(30)[1])[:-1], 1, "--allow-no-leak"]
    arguments += ["--order", 2, "--with", "cpa", "--subkeys", 0]
    run(*arguments)
    arguments += ["--search", "off"]
    assert "not paired" in run(*arguments, status=3).stderr
    run(*arguments, "--pair-distance", 5)


def test_a_profile_with_the_wrong_key_does_not_pass(tmp_path):
    traces, texts = leaky_set(1000, noise=2, seed=2)
    np.savez(tmp_path / "p.npz", traces=traces, plaintexts=texts[::-1], key=list(KEY))
    arguments = [*gate(tmp_path, *leaky_set(20, noise=2))[:-1], 10, "--profile", tmp_path / "p.npz"]
    assert "the profile does not" in run(*arguments, status=3).stderr
