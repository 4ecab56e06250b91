"""The GIL, Ctrl-C, fork and exceptions from other threads."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import leakrank


class Failing:
    """A dataset that raises from a given row on."""

    def __init__(self, array, row, exception):
        self.array, self.row, self.exception = array, row, exception
        self.shape, self.dtype = array.shape, array.dtype

    def __getitem__(self, index):
        if index[0].stop > self.row:
            self.thread = threading.get_ident()
            raise self.exception
        return self.array[index]


@pytest.mark.parametrize("exception", [ZeroDivisionError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("row", [0, 299_000])
def test_a_reader_s_exception_is_raised(exception, row):
    """There are many batches, and another thread reads the later ones."""
    rng = np.random.default_rng(1)
    traces, texts = rng.integers(256, size=(2, 300_000, 16), dtype=np.uint8)
    dataset = Failing(traces, row, exception)
    options = {"plaintexts": texts, "distinguishers": "cpa", "threads": 2, "memory": 16 << 20}
    with pytest.raises(type(exception)):
        leakrank.attack(dataset, **options)
    with pytest.raises(type(exception)) as caught:
        leakrank.attack(dataset, search="off", **options)
    assert (dataset.thread != threading.get_ident()) == (row > 0)
    assert caught.value is exception


def test_a_reader_s_wrong_shape_is_refused(device):
    shrunk = Failing(device.traces, 999, None)
    shrunk.array = device.traces[:50]
    with pytest.raises(ValueError, match="another shape"):
        leakrank.attack(shrunk, plaintexts=device.plaintexts)


def test_ctrl_c_from_a_thread_that_needs_the_gil():
    """The job would take hours, and never calls Python by itself."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        leakrank.compare(scenario="psi", at=[100_000], experiments=1_000_000, threads=2)
    signal.signal(signal.SIGINT, previous)


def exit_of_child(function):
    child = multiprocessing.get_context("fork").Process(target=function)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode


def test_fork(device):
    expected = leakrank.attack(device, threads=2).rank

    def again():
        assert leakrank.attack(device, threads=2).rank == expected

    assert exit_of_child(again) == 0


def test_fork_during_an_update_is_refused_rather_than_hanging():
    sums = leakrank.CpaAccumulator(4, "int8")

    def use():
        with pytest.raises(RuntimeError, match="forked"):
            sums.state()

    with sums._guard():
        assert exit_of_child(use) == 0


BUSY_HOST = """
import threading, h5py, numpy as np, leakrank
matrix = np.ones((400, 400))
with h5py.File("set.h5", "w") as file:
    file.create_dataset("traces", data=matrix, compression="gzip")
done = threading.Event()
def work():
    with h5py.File("set.h5", rdcc_nbytes=0) as file:
        while not done.is_set():
            {}
thread = threading.Thread(target=work, daemon=True)
thread.start()
for _ in range(20):
    assert leakrank.open_set("set.h5").traces.shape == matrix.shape
done.set()
thread.join()
"""


@pytest.mark.parametrize("work", ["matrix @ matrix", "file['traces'][:]"])
def test_hdf5_opens_while_another_thread_is_in_a_library(work, tmp_path):
    command = [sys.executable, "-c", BUSY_HOST.format(work)]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=60)


TIDY_HOST = """
import os, h5py, numpy as np, leakrank, pytest
with h5py.File("set.h5", "w") as file:
    file["traces"] = np.ones((4, 4))
with open("cut.h5", "wb") as cut, open("set.h5", "rb") as whole:
    cut.write(whole.read(200))
before = os.listdir("/proc/self/fd")
assert leakrank.open_set("set.h5").traces.shape == (4, 4)
with pytest.raises(Exception, match="cut.h5: cannot be opened as HDF5"):
    leakrank.open_set("cut.h5")
assert os.listdir("/proc/self/fd") == before
with pytest.raises(ChildProcessError):
    os.waitpid(-1, os.WNOHANG)
"""


def test_hdf5_leaves_no_process_and_no_descriptor(tmp_path):
    subprocess.run([sys.executable, "-c", TIDY_HOST], cwd=tmp_path, check=True, timeout=60)


def test_threads_share_an_accumulator():
    rng = np.random.default_rng(1)
    traces = rng.integers(99, size=(40, 500, 64), dtype=np.int8)
    texts = rng.integers(256, size=(40, 500, 16), dtype=np.uint8)
    shared = leakrank.CpaAccumulator(64, "int8")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.update, traces, texts))
    alone = shared.empty().update(np.vstack(traces), np.vstack(texts))
    assert np.array_equal(shared.result().scores, alone.result().scores)
