"""`attack --require-bits` passes only on a rank that can be trusted."""

import numpy as np

from attacks import KEY, leaky_set, save_set
from support import run, run_json


def test_the_strongest_attack_decides_and_the_result_is_printed(tmp_path):
    arguments = ["attack", *save_set(tmp_path, *leaky_set(20, noise=2)), "--key", KEY.hex()]
    arguments += ["--with", "mia,cpa"]
    result = run_json(*arguments)
    weaker, stronger = (each["rank"]["log2_best_case"] for each in result["results"])
    assert weaker > stronger + 1
    assert run_json(*arguments, "--require-bits", repr(stronger)) == result
    assert run_json(*arguments, "--require-bits", stronger + 0.01, status=3) == result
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
    run(*arguments)
    assert "disagree" in run(*arguments, "--key", KEY[::-1].hex(), status=3).stderr
