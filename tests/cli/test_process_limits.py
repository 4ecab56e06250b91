"""Shared machines limit address space and processes. Neither may hang a job or change it."""

import os
import shutil
import subprocess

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


def test_every_cpu_is_given_back_after_the_start():
    os.mkfifo("scores.npy")
    command = [EXECUTABLE, "attack", "set.npz", "--with", "cpa", "--save-scores", "scores.npy"]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as process,
        open("scores.npy", "rb") as pipe,
    ):
        assert os.sched_getaffinity(process.pid) == os.sched_getaffinity(0)
        pipe.read()
