"""Runs the manual's code as it is written: each page from top to bottom, in an empty folder.

A block is fenced, and its language says what is done with it:

  sh       It is run by bash, and must succeed.
  console  Each `$ command` is run, and must print the lines below it, in which `...` stands for
           anything. It must succeed, unless `$ echo $?` follows.
  python   It is run. The blocks of a page share their names.
  c        It is compiled.
  others   They are data, and must hold no command.

A block that cannot run here, as it builds or installs, follows `<!-- tested by FILE -->`. A page
may use any file of example_files.py without making it.
"""

import doctest
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import example_files
from manual import PAGES, ROOT, blocks, name_of, prose
from support import EXECUTABLE, run

PROMPTED = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
COMMAND = re.compile(r"^\s*(\$|leakrank\S*|make|cmake|pip|python3?|sudo|git) ", re.M)
JOB = re.compile(r"\bleakrank(?:-mpi)? ((?:password )?[a-z]+)\b((?:\\\n|[^\n|;&])*)")


@pytest.fixture(autouse=True)
def _as_a_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [Path(EXECUTABLE).parent, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", ":".join(map(str, folders)))
    # Open MPI refuses root, and more processes than cores.
    for name in ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"]:
        monkeypatch.setenv(f"OMPI_{name}", "1")


def bash(script):
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )


def run_shell(code):
    done = bash(f"set -e\n{code}")
    assert done.returncode == 0, f"{code}\n{done.stdout}"


def run_console(code):
    assert code.startswith("$ "), code
    steps = PROMPTED.findall(code)
    status = 0
    for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", "")], strict=True):
        done = bash(f"(exit {status}); {command}")
        status = done.returncode
        printed = f"$ {command}\n{done.stdout}"
        assert status == 0 or following == "echo $?", printed
        matches = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
        assert matches or not shown, f"{printed}\nThe page shows:\n{shown}"


def compile_c(code):
    command = ["cc", "-fsyntax-only", "-Wall", "-Werror", f"-I{ROOT}/include", "-xc", "-"]
    done = subprocess.run(command, input=code, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@cache
def options_of(job):
    return set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(*job.split(), "-h").stdout, re.M))


def check_names(code):
    """What is left to check of code that is not run: its goals, jobs and options exist."""
    goals = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    for goal in re.findall(r"(?:^|\s)make ([a-z][\w-]*)", code):
        assert goal in goals, code
    for job, arguments in JOB.findall(code):
        assert set(re.findall(r"(?<!\S)--[\w-]+", arguments)) <= options_of(job), code


def run_page(text):
    unfenced = re.findall(r"\n\n {4}.*|.*```.*", prose(text))
    assert not unfenced, "fence each block, at the margin"
    for span in re.findall(r"`([^`]+)`", prose(text)):
        check_names(span.replace("\n", " "))
    names = {}
    for tested_by, language, code in blocks(text):
        if tested_by:
            assert (ROOT / tested_by).is_file()
            check_names(code)
            continue
        if language in ("sh", "console", "python"):
            example_files.provide(code)
        match language:
            case "sh":
                run_shell(code)
            case "console":
                run_console(code)
            case "python":
                exec(code, names)
            case "c":
                compile_c(code)
            case _:
                assert language in ("text", "json", "csv"), code
                assert not COMMAND.search(code), code
    names.clear()  # closes the page's files now, and not during another test


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_page_runs_as_written(page):
    run_page(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse | cat\ntrue\n```",
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one; echo two\none\n```",
        "```console\n$ false\n```",
        "```console\n$ false\n$ echo $?\n3\n```",
        "```python\nassert False\n```",
        "```c\nint main(void) { return lr_nothing(); }\n```",
        "```text\nleakrank info set.npz\n```",
        "```bash\ntrue\n```",
        "Run:\n\n    true\n",
        "Run `leakrank attack --no-such-option`.",
        "Run `leakrank no`.",
        "<!-- tested by Makefile -->\n```sh\nmake nothing\n```",
        "<!-- tested by nothing -->\n```sh\nmake test\n```",
    ],
)
def test_a_fault_in_a_page_is_noticed(text):
    with pytest.raises(AssertionError):
        run_page(text)
