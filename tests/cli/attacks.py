"""Trace sets for `leakrank attack`, and the comparison of its answers with the oracle's."""

import os
from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose

import oracle
from aes import SBOX, WEIGHT
from support import run_json

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
# These are caps: a CPU that lacks one uses the best that it has.
INSTRUCTION_SETS = ["scalar", "avx2", "avx512"]


def leaky_set(traces, samples=16, noise=1.0, seed=1):
    """(traces, texts), in which sample i leaks the S-box weight of subkey i mod 16."""
    random = np.random.default_rng(seed)
    texts = random.integers(256, size=(traces, 16), dtype=np.uint8)
    weights = WEIGHT[SBOX[texts ^ np.array(list(KEY))]][:, np.arange(samples) % 16]
    return weights - 4 + noise * random.standard_normal((traces, samples)), texts


def save_set(folder, traces, texts):
    """Returns the arguments that name the set."""
    np.save(folder / "traces.npy", traces)
    np.save(folder / "texts.npy", texts)
    return [folder / "traces.npy", "--plaintexts", folder / "texts.npy"]


class Outcome(NamedTuple):
    report: dict
    likelihoods: np.ndarray  # (distinguishers, subkeys, guesses)

    @property
    def results(self):
        return self.report["results"]


def attack(folder, *arguments, isa="", using="cpa,mia", **options):
    """The scores are those of the S-box, unless the arguments name another target."""
    saved = folder / "scores.npy"
    target = [] if "--target" in arguments else ["--target", "aes-sbox"]
    command = ["attack", *arguments, *target, "--with", using, "--save-scores", saved]
    report = run_json(*command, env={**os.environ, "LEAKRANK_ISA": isa}, **options)
    return Outcome(report, np.load(saved))


def assert_subkey_matches(subkey, likelihoods, expected):
    statistic, likelihood = expected
    assert_allclose(likelihoods, likelihood.max(axis=0), rtol=1e-10, atol=1e-6)
    assert likelihoods[subkey["best"]] == likelihoods.max()
    peak = subkey["sample"], subkey["best"]
    assert_allclose(likelihood[peak], likelihood.max(), rtol=1e-10, atol=1e-6)
    assert_allclose(subkey["score"], statistic[peak], rtol=0, atol=1e-6)


def assert_matches_oracle(
    folder, traces, texts, *, using="cpa,mia", model="hw", bins="auto", subkeys=(0,)
):
    """Checks every guess on every instruction set."""
    names = using.split(",")
    expected = [
        [oracle.scores(name, traces, texts[:, index], model, bins) for index in subkeys]
        for name in names
    ]
    arguments = [*save_set(folder, traces, texts), "--model", model, "--bins", bins]
    arguments += ["--subkeys", ",".join(map(str, subkeys)), "--search", "off"]
    for isa in INSTRUCTION_SETS:
        print("instruction set:", isa)
        outcome = attack(folder, *arguments, isa=isa, using=using)
        assert [result["distinguisher"] for result in outcome.results] == names
        assert outcome.likelihoods.shape == (len(names), len(subkeys), 256)
        for i, j in np.ndindex(len(names), len(subkeys)):
            subkey = outcome.results[i]["subkeys"][j]
            assert_subkey_matches(subkey, outcome.likelihoods[i, j], expected[i][j])


def assert_not_called_safe(*command):
    """The attack breaks the key, or else its gate fails because the alignment is in doubt."""
    report = run_json(*command, "--require-bits", 1, "--allow-no-leak", status=3)
    assert report["results"][0]["recovered"] or report["alignment"]["unconfirmed"]
