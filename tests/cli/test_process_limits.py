"""Shared machines limit address space and processes. Neither may hang a job or change it."""

import fcntl
import os
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

from support import EXECUTABLE, SANITIZED, assert_refused, run, run_json

# The sanitizers reserve terabytes of address space, and start a thread to look for leaks.
unsanitized = pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot run under these limits")
MB = 1 << 20
JOBS = {
    "attack": ["attack", "set.npz", "--profile", "profile.npz"],
    "compare": ["compare", "set.npz", "--with", "joint", "--at", 20, "--experiments", 16],
}


@pytest.fixture(autouse=True)
def _sets(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    for seed, name in enumerate(["set.npz", "profile.npz"]):
        run("simulate", "hw", "--traces", 200, "--samples", 32, "--seed", seed, "-o", name)


@unsanitized
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_many_threads_in_a_gigabyte_give_the_same_result(job):
    limited = run(*job, "--threads", 64, under=["prlimit", f"--as={1024 * MB}"])
    assert limited.stdout == run(*job).stdout


@unsanitized
def test_no_room_for_blas_is_an_error_and_stops_nothing_else():
    tight = ["prlimit", f"--data={100 * MB}"]
    assert_refused("attack", "set.npz", "--with", "joint", under=tight, naming=["ulimit"])
    assert run_json("attack", "set.npz", "--with", "cpa", "--threads", 1, under=tight)


@unsanitized
def test_a_job_needs_no_second_thread(tmp_path):
    # The limit does not bind root, so root runs a copy as nobody.
    shutil.copy(EXECUTABLE, "leakrank")
    for path in [tmp_path, *tmp_path.iterdir()]:
        path.chmod(0o755)
    command = ["prlimit", "--nproc=1", "./leakrank", *JOBS["attack"]]
    user = 65534 if os.geteuid() == 0 else None
    limited = subprocess.check_output(command, user=user, text=True, timeout=60)
    assert limited == run(*JOBS["attack"]).stdout


@unsanitized
@pytest.mark.parametrize("limit", ["as", "data"])
def test_no_limit_on_memory_hangs_a_job(limit):
    """From too little to load OpenBLAS, past too little for its buffer, to room for two."""
    job = [*JOBS["attack"], "--threads", "4", "--memory", "64M"]
    expected = run(*job).stdout
    statuses = set()
    for megabytes in [*range(24, 216, 12), 320, 450, 580]:
        command = ["prlimit", f"--{limit}={megabytes * MB}", EXECUTABLE, *job]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        statuses.add(done.returncode)
        assert done.stdout == expected or re.search("ulimit|out of memory", done.stderr)
    assert statuses == {0, 1}


@pytest.mark.parametrize("name", ["cpa", "joint"])
def test_openblas_is_loaded_only_when_needed_and_starts_no_thread(name, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    os.mkfifo("scores.npy")
    # The scores do not fit in a pipe of one page, so the process is still there to look at.
    pipe = os.open("scores.npy", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    command = [EXECUTABLE, "attack", "set.npz", "--with", name, "--save-scores", "scores.npy"]
    with subprocess.Popen([*command, "--threads", "1"], stdout=subprocess.DEVNULL) as process:
        assert select.select([pipe], [], [], 60)[0]
        libraries = Path(f"/proc/{process.pid}/maps").read_text()
        threads = os.listdir(f"/proc/{process.pid}/task")
        process.kill()
    os.close(pipe)
    assert ("openblas" in libraries) == (name == "joint")
    assert len(threads) == 1
