"""Each job's json() against the command's --json, and the gate and the search."""

import pickle
import subprocess
import typing
from pathlib import Path

import numpy as np
import pytest

import leakrank
from aes import SBOX, WEIGHT
from support import EXECUTABLE, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")
any_warning = pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")

# FIPS 197, appendix C.1.
KEY = bytes(range(16))
BLOCK = {
    "plaintext": "00112233445566778899aabbccddeeff",
    "ciphertext": "69c4e0d86a7b0430d8cdb78070b4c55a",
}


@pytest.fixture(autouse=True)
def files(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    traces = device.traces.copy()
    traces[3] = 0
    key = np.frombuffer(device.key, np.uint8)
    groups = (WEIGHT[SBOX[device.plaintexts[:, 0] ^ key[0]]] > 4).astype(np.uint8)
    np.savez("set.npz", traces=traces, plaintexts=device.plaintexts, key=key, groups=groups)
    np.savez("keyless.npz", traces=traces, plaintexts=device.plaintexts)
    np.save("table.npy", SBOX[np.arange(256)[:, None] ^ np.arange(256)])


def assert_complete(value):
    """A field whose member the tree lacks would be None, whatever its annotation says."""
    if type(value).__module__ == "leakrank.results":
        for name, kind in typing.get_type_hints(type(value)).items():
            member = getattr(value, name)
            assert member is not None or type(None) in typing.get_args(kind), name
            assert_complete(member)
    elif isinstance(value, list):
        for item in value:
            assert_complete(item)


def assert_same_json(result, line, status=0):
    assert_complete(result)
    printed = run_json(*line.split(), status=status)
    assert result.json() == printed
    assert pickle.loads(pickle.dumps(result)).json() == printed
    return printed


@any_warning
@pytest.mark.parametrize(
    ("path", "options", "words"),
    [
        ("set.npz", {"curve": 2}, "--curve 2"),
        ("set.npz", {"search": "off", "subkeys": [1, 2]}, "--search off --subkeys 1,2"),
        ("keyless.npz", {"distinguishers": "lra"}, "--with lra"),
        (
            "set.npz",
            {"target": "table:table.npy", "subkeys": [0]},
            "--target table:table.npy --subkeys 0",
        ),
        (
            "set.npz",
            {
                "distinguishers": "cpa",
                "align": (8, 40),
                "max_shift": 1,
                "order": 2,
                "pair_distance": 1,
            },
            "--with cpa --align 8:40 --max-shift 1 --order 2 --pair-distance 1",
        ),
        (
            "set.npz",
            {"rows": (0, 20), "profile": "set.npz", "profile_rows": (20, 120), "subkeys": [0]},
            "--traces 0:20 --profile set.npz --profile-traces 20:120 --subkeys 0",
        ),
    ],
)
def test_attack(path, options, words):
    result = leakrank.attack(path, **options)
    printed = assert_same_json(result, f"attack {path} {words}")
    assert result.gate is printed["gate"] is None
    search = result.search._asdict()
    assert {**search, "tried": [each._asdict() for each in search["tried"]]} == printed["search"]


def test_ttest():
    assert_same_json(leakrank.ttest("set.npz", order=2), "ttest set.npz --order 2")


@any_warning
def test_snr():
    assert_same_json(leakrank.snr("set.npz", samples=(3, 45)), "snr set.npz --samples 3:45")


def test_compare():
    options, words = {"at": [10, 30], "experiments": 3}, "--at 10,30 --experiments 3"
    assert_same_json(leakrank.compare("set.npz", **options), f"compare set.npz {words}")
    assert_same_json(leakrank.compare(scenario="psi", **options), f"compare --scenario psi {words}")


@pytest.mark.parametrize(
    ("job", "options", "words", "option"),
    [
        (
            "attack",
            {"require_bits": 120, "distinguishers": "cpa"},
            "--with cpa --require-bits 120",
            "--require-bits",
        ),
        ("ttest", {"fail_on_leak": True}, "--fail-on-leak", "--fail-on-leak"),
    ],
)
def test_a_failed_gate_is_a_warning_and_status_3(job, options, words, option):
    with pytest.warns(leakrank.LeakrankWarning) as caught:
        result = getattr(leakrank, job)("set.npz", **options)
    printed = assert_same_json(result, f"{job} set.npz {words}", status=3)
    assert printed["gate"] == result.gate._asdict()
    assert not result.gate.passed
    assert not result.gate
    assert result.gate.reasons
    line = f"{option}: {'; '.join(result.gate.reasons)}"
    assert line in [
        str(each.message) for each in caught if each.category is leakrank.LeakrankWarning
    ]
    assert line in result.warnings
    assert run(job, "set.npz", *words.split(), status=3).stderr.endswith(f"leakrank: {line}\n")


def test_a_passed_gate_is_silent():
    noise = np.random.default_rng(1).normal(size=(200, 5))
    result = leakrank.ttest(noise, np.arange(200) % 2, fail_on_leak=True)
    assert result.gate
    assert result.json()["gate"] == {"passed": True, "reasons": []}


def test_info(device):
    result = leakrank.info("set.npz", rows=(1, 100), in_order=True)
    assert_same_json(result, "info set.npz --traces 1:100 --in-order")
    assert (result.traces, result.samples, result.key) == (99, 48, device.key)
    assert result.dead_traces == (1, [3])
    assert (result.plaintexts.bytes, result.ciphertexts) == (16, None)
    subprocess.run([EXECUTABLE, *result.command.split()[1:]], check=True, capture_output=True)


def test_info_on_arrays(device):
    result = leakrank.info(device.traces, plaintexts=device.plaintexts)
    assert (result.minimum, result.maximum) == (device.traces.min(), device.traces.max())
    assert result.command == "leakrank attack TRACES --plaintexts FILE --key HEX"
    nothing = leakrank.info(np.full((3, 4), np.nan))
    assert np.isnan(nothing.minimum)
    assert nothing.json()["minimum"] is None


def test_info_names_an_unstable_clock():
    random = np.random.default_rng(1)
    edges = random.integers(9, 14, (20, 60)).cumsum(axis=1)
    traces = random.normal(size=(20, 800))
    for offset, height in enumerate([10, 20, 10]):
        traces[np.arange(20)[:, None], edges + offset] += height
    assert abs(leakrank.info(traces).clock.period - 11) < 0.3
    assert leakrank.info(traces[:, :20]).clock is None


def test_convert():
    result = leakrank.convert("set.npz", "ours.npz", rows=(5, 50), samples=(2, 9))
    assert_same_json(result, "convert set.npz -o theirs.npz --traces 5:50 --samples 2:9")
    with np.load("set.npz") as whole, np.load("ours.npz") as part:
        assert np.array_equal(part["traces"], whole["traces"][5:50, 2:9])
        assert np.array_equal(part["groups"].ravel(), whole["groups"][5:50])


def test_convert_through_stages():
    result = leakrank.convert("set.npz", "ours.npz", distinct_texts=True, denoise=True, smooth=4)
    assert_same_json(result, "convert set.npz -o theirs.npz --distinct-texts --denoise --smooth 4")
    assert result.preprocessing.smooth == 4
    with np.load("theirs.npz") as theirs, np.load("ours.npz") as ours:
        assert np.array_equal(ours["traces"], theirs["traces"])


def test_convert_arrays(device):
    leakrank.convert(device.traces, "made.h5", plaintexts=device.plaintexts, key=KEY)
    made = leakrank.open_set("made.h5")
    assert np.array_equal(made.traces[:], device.traces)
    assert made.key[0].tobytes() == KEY
    with pytest.raises(ValueError, match="--skip-unusable"):
        leakrank.convert(device.traces, "short.npz", plaintexts=device.plaintexts[:7])
    with pytest.warns(leakrank.LeakrankWarning, match="left out"):
        leakrank.convert(
            device.traces, "short.npz", plaintexts=device.plaintexts[:7], skip_unusable=True
        )
    assert leakrank.open_set("short.npz").plaintexts is None


def test_convert_replaces_no_input():
    np.savez("key.npz", key=np.frombuffer(KEY, np.uint8))
    before = [Path(name).read_bytes() for name in ("set.npz", "key.npz")]
    for traces, output, key in [
        ("set.npz", "set.npz", None),
        (leakrank.open_set("set.npz"), "set.npz", None),
        ("keyless.npz", "key.npz", "key.npz:key"),
    ]:
        with pytest.raises((ValueError, OSError), match="input"):
            leakrank.convert(traces, output, rows=(0, 5), key=key)
    assert [Path(name).read_bytes() for name in ("set.npz", "key.npz")] == before


@pytest.mark.parametrize("scenario", ["hw", "hardware", "masked"])
def test_simulate(scenario):
    made = leakrank.simulate(scenario, 30, seed=4)
    assert_same_json(made, f"simulate {scenario} --traces 30 --seed 4 -o made.npz")


def near_table():
    """The key is the likeliest but for its first byte, which comes second."""
    table = np.zeros((16, 256))
    table[np.arange(16), list(KEY)] = 8
    table[0, 200] = 9
    return table


def test_rank():
    table = near_table()
    np.save("one.npy", table)
    np.save("batch.npy", [table, table * 2])
    words = f"--scores log --key {KEY.hex()}"
    assert_same_json(leakrank.rank(table, KEY, scores="log"), f"rank one.npy {words}")
    batch = leakrank.rank_batch([table, table * 2], KEY, scores="log")
    assert_same_json(batch, f"rank batch.npy {words}")


@pytest.mark.parametrize(("limit", "key"), [(10, KEY), (0, None)])
def test_enumerate(limit, key):
    np.save("one.npy", near_table())
    words = " ".join(f"--{name} {text}" for name, text in BLOCK.items())
    for table in (near_table(), "one.npy"):
        result = leakrank.enumerate_keys(table, scores="log", limit_bits=limit, threads=1, **BLOCK)
        assert (result.found, result.key) == (key is not None, key)
        assert KEY.hex() not in repr(result)
        assert_same_json(
            result, f"enumerate one.npy --scores log --limit-bits {limit} --threads 1 {words}"
        )


def test_enumerate_refuses_another_shape():
    with pytest.raises(ValueError, match="16"):
        leakrank.enumerate_keys(np.zeros((3, 256)), scores="log", **BLOCK)
