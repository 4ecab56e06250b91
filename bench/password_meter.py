"""The password meter: against both zxcvbns, on its worst inputs, and with a large model."""

import base64
import itertools
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median

BUILD = Path(__file__).resolve().parents[1] / "build"
TIMER = BUILD / "bench" / "time_password"
TRAINING_LINES = 10_000_000
LEET = "1!0@4$5379+%268"

# For Debian's Python, which has python3-zxcvbn.
TIME_PYTHON_ZXCVBN = """
import sys, time, zxcvbn
lines = sys.stdin.read().splitlines()
start = time.process_time()
for line in lines:
    zxcvbn.zxcvbn(line)
print((time.process_time() - start) / len(lines))
"""

TIME_PYTHON_OURS = f"""
import sys, time
sys.path.insert(0, {str(BUILD / "python")!r})
from leakrank import check_password
lines = sys.stdin.read().splitlines()
check_password("")  # opens the model, as importing zxcvbn loads its lists
start = time.process_time()
for line in lines:
    check_password(line, min_length=8, min_score=3)
print((time.process_time() - start) / len(lines))
"""


def typical(chance: random.Random) -> Iterator[str]:
    """Common passwords and words, half of them with a capital, a number or a second word."""
    lists = BUILD / "password-lists"
    common = (lists / "passwords").read_text().split()
    words = (lists / "english_wikipedia").read_text().split()
    while True:
        yield from chance.sample(common, 3)
        yield chance.choice(words) + str(chance.randrange(100))
        yield chance.choice(common).title() + str(chance.randrange(1950, 2030)) + "!"
        yield chance.choice(words) + chance.choice(words)


def hostile(chance: random.Random) -> dict[str, list[str]]:
    def drawn(alphabet: Sequence[str], count: int, end: str = "") -> list[str]:
        return ["".join(chance.choices(alphabet, k=count)) + end for _ in range(30)]

    def repeated(units: Sequence[str]) -> list[str]:
        """A separator and a stretched run make the meter read the rest three times."""
        return [(unit * 64)[:60] + end for unit in units for end in ["    ", " 777", "aaa "]]

    return {
        "l33t symbols, a separator and a run": drawn("1047", 60, " 111") + drawn(LEET, 60, " 111"),
        "l33t among letters": drawn("1aA1e!sT", 60, " 111") + drawn("1aA1esT", 56, " aaa1111"),
        "half l33t": drawn("1aA0eT", 60, " 111") + drawn(["1a", "1A", "!e", "0t"], 30, " 111"),
        "short words, cheap to the end": drawn(["the", "and", "123", "a11", "l0ve"], 14, " 111"),
        "few symbols": drawn("1!", 60, " 111") + drawn("10", 60, " 111") + drawn("1a", 60, " 111"),
        "letters": drawn(string.ascii_letters, 60, " aaa") + drawn("aseE", 60, " aaa"),
        "repeats": repeated(["1", "a", "1a", "12", "1!", "aA", "112", "1121", "19", "11a1a"]),
        "sequences and walks": repeated(["1234567890", "12321", "qwas", "1q", "ertr", "4565"]),
        "counting and dates": repeated(["onetwo", "janfeb", "1jan", "1.1.", "mar12", "doremi"]),
        "1,000 l33t symbols": drawn(LEET, 1000),
        "4 KB of base64": [base64.b64encode(chance.randbytes(3072)).decode()],
        "4 KB of multi-byte text": drawn("äÖßпЖ", 2048) + drawn("中한\ufdfa\uff11", 1365),
        "4 KB of combining marks": [
            ("\u0301\u0344" * 1000) + text for text in drawn("1a0A", 60, " 111")
        ],
    }


def time_checks(scratch: Path, lines: list[str], side: str, *context: str) -> list[float]:
    path = scratch / "lines.txt"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    output = subprocess.check_output([TIMER, BUILD / "passwords.model", path, side, *context])
    return [float(word) for word in output.split()]


def time_python(python: str, program: str, lines: list[str]) -> float:
    return float(
        subprocess.check_output([python, "-c", program], input="\n".join(lines), text=True)
    )


def race(scratch: Path) -> None:
    chance = random.Random(1)
    lines = list(itertools.islice(typical(chance), 12_000))
    ours = time_checks(scratch, lines, "ours")
    theirs = mean(time_checks(scratch, lines, "libzxcvbn"))
    print(f"  C: {1e6 * mean(ours):.1f} us a check (median {1e6 * median(ours):.1f} us)")
    print(f"    libzxcvbn: {1e6 * theirs:.1f} us, {theirs / mean(ours):.1f} times as long")
    in_python = time_python(sys.executable, TIME_PYTHON_OURS, lines[:3000])
    theirs = time_python("/usr/bin/python3", TIME_PYTHON_ZXCVBN, lines[:3000])
    print(f"  Python: {1e6 * in_python:.1f} us a check, with a decision")
    print(f"    python3-zxcvbn: {1e6 * theirs:.0f} us, {theirs / in_python:.0f} times as long")
    print(f"  The default model: {(BUILD / 'passwords.model').stat().st_size / 1e6:.1f} MB")

    context = ["".join(chance.choices("1a0Ai7l4", k=64)) for _ in range(30)]
    context += [" ".join(chance.sample(lines, 2)) for _ in range(226)]
    print("  The slowest of each kind over the median common password; then with a large context:")
    common = lines[::6] + lines[1::6] + lines[2::6]  # the quickest kind, so the strictest median
    for kind, inputs in hostile(chance).items():
        ratios = []
        for given in [[], context]:
            times = time_checks(scratch, common + inputs, "ours", *given)
            ratios.append(max(times[len(common) :]) / median(times[: len(common)]))
        print(f"    {kind:<38}{ratios[0]:4.0f}{ratios[1]:5.0f}", flush=True)


def train_and_load(scratch: Path) -> None:
    """Nearly every line brings a new password, base word and suffix, so the table overflows."""
    chance = random.Random(2)
    letters = bytes(ord("a") + byte % 26 for byte in range(256))
    source, model, usage = scratch / "large.txt", scratch / "large.model", scratch / "usage"
    with source.open("wb") as file:
        for _ in range(TRAINING_LINES):
            file.write(b"%s%d\n" % (chance.randbytes(7).translate(letters), chance.getrandbits(24)))
    command = [str(BUILD / "leakrank"), "password", "train", str(source), "-o", str(model)]
    subprocess.run(["time", "-f", "%U %S %M", "-o", str(usage), *command], check=True)
    user, system, kilobytes = map(float, usage.read_text().split())
    print(f"  Training: {user + system:.1f} s of CPU, at most {kilobytes * 1024e-6:.0f} MB")
    seconds, mapped = map(float, subprocess.check_output([TIMER, model]).split())
    size = model.stat().st_size
    print(f"  Loading: {1e3 * seconds:.1f} ms, {mapped / 1e6:.1f} of {size / 1e6:.0f} MB mapped in")


def run() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch))
        train_and_load(Path(scratch))
