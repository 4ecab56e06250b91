"""Keywords are the command's options, with its checks and its messages."""

import inspect
import json
import re

import numpy as np
import pytest

import leakrank
from support import run

RENAMED = {"with": "distinguishers", "traces": "rows", "profile-traces": "profile_rows"}
OF_THE_COMMAND = {"json", "quiet", "help", "unsigned", "report", "report-key"}


@pytest.fixture
def stored(device, tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, traces=device.traces, plaintexts=device.plaintexts, key=list(device.key))
    return path


@pytest.mark.parametrize("job", ["attack", "ttest", "snr", "compare"])
def test_each_option_is_a_keyword(job):
    names = set(re.findall(r"^  (?:-\w,|   ) --([\w-]+)", run(job, "--help").stdout, re.M))
    names = {name for name in names - OF_THE_COMMAND if not name.startswith("save-")}
    keywords = {RENAMED.get(name, name.replace("-", "_")) for name in names}
    function = getattr(leakrank, job)
    assert {"search", "align", "rows"} <= keywords <= set(inspect.signature(function).parameters)
    assert all(keyword in function.__doc__ for keyword in keywords - {"groups"})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rows": (9, 3)}, "--traces 9:3"),
        ({"window": 0}, "--window 0"),
        ({"bits": -1}, "--bits -1.0"),
        ({"search": "some"}, "--search some"),
        ({"poi": 3}, "--poi 3"),
        ({"length": 3}, "--length 3"),
        ({"allow_no_leak": True}, "--allow-no-leak"),
        ({"key": bytes(5)}, "--key 0000000000"),
        ({"subkeys": [3, 16]}, "--subkeys 3,16"),
        ({"target": "table:absent.npy"}, "--target table:absent.npy"),
    ],
)
def test_refusals_are_the_commands(stored, options, words):
    with pytest.raises((ValueError, OSError)) as caught:
        leakrank.attack(stored, **options)
    status = 1 if {"key", "target"} & set(options) else 2
    printed = run("attack", stored, *words.split(), status=status).stderr
    assert printed.split(" (see ")[0].strip() == f"leakrank: {caught.value}"


def test_keywords_of_the_wrong_name_or_type(device):
    with pytest.raises(TypeError, match="'fail_on_leak'"):
        leakrank.attack(device, fail_on_leak=True)
    with pytest.raises(TypeError, match=r"^window: "):
        leakrank.attack(device, window=2.5)
    with pytest.raises(TypeError, match="'at'"):
        leakrank.compare(device)
    with pytest.raises(ValueError, match="--key does not apply to a scenario"):
        leakrank.compare(scenario="hw", at=[5], key=device.key)
    with pytest.raises(ValueError, match="apply to files"):
        leakrank.attack(device, signed=False)


def test_zero_stands_for_a_default(device):
    expected = leakrank.attack(device, distinguishers="cpa")["cpa"].scores
    result = leakrank.attack(device, distinguishers="cpa", poi=0, curve=0, threads=0, memory=0)
    assert np.array_equal(result["cpa"].scores, expected)
    bounds = leakrank.rank(expected, device.key, scores="log", bits=1.0, gamma=0.0, bins=0)
    assert bounds == result.rank


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")
def test_gates(device):
    assert leakrank.attack(device, distinguishers="cpa").gate is None
    broken = leakrank.attack(leakrank.simulate("hw", 200, samples=32, noise=0.5), require_bits=1)
    assert not broken.gate.passed
    assert broken.gate.reasons
    assert leakrank.attack(device, require_bits=0).gate.passed
    noise, groups = np.random.default_rng(1).normal(size=(4000, 8)), np.arange(4000) % 2
    assert leakrank.ttest(noise, groups, fail_on_leak=True).gate.passed
    assert not leakrank.ttest(noise + groups[:, None], groups, fail_on_leak=True).gate.passed


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")
def test_whole_tests_are_not_taken_for_two_groups(tmp_path):
    rng, groups = np.random.default_rng(1), np.arange(1000) % 2
    days = [tmp_path / f"day{day}.npz" for day in (1, 2)]
    for path in days:
        np.savez(path, traces=rng.normal(size=(1000, 8)) + groups[:, None], groups=groups)
    result = leakrank.ttest(days)
    assert (result.leaks, result.group_sizes) == (True, (1000, 1000))
    for first, second in [days, [leakrank.open_set(path, groups=True) for path in days]]:
        with pytest.raises(ValueError, match="has both groups"):
            leakrank.ttest(first, against=second)


def test_a_profile_takes_its_own_texts_and_key(device):
    known = leakrank.simulate("hw", 3000, samples=48, noise=3, seed=6)
    options = {"distinguishers": "template", "subkeys": [0]}
    expected = leakrank.attack(device, profile=known, **options)["template"].scores
    options |= {"profile_plaintexts": known.plaintexts, "profile_key": known.key}
    result = leakrank.attack(device, profile=known.traces, **options)
    assert np.array_equal(result["template"].scores, expected)
    with pytest.warns(leakrank.LeakrankWarning) as caught:
        leakrank.attack(device, profile=known, **options | {"profile_key": device.key})
    assert any("given key differs" in str(each.message) for each in caught)


def test_samples_take_several_windows():
    noise, groups = np.random.default_rng(1).normal(size=(200, 30)), np.arange(200) % 2
    used = np.r_[2:5, 20:30]
    expected = leakrank.ttest(noise[:, used], groups, search="off").orders[0].t
    pairs = [(20, None), (2, 5)]
    for windows in (pairs, (slice(2, 5), range(20, 30)), np.array([[2, 5], [20, 30]]), "2:5,20:"):
        result = leakrank.ttest(noise, groups, samples=windows, search="off")
        assert (result.first_sample, result.json()["samples"]) == (2, 13)
        np.testing.assert_array_equal(result.orders[0].t[used - 2], expected)
        assert np.isnan(result.orders[0].t[3:18]).all()
    assert leakrank.ttest(noise, groups, samples=[(2, 5)]).json()["samples"] == 3
    for bad in ([], [2, 5], [(2, 5), 7], [(2, 5, 7)]):
        with pytest.raises(ValueError, match="samples: give"):
            leakrank.ttest(noise, groups, samples=bad)


def test_the_evaluations_fields_reach_the_json(stored):
    fields = {"device": "Karte <7> für", "setup": 'a "probe"\non two lines', "operator": "=1+1"}
    words = [word for name, text in fields.items() for word in (f"--{name}", text)]
    printed = json.loads(run("info", stored, *words, "--json").stdout)
    assert fields.items() <= printed.items()
    assert fields.items() <= leakrank.attack(stored, search="off", **fields).json().items()
    assert not fields.keys() & leakrank.info(stored).json().keys()
    with pytest.raises(ValueError, match="--setup: is longer than the limit of 1000 bytes"):
        leakrank.info(stored, setup="x" * 1001)
