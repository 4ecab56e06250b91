"""`password check` as a gate: a least length, a least score and a list of banned passwords."""

import gzip
import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from passwords import CHECK
from support import assert_refused

STRONG = "Zq8-vexing-Oboe-7731-Wren"
BANNED = ["Zq8-vexing-Oboe", "grüße-aus-Xq7", 'say "Vk9"', "last,one"]


def decide(text, *options):
    """The exit status, and the answers."""
    text = text if isinstance(text, bytes) else "".join(f"{line}\n" for line in text).encode()
    done = subprocess.run([*CHECK, "--json", *options], input=text, capture_output=True, timeout=60)
    assert b"vexing" not in done.stdout + done.stderr
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_without_a_rule_there_is_no_decision():
    status, [answer] = decide(["123456"])
    assert (status, "accepted" in answer) == (0, False)


def test_length_is_in_code_points():
    status, answers = decide(
        ["Zq8-vexi", "Zq8-vex", "ßЖ中😀ßЖ中😀", "ßЖ中😀ßЖ中"], "--min-length=8"
    )
    assert (status, [each["accepted"] for each in answers]) == (3, [True, False, True, False])
    assert answers[1]["codes"][0] == "below_min_length"
    assert decide(["a" * 70], "--min-length=70")[0] == 0


@pytest.mark.parametrize("least", [0, 2, 4])
def test_a_score_is_accepted_from_the_least(least):
    status, answers = decide([STRONG[:length] for length in range(12)], f"--min-score={least}")
    assert {each["score"] for each in answers} == {0, 1, 2, 3, 4}
    for each in answers:
        assert each["accepted"] == (each["score"] >= least) != ("below_min_score" in each["codes"])
        assert len(each["codes"]) == len(each["reasons"]) == len(each["suggestions"]) > 0
    assert status == (3 if least else 0)


def test_what_cannot_be_rated_is_rejected():
    status, answers = decide(b"x" * 5000 + b"\ncaf\xe9\na\rb\n", "--min-length=1")
    assert status == 3
    assert [(each["accepted"], *each["codes"]) for each in answers] == [
        (False, code) for code in ["too_long", "unreadable", "unreadable"]
    ]
    assert decide(b"", "--min-score=0") == (3, [])


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(BANNED),
        "\ufeff" + "".join(f" {each.upper()}\t\r\n\r\n" for each in BANNED),
        "".join('"{}";;\r'.format(each.replace('"', '""')) for each in BANNED),
        "".join(f"'{each}',\n" for each in BANNED),
    ],
    ids=["plain", "windows", "spreadsheet", "source"],
)
def test_banned_passwords_match_whole_however_they_are_saved(text):
    Path("banned").write_bytes(text.encode())
    status, answers = decide([*BANNED, "GRUSSE-aus-xq7", STRONG, "last", ""], "--banned=banned")
    assert (status, [each["accepted"] for each in answers]) == (3, [False] * 5 + [True] * 3)
    assert (answers[0]["score"], answers[0]["codes"]) == (4, ["banned"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"\n \n", "no entries"),
        ("vexing\nother\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"vexing\n", mtime=0), "compressed"),
        (b"other\r\nvexing\xe9\r\n", "line 2: it is not valid UTF-8"),
        (b"vexing" * 1000, "line 1: it is longer"),
        (b"     50 vexing\n     20 other\n", "counts"),
        (b"vexing,50\nother,20\n", "columns"),
        (b"vexing, other, third\n", "columns"),
        (b"1. vexing\n2. other\n", "counts"),
        (b"- vexing\n- other\n", "bullets"),
        (b'["vexing", "other"]', "JSON"),
        (b'{\n"vexing": 1\n}', "JSON"),
        (b"\n<!DOCTYPE html>\n<p>vexing", "HTML"),
        (b"{\\rtf1\\ansi\nvexing\\\n}", "RTF"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
        (
            b"".join(hashlib.sha1(each).hexdigest().encode() + b"\n" for each in [b"a", b"b"]),
            "hashes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_list_that_would_ban_too_little_is_refused(text, cause):
    Path("list").write_bytes(text)
    said = assert_refused("password", "check", "--banned=list", input="", naming=["list", cause])
    assert "vexing" not in said


def test_a_score_above_4_is_bad_usage():
    assert_refused("password", "check", "--min-score=5", input="", status=2, naming=["--min-score"])
