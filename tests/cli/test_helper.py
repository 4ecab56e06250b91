"""leakrank-helper, the program that runs libhdf5 and matio: missing, broken, stuck or limited."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

import support
from containers import HEX, TEXTS, TRACES, assert_traces, converted, refused
from support import EXECUTABLE, SANITIZED, run

HELPER = Path(EXECUTABLE).with_name("leakrank-helper")
MB = 1 << 20


@pytest.fixture(autouse=True)
def _sets():
    with h5py.File("set.h5", "w") as file:
        file.create_dataset("traces", data=TRACES, chunks=(9, 5), compression="gzip")
    scipy.io.savemat("set.mat", {"traces": TRACES}, do_compression=True)
    np.save("set.npy", TRACES)


@pytest.fixture
def helper(tmp_path, monkeypatch):
    """Runs a copy of the command. Returns a function that puts a script in its helper's place."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setattr(support, "EXECUTABLE", shutil.copy(EXECUTABLE, tmp_path / "bin"))

    def replace(script):
        path = tmp_path / "bin/leakrank-helper"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    return replace


@pytest.mark.usefixtures("helper")
def test_without_it_only_its_formats_fail():
    for name in ["set.h5", "set.mat"]:
        refused(name, "missing", "bin/leakrank-helper", "libexec/leakrank/leakrank-helper")
    assert_traces("set.npy", TRACES)


@pytest.mark.parametrize("script", ["exit 127", f"exec '{HELPER}' 0.0.0"])
def test_one_that_does_not_start_is_not_blamed_on_the_file(helper, script):
    helper(script)
    refused("set.h5", "bin/leakrank-helper does not start")


def test_it_gets_none_of_the_hosts_descriptors(helper):
    helper(f"ls -l /proc/$$/fd >descriptors; exec '{HELPER}' \"$@\"")
    with open("private", "w") as private:
        converted("set.h5", pass_fds=[private.fileno()])
    targets = re.findall(r"-> (.*)", Path("descriptors").read_text())
    assert any(target.startswith("socket:") for target in targets)
    assert str(Path("private").resolve()) not in targets


def test_one_process_serves_all_the_files_of_a_set(helper):
    helper(f"echo >>starts; exec '{HELPER}' \"$@\"")
    for i in range(10):
        arrays = {"traces": TRACES[7 * i : 7 * i + 7], "plaintexts": TEXTS[7 * i : 7 * i + 7]}
        with h5py.File(f"part{i}.h5", "w") as file:
            file.update(arrays)
        scipy.io.savemat(f"part{i}.mat", arrays)
    for pattern in ["part*.h5", "part*.mat"]:
        np.testing.assert_array_equal(converted(*Path().glob(pattern))["traces"], TRACES)
    assert Path("starts").read_text() == "\n" * 2


@pytest.fixture
def _endless_file():
    """libhdf5 1.10 never gets past an object of no size in a heap of strings."""
    with h5py.File("set.h5", "w") as file:
        file["traces"] = HEX
    whole = bytearray(Path("set.h5").read_bytes())
    first_object = whole.index(b"GCOL") + 16
    whole[first_object : first_object + 16] = bytes(16)
    Path("set.h5").write_bytes(whole)


@pytest.mark.usefixtures("_endless_file")
def test_a_file_that_makes_the_library_loop_is_refused():
    def disable_the_timer():
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF])

    support.assert_refused("info", "set.h5", naming=["set.h5"], preexec_fn=disable_the_timer)


def test_ctrl_c_ends_a_silent_one_too(helper):
    helper("echo $$ >id.tmp; mv id.tmp id; exec sleep 100")
    with subprocess.Popen([support.EXECUTABLE, "info", "set.h5"]) as process:
        while not Path("id").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) != 0
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("id").read_text()), 0)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot run under these limits")
@pytest.mark.parametrize("name", ["set.h5", "set.mat"])
@pytest.mark.parametrize(
    ("limit", "values"),
    [
        ("as", range(16 * MB, 80 * MB, MB)),
        ("data", range(MB, 12 * MB, MB // 4)),
        ("nofile", range(4, 16)),
    ],
    ids=["as", "data", "nofile"],
)
def test_a_limit_gives_the_result_or_names_the_shortage(name, limit, values):
    job = ["info", name, "--threads", "1"]
    expected = run(*job).stdout
    statuses = set()
    for value in values:
        command = ["prlimit", f"--{limit}={value}", EXECUTABLE, *job]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        if done.returncode != 127:  # or else the command itself could not be loaded
            statuses.add(done.returncode)
            assert done.stdout == expected or re.search("ulimit|memory|open files", done.stderr)
    assert statuses == {0, 1}


@pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot run under these limits")
def test_no_room_for_a_process_is_an_error(tmp_path):
    # The limit does not bind root, so root runs a copy as nobody.
    for program in [EXECUTABLE, HELPER]:
        shutil.copy(program, ".")
    folders = [folder for folder in tmp_path.parents if folder.name.startswith("pytest")]
    for path in [*folders, tmp_path, *tmp_path.iterdir()]:
        path.chmod(0o755)
    command = ["prlimit", "--nproc=1", "./leakrank", "info", "set.h5"]
    user = 65534 if os.geteuid() == 0 else None
    done = subprocess.run(command, user=user, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert re.search("cannot start .*leakrank-helper.*ulimit -u", done.stderr)
