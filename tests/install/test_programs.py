"""The installed programs, and where they look for leakrank-helper."""

import os
from pathlib import Path

import pytest
from installing import BUILD, shell


@pytest.mark.parametrize("name", ["leakrank", "leakrank-mpi"])
def test_a_link_to_the_program_runs_the_main_job(prefix, job, name):
    Path(name).symlink_to(prefix / "bin" / name)
    environment = os.environ | {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    assert shell(f"./{name}", "attack", job.path, env=environment) == job.summary


def test_nothing_installed_refers_to_the_build_tree(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file()]
    assert prefix / "libexec/leakrank/leakrank-helper" in files
    assert [path for path in files if bytes(BUILD) in path.read_bytes()] == []
