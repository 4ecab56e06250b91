"""The installed wheel, with no library of the system's to lean on and no variable set."""

import importlib.metadata
import json
import os
import re
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.io

import leakrank


def run(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, timeout=120, **options)


@pytest.fixture(autouse=True)
def arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["set.npz", "profile.npz"]):
        run("leakrank", "simulate", "hw", "--traces", 2000, "--seed", seed, "-o", name)
    with np.load("set.npz") as file:
        return dict(file)


def check_both_find_the_key(arrays, path, name, *options, **keywords):
    key = arrays["key"].tobytes()
    output = json.loads(run("leakrank", "attack", path, "--json", *options))
    assert {each["distinguisher"]: each["best_key"] for each in output["results"]}[
        name
    ] == key.hex()
    assert leakrank.attack(leakrank.open_set(path), **keywords)[name].best_key == key


def test_the_main_job(arrays):
    check_both_find_the_key(arrays, "set.npz", "cpa")


@pytest.mark.parametrize("compression", ["gzip", "lzf", "szip"])
def test_hdf5_that_h5py_has_open(arrays, compression):
    with h5py.File("set.h5", "w") as file:
        for name in ["traces", "plaintexts"]:
            file.create_dataset(name, data=arrays[name], compression=compression)
    with h5py.File("set.h5") as file:
        check_both_find_the_key(arrays, "set.h5", "cpa")
        assert np.array_equal(file["traces"], arrays["traces"])


def test_h5py_reads_what_convert_writes(arrays):
    run("leakrank", "convert", "set.npz", "-o", "set.h5")
    with h5py.File("set.h5") as file:
        assert np.array_equal(file["traces"], arrays["traces"])


def test_matlab(arrays):
    chosen = {name: arrays[name] for name in ["traces", "plaintexts"]}
    scipy.io.savemat("set.mat", chosen, do_compression=True)
    check_both_find_the_key(arrays, "set.mat", "cpa")


def test_templates(arrays):
    profile = "profile.npz"
    check_both_find_the_key(arrays, "set.npz", "template", "--profile", profile, profile=profile)


def test_a_password():
    assert "score 0 of 4" in run("leakrank", "password", "check", input="letmein")
    assert "common_password" in leakrank.check_password("letmein").codes


# NumPy has started its own OpenBLAS's threads by the time that they are counted.
BESIDE_NUMPY = """
import os, threading, numpy as np
before = len(os.listdir("/proc/self/task")), os.sched_getaffinity(0), dict(os.environ)
import leakrank
def scores():
    return leakrank.attack("set.npz", profile="profile.npz", threads=1)["template"].scores
alone = scores()
assert before == (len(os.listdir("/proc/self/task")), os.sched_getaffinity(0), dict(os.environ))
products, done, ones = [], threading.Event(), np.ones((300, 300))
def multiply():
    while not done.is_set():
        products.append(np.all(ones @ ones == 300))
thread = threading.Thread(target=multiply)
thread.start()
beside = scores()
done.set()
thread.join()
assert np.array_equal(alone, beside) and products and all(products)
"""


def test_our_openblas_starts_no_thread_and_works_beside_that_of_numpy():
    assert not [name for name in os.environ if re.match("OPENBLAS|OMP_", name)]
    run(sys.executable, "-c", BESIDE_NUMPY)


def test_the_command_passes_on_its_status_and_dies_quietly_at_a_closed_pipe():
    assert subprocess.run(["leakrank", "attack", "set.npz", "--require-bits", "80"]).returncode == 3
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(["leakrank", "--help"], stdout=writer).returncode == -signal.SIGPIPE
    os.close(writer)


def test_every_library_comes_with_its_licence():
    files = {str(file): file for file in importlib.metadata.files("leakrank")}
    folder = f"leakrank-{leakrank.__version__}.dist-info/licenses/bundled"
    index = files[f"{folder}/README.txt"].read_text()
    copied = {name for name in files if name.startswith("leakrank.libs/")}
    assert copied == set(re.findall(r"file: (leakrank\.libs/.*)", index))
    for name in ["libzip", "libhdf5", "libmatio", "libopenblas", "LAPACK"]:
        assert re.search(f"file: .*{name}", index)
    for name in re.findall("notice: (.*)", index):
        notice = files[f"{folder}/{name}"].read_text()
        assert "copyright" in notice.lower()
        for cited in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", notice):
            assert f"{folder}/{cited}" in files
    assert "ShareAlike" in files["leakrank/passwords.model.txt"].read_text()
