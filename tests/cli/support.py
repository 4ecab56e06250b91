"""Runs the executable as a user would."""

import json
import os
import subprocess
from pathlib import Path

import pytest

EXECUTABLE = os.environ.get(
    "LEAKRANK_EXECUTABLE", str(Path(__file__).resolve().parents[2] / "build" / "leakrank")
)
SANITIZED = os.environ.get("LEAKRANK_SANITIZE") == "ON"
DEFAULT_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def shared_data():
    """The folder of other people's files, which the project does not ship."""
    folder = Path(os.environ.get("LEAKRANK_TEST_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        reason = f"no test data in {folder}; set LEAKRANK_TEST_DATA"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


def run(*arguments, status=0, under=(), **options):
    """Checks the exit status. `under` is a wrapper command; `options` go to subprocess.run."""
    command = [str(word) for word in (*under, EXECUTABLE, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, f"{' '.join(command)}\n{done.stderr}"
    return done


def run_json(*arguments, **options):
    def reject(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(run(*arguments, "--json", **options).stdout, parse_constant=reject)


def assert_refused(*arguments, naming, status=1, **options):
    """Expects no result, and one line of error that holds each item of the list `naming`."""
    done = run(*arguments, status=status, **options)
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    # A sanitizer also exits with status 1, and UBSan's report is one line.
    assert "runtime error" not in done.stderr
    for words in naming:
        assert str(words) in done.stderr
    return done.stderr
