import json
from types import SimpleNamespace

import pytest
from installing import BUILD, shell


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["PYTHONPATH", "LD_LIBRARY_PATH"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree, which has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first", "--component", "mpi")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """A set with too few traces for CPA to finish, and what the build tree makes of it.

    It is HDF5, so whatever runs the job also has to find leakrank-helper.
    """
    path = tmp_path_factory.mktemp("job") / "set.h5"
    simulated = path.with_suffix(".npz")
    shell(BUILD / "leakrank", "simulate", "hw", "--traces", 30, "--seed", 1, "-o", simulated)
    shell(BUILD / "leakrank", "convert", simulated, "-o", path)
    output = json.loads(shell(BUILD / "leakrank", "attack", path, "--json"))
    cpa = next(result for result in output["results"] if result["distinguisher"] == "cpa")
    assert cpa["rank"]["log2_lower"] > 1
    summary = shell(BUILD / "leakrank", "attack", path)
    return SimpleNamespace(path=path, summary=summary, key=cpa["best_key"], rank=cpa["rank"])
