"""Files that release 0.1 stored open with the values that it gave for them."""

import json
import pickle

import numpy as np
import pytest

import leakrank
from support import run_json, shared_data


def stored(name):
    return shared_data() / "release-0.1" / name


def expected(name):
    return json.loads(stored("expected.json").read_text())[name]


def accumulator(name):
    return pickle.loads(stored(f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ["cpa", "lra", "mia"])
def test_scores(name):
    result = accumulator(name).result(key=bytes(range(16)))
    # Only the last bits of a logarithm depend on the machine.
    np.testing.assert_allclose(result.scores[:, :4], expected(name), rtol=1e-12)
    assert result.indices == [0, 1]
    assert result.rank.log2_upper == 0


def test_t_values():
    np.testing.assert_allclose(accumulator("ttest").result(), expected("ttest"), rtol=1e-12)


@pytest.mark.parametrize("name", ["cpa", "lra", "mia", "ttest"])
def test_no_byte_of_a_state_is_lost(name):
    state = accumulator(name).state()
    assert state.startswith(b"leakrank state\n")
    assert state in stored(f"{name}.pickle").read_bytes()


def test_prepared_table():
    bounds = leakrank.PreparedTable(stored("prepared.bin").read_bytes()).rank(1.5)
    assert [bounds.log2_lower, bounds.log2_upper] == expected("prepared")


def test_password_model():
    found = run_json("password", "check", "--model", stored("passwords.model"), input="river7\n")
    wanted = expected("passwords")
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-12)
    assert leakrank.check_password("river7", model=stored("passwords.model")).json() == found
