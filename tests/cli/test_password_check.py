"""How `password check` reads, answers, and keeps secrets."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from passwords import CHECK, MODEL, check, check_bytes
from support import SANITIZED, assert_refused, run

SECRET = "Zq8-vexing-Oboe-7731-Wren"


@contextlib.contextmanager
def started(*options, stdin=subprocess.PIPE):
    with subprocess.Popen(
        [*CHECK, *options],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, password):
    process.stdin.write(password.encode() + b"\n")
    return json.loads(process.stdout.readline())


@pytest.mark.parametrize(
    "words",
    [
        [SECRET],
        ["check", SECRET],
        ["check", "--", f"-{SECRET}"],
        ["check", f"-{SECRET}"],
        ["check", f"--{SECRET}"],
        ["check", f"--password={SECRET}"],
        ["check", f"--show={SECRET}"],
        ["check", "--threads", SECRET],
    ],
)
def test_an_argument_is_refused_and_not_repeated(words):
    assert "vexing" not in assert_refused("password", *words, status=2, naming=["--help"], input="")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_passwords_are_shown_only_if_asked_for(options):
    text = f"{SECRET}\n{SECRET * 200}\n{SECRET}\r{SECRET}\n"
    done = run("password", "check", *options, input=text)
    assert "vexing" not in done.stdout + done.stderr
    assert run("password", "check", "--show", *options, input=text).stdout.count(SECRET) == 1


def test_a_shown_password_stays_text():
    odd = ['a"\\b', "\x1b[2J", "a\0b", " ü "]
    assert [answer["password"] for answer in check(odd, "--show")] == odd
    assert "\x1b" not in run("password", "check", "--show", input=odd[1]).stdout


def test_line_ends_and_marks():
    clean = check_bytes(b"letmein\n\ndragon\n")
    for text in [b"letmein\r\n\r\ndragon\r\n", b"\xef\xbb\xbfletmein\n\ndragon"]:
        assert check_bytes(text) == clean
    assert check_bytes(b"") == []
    cut, whole = check(["dragon", f"dragon\0{SECRET}"])
    assert (cut["score"], whole["score"]) == (0, 4)


def test_lines_that_straddle_reads():
    answers = check_bytes(b"correct horse\r\n" * 10000)
    assert len(answers) == 10000
    assert len({answer["log10_guesses"] for answer in answers}) == 1


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b"caf\xe9", "UTF-8"),
        (b"\xff\xfe", "UTF-8"),
        (b"\xed\xa0\x80", "UTF-8"),
        (b"123456\rdragon\rmonkey", "carriage return"),
        *[(b"x" * size, "4096 bytes") for size in [4097, 65535, 65536, 98304, 300000]],
    ],
    ids=lambda value: str(len(value)),
)
def test_a_bad_line_is_refused_and_the_batch_goes_on(line, why):
    first, between, last = check_bytes(line + b"\ndragon\n" + line)
    assert between == check(["", "dragon"])[1]
    for number, answer in [(1, first), (3, last)]:
        assert (answer["line"], answer["score"]) == (number, 0)
        assert why in answer["error"]


def test_utf16_is_not_rated():
    answers = check_bytes("letmein\r\ndragon\r\n".encode("utf-16"))
    assert {answer["error"] for answer in answers} == {"it is UTF-16, not UTF-8"}


def test_a_conversation_in_bounded_memory_without_core_dumps():
    def peak_kilobytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])

    with started("--json") as process:
        assert ask(process, "dragon")["score"] == 0
        before = peak_kilobytes()
        for _ in range(500):
            process.stdin.write(b"x" * 65536)
        assert "4096" in ask(process, "")["error"]
        assert ask(process, SECRET)["score"] == 4
        assert peak_kilobytes() < before + 8000
        assert re.search(r"core file size +0 +0 ", Path(f"/proc/{process.pid}/limits").read_text())


def writable_memory(process):
    folder = Path(f"/proc/{process.pid}")
    with open(folder / "mem", "rb", buffering=0) as memory:
        for begin, end in re.findall(r"^(\w+)-(\w+) rw", (folder / "maps").read_text(), re.M):
            memory.seek(int(begin, 16))
            yield memory.read(int(end, 16) - int(begin, 16))


@pytest.mark.skipif(SANITIZED, reason="the sanitizer maps terabytes")
@pytest.mark.parametrize("options", [[], ["--show"]])
def test_a_password_is_wiped(options):
    with started("--json", "--context=marker-in-memory", *options) as process:
        ask(process, SECRET * 2)
        ask(process, "")  # by this answer, the line before is done with
        try:
            memory = b"".join(writable_memory(process))
        except PermissionError:
            pytest.skip("only root may read the memory of a process that forbids dumps")
    assert b"marker-in-memory" in memory
    assert b"vexing" not in memory
    assert "vexing".encode("utf-32-le") not in memory


@pytest.mark.parametrize("ending", ["enter", signal.SIGINT, signal.SIGTERM])
def test_the_prompt_has_no_echo_and_restores_it(ending):
    keyboard, terminal = pty.openpty()
    usual = termios.tcgetattr(terminal)
    with started("--json", stdin=terminal) as process:
        assert process.stderr.read(10) == b"Password: "
        assert not termios.tcgetattr(terminal)[3] & termios.ECHO
        if ending == "enter":
            os.write(keyboard, SECRET.encode() + b"\n")
            assert json.loads(process.stdout.read()) == check([SECRET])[0]
        else:
            process.send_signal(ending)
        assert process.wait(60) == (0 if ending == "enter" else -ending)
    assert termios.tcgetattr(terminal) == usual
    os.write(terminal, b"$")
    assert os.read(keyboard, 100) == b"$"
    os.close(keyboard)
    os.close(terminal)


def test_a_damaged_model_is_refused_before_any_answer(tmp_path):
    sound, path = MODEL.read_bytes(), tmp_path / "damaged.model"
    copies = [b"", b"dragon\n" * 100, sound[:-1], sound + b"\0"]
    for at in [0, 16, 24, 5000, len(sound) // 2, len(sound) - 1]:
        copies.append(sound[:at] + bytes([sound[at] ^ 2]) + sound[at + 1 :])
    for copy in copies:
        path.write_bytes(copy)
        assert_refused("password", "check", "--model", path, input="a\n", naming=[path, "model"])


def test_a_missing_model_is_named(tmp_path):
    assert_refused("password", "check", "--model", tmp_path / "absent", input="", naming=["absent"])
