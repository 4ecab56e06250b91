"""What the executable adds to the library: options, exit statuses, the summary and signals."""

import contextlib
import math
import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import EXECUTABLE, assert_refused, run, run_json

KEY = "2b7e151628aed2a6abf7158809cf4f3c"
SIMULATE = ["simulate", "hw", "--traces", 5, "-o", "out.npz"]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "set.npz"
    run("simulate", "hw", "--traces", 300, "--samples", 32, "--noise", 1, "-o", path)
    with np.load(path) as arrays:
        return dict(arrays)


@pytest.fixture
def key(simulated):
    return simulated["key"].reshape(-1, 16)[0].tobytes().hex()


@pytest.fixture
def attack(simulated):
    np.save("traces.npy", simulated["traces"])
    np.save("texts.npy", simulated["plaintexts"])
    return ["attack", "traces.npy", "--plaintexts", "texts.npy"]


def test_version():
    assert re.fullmatch(r"leakrank \d+\.\d+\.\d+ \(\w+\)\n", run("--version").stdout)


def test_every_command_has_help_with_an_example():
    overview = run("--help").stdout
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", overview.split("Options:")[0], re.MULTILINE)
    assert {"attack", "simulate"} <= set(commands)
    for command in commands:
        text = run(*command.split(), "--help").stdout
        assert f"leakrank {command}" in text.split("Example:")[1]
        for option in ["--threads", "--memory", "--quiet", "--json"]:
            assert option in text


def test_the_first_example_works():
    for line in run("--help").stdout.split("Example:\n")[1].splitlines():
        output = run(*line.split()[1:]).stdout
    assert "The key is recovered." in output


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "command"),
        (["atack"], "atack"),
        (["two\nlines"], "two?lines"),
        (["attack"], "TRACES"),
        (["simulate", "hw", "--traces", 5], "--output"),
        ([*SIMULATE, "extra"], "extra"),
        (["simulate", "nonesuch", *SIMULATE[2:]], "nonesuch"),
        ([*SIMULATE, "--noise", "-1"], "--noise"),
        ([*SIMULATE, "--seed", "-1"], "--seed"),
        ([*SIMULATE, "--seed", 2**64], "--seed"),
        ([*SIMULATE, "--samples", 0], "--samples"),
    ],
)
def test_bad_usage(arguments, named):
    assert_refused(*arguments, status=2, naming=[named, "--help"])
    assert os.listdir() == []


BAD_VALUES = {
    "--traces": ["20", "5:5", "9:3", "-1:5", "0:5:1", "0:1e3", f"0:{2**64}", f"0:{2**64 - 1}"],
    "--subkeys": ["1,", ",1", "0-3", "3:3", "0:", "0:1025", "1 2"],
    "--bits": ["0", "-1", "nan", "inf", "1e999", "0,5", "0x1", "."],
    "--threads": ["0", "-1", "2x", 2**32 + 1],
    "--memory": ["0", "G", "1X", "1GG", "1iB", "-1G", "99999999999T"],
    "--bins": ["some"],
}


@pytest.mark.parametrize("option", BAD_VALUES)
def test_bad_values_are_bad_usage(attack, option):
    for value in BAD_VALUES[option]:
        assert_refused(*attack, option, value, status=2, naming=[option, value])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--frobnicate"], "--frobnicate"),
        (["--key"], "--key"),
        (["--key", ""], "--key"),
        (["--save-scores", "--json"], "--save-scores"),
        (["--with", "cpa", "--with", "mia"], "twice"),
        (["--with", "dpa"], "dpa"),
        (["--target", "rot13"], "rot13"),
        (["--model", "weight"], "weight"),
        (["--subkeys", "16"], "16"),
    ],
)
def test_bad_attack_usage(attack, options, named):
    assert_refused(*attack, *options, status=2, naming=[named])


def test_unknown_instruction_set(attack, monkeypatch):
    monkeypatch.setenv("LEAKRANK_ISA", "avx")
    assert_refused(*attack, status=2, naming=["LEAKRANK_ISA", "avx"])


@pytest.mark.parametrize("bad_key", [KEY[:-1], KEY[:-2], KEY * 3, "missing.npy"])
def test_a_bad_key_is_bad_input(attack, bad_key):
    assert_refused(*attack, "--key", bad_key, naming=["--key"])


@pytest.mark.parametrize("size", ["64M", "64mb", "0.5GiB", "67108864"])
def test_parts_and_sizes(attack, size):
    parts = ["--traces", "100:", "--samples", ":20", "--subkeys", "9,2:4, 0"]
    result = run_json(*attack, *parts, "--memory", size, "--threads", 2, "--with", "cpa")
    assert (result["traces"], result["samples"], result["key_bits"]) == (200, 20, 32)
    assert [subkey["index"] for subkey in result["results"][0]["subkeys"]] == [0, 2, 3, 9]


def test_a_recovered_key(attack, key):
    done = run(*attack, "--key", key)
    assert done.stdout.startswith("Verdict: 0.0 of 128 bits left (cpa). The key is recovered.\n")
    assert f"best key {key}" in done.stdout
    assert "not a proof of security" in done.stdout
    assert "WARNING" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 82
    assert done.stderr == ""


def test_part_of_a_key_is_not_called_the_key(attack, key):
    summary = run(*attack, "--key", key, "--subkeys", "0:3").stdout
    assert "only 24 of the key's 128 bits" in summary
    assert "The key is recovered" not in summary


@pytest.mark.parametrize("traces", [6, 9, 12, 15])
def test_the_summary_rounds_outwards(attack, key, traces):
    command = [*attack, "--key", key, "--traces", f"0:{traces}"]
    summary, result = run(*command).stdout, run_json(*command)
    best_cases = {r["distinguisher"]: r["rank"]["log2_best_case"] for r in result["results"]}
    name = min(best_cases, key=best_cases.get)
    assert result["verdict"]["distinguisher"] == name
    assert result["verdict"]["log2_best_case"] == best_cases[name] > 0
    verdict = math.floor(best_cases[name] * 10) / 10
    assert f" {verdict} of 128 bits left ({name}).\n" in summary
    for each in result["results"]:
        lower = math.floor(each["rank"]["log2_lower"] * 10) / 10
        upper = math.ceil(each["rank"]["log2_upper"] * 10) / 10
        assert f"{each['distinguisher']}\n  rank 2^{lower} to 2^{upper}" in summary


def test_a_tie_is_not_a_recovered_key(attack):
    np.save("traces.npy", np.zeros((300, 4), np.int8))
    command = [*attack, "--key", "00" * 16]
    summary = run(*command).stdout
    assert summary.startswith("No verdict: every guess ties.")
    assert "recovered" not in summary
    assert "best key 00" not in summary
    assert summary.count("1-256 256 tie") == 2 * 16
    for result in run_json(*command)["results"]:
        assert result["recovered"] is False
        assert result["tied_subkeys"] == list(range(16))


def test_no_key_gives_no_rank(attack, key):
    assert run(*attack).stdout.startswith("No rank: the true key is not known.")
    result = run_json(*attack)
    assert "verdict" not in result
    for each in result["results"]:
        assert each["best_key"] == key
        assert not {"rank", "recovered"} & {*each, *each["subkeys"][0]}


def test_a_varying_key_gives_a_distance_no_rank(simulated):
    np.savez("set.npz", **{**simulated, "key": simulated["plaintexts"][::-1]})
    attack = ["attack", "set.npz", "--target", "aes-last-round-hd"]
    assert run(*attack).stdout.startswith("No rank: the key varies")
    assert run_json(*attack)["key_origin"] == "varies"


def test_a_mistyped_key_is_called_out(attack, key):
    mistyped = bytearray.fromhex(key)
    mistyped[5] ^= 0x10
    command = [*attack, "--key", mistyped.hex(), "--quiet"]
    warning = run(*command).stdout.splitlines()[1]
    assert warning.startswith("WARNING: the key, target or model")
    assert warning.endswith("subkey 5.")
    assert "subkey 5" in run(*command, "--json").stderr
    assert run_json(*command)["verdict"]["contradicted_subkeys"] == [5]


def test_an_exact_fit_by_chance_does_not_accuse_the_key(data):
    folder = data / "traces" / "cwlite-aes"
    command = ["attack", folder / "traces.npy", "--plaintexts", folder / "textins.npy"]
    result = run_json(
        *command, "--key", b"H4ck3rm4n-l33t42".hex(), "--traces", ":10", "--subkeys", 3
    )
    subkey = result["results"][0]["subkeys"][0]
    assert subkey["best"] != subkey["truth"]
    assert subkey["score"] == pytest.approx(-1)
    assert result["verdict"]["contradicted_subkeys"] == []


def test_saved_scores_are_those_ranked(attack, key):
    result = run_json(*attack, "--key", key, "--traces", ":20", "--save-scores", "scores.npy")
    scores = np.load("scores.npy")
    assert (scores.dtype, scores.shape) == (np.float64, (len(result["results"]), 16, 256))
    for table, each in zip(scores, result["results"], strict=True):
        for row, truth, subkey in zip(table, bytes.fromhex(key), each["subkeys"], strict=True):
            second, first = np.sort(row)[-2:]
            assert (subkey["best"], subkey["truth"]) == (row.argmax(), truth)
            assert subkey["rank"] == (row >= row[truth]).sum()
            assert subkey["margin"] == pytest.approx((first - second) / math.log(2))


@pytest.mark.parametrize("output", ["traces.npy", "./texts.npy", "key.npy", "link.npy"])
def test_no_output_replaces_an_input(attack, simulated, tmp_path, output):
    np.save("key.npy", simulated["key"])
    os.symlink("traces.npy", "link.npy")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert_refused(*attack, "--key", "key.npy", "--save-scores", output, naming=[output])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("output", ["absent/scores.npy", "folder.npy"])
def test_an_unwritable_output_is_refused_before_any_reading(output):
    os.mkdir("folder.npy")
    assert_refused("attack", "missing.npy", "--save-scores", output, naming=[output])


def run_into(path, *arguments):
    with open(path, "w") as output:
        command = [EXECUTABLE, *arguments]
        return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)


def test_the_scores_do_not_replace_standard_output(attack):
    done = run_into("both.npy", *attack, "--save-scores", "both.npy")
    assert done.returncode == 1
    assert "standard output" in done.stderr


def test_a_failed_save_still_shows_the_result(attack, key):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = run(*attack, "--save-scores", "scores.npy", status=1, preexec_fn=limit_files)
    assert key in done.stdout
    assert "scores.npy" in done.stderr
    assert sorted(os.listdir()) == ["texts.npy", "traces.npy"]


def test_a_full_standard_output_is_a_failure(attack):
    for arguments in [["--version"], ["attack", "--help"], attack, [*attack, "--json"]]:
        done = run_into("/dev/full", *arguments)
        assert done.returncode == 1
        assert done.stderr.startswith("leakrank: standard output: ")


def has_output_open(process):
    """The unfinished file may have no name in its folder."""
    with contextlib.suppress(FileNotFoundError):
        return any(
            fd.readlink().parent == Path.cwd() for fd in Path(f"/proc/{process.pid}/fd").iterdir()
        )
    return False


@contextlib.contextmanager
def long_run(stderr=subprocess.PIPE):
    """Yields a simulation once it has begun to write."""
    command = [EXECUTABLE, "simulate", "hw", "--traces", "20000000", "-o", "big.npz"]
    with subprocess.Popen(
        command,
        stderr=stderr,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not has_output_open(process):
                assert process.poll() is None
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly(number):
    with long_run() as process:
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == "leakrank: interrupted\n"
    assert process.returncode == -number
    assert os.listdir() == []


def test_progress_shows_on_a_terminal_and_is_cleared():
    screen, terminal = pty.openpty()
    with long_run(stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(screen, 4096)
        process.terminate()
        while not shown.endswith(b"\n"):
            shown += os.read(screen, 4096)
    os.close(screen)
    assert re.fullmatch(rb"(\rsimulate: +\d+%)+\r {14,}\rleakrank: interrupted\r\n", shown)
