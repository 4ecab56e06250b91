"""Runs the password meter."""

import json
import subprocess
from pathlib import Path

from support import EXECUTABLE

CHECK = [EXECUTABLE, "password", "check"]
MODEL = Path(EXECUTABLE).with_name("passwords.model")


def check_bytes(text, *options):
    command = [*CHECK, "--json", *map(str, options)]
    done = subprocess.run(command, input=text, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def check(passwords, *options):
    answers = check_bytes("".join(f"{each}\n" for each in passwords).encode(), *options)
    assert [answer["line"] for answer in answers] == list(range(1, len(passwords) + 1))
    return answers


def digits(passwords, *options):
    """log10 of each password's guesses."""
    return [answer["log10_guesses"] for answer in check(passwords, *options)]
