"""The Python package runs the main job in a new virtual environment."""

import re
import sys
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, shell

PYTHON_JOB = """
import sys, leakrank
assert leakrank.check_password("letmein").codes[-1] == "common_password"
result = leakrank.attack(leakrank.open_set(sys.argv[1]))["cpa"]
print(leakrank.__file__, result.best_key.hex(), result.rank.log2_lower, sep="\\n")
"""


def check_python_package(requirement, job):
    shell(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = Path("venv/bin/python").absolute()
    shell(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)
    file, key, lower = shell(python, "-c", PYTHON_JOB, job.path).splitlines()
    assert Path(file).is_relative_to(Path("venv").resolve())
    assert (key, float(lower)) == (job.key, pytest.approx(job.rank["log2_lower"]))
    assert shell("venv/bin/leakrank", "attack", job.path) == job.summary


def test_wheel(job):
    # With build/'s compiler and flags, and in a folder beside it, ccache has the objects already.
    cache = (BUILD / "CMakeCache.txt").read_text()
    shared = re.findall(r"^(CMAKE_C_COMPILER|LEAKRANK_WERROR):\w+=(.*)", cache, re.M)
    settings = ["build-dir=build-wheel", *(f"cmake.define.{name}={to}" for name, to in shared)]
    arguments = [f"--config-settings={setting}" for setting in settings]
    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", *arguments, CHECKOUT)
    check_python_package(next(Path().glob("leakrank-*.whl")), job)


def test_git_url(job):
    check_python_package(f"git+{CHECKOUT.as_uri()}", job)
