"""Whole commands as people type them, from a file in the page cache, each against its goals.

Release 0.1 gets the same words. A peer gets the data in memory, and no conversion is timed for it.
"""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scalib.config import Config
from scalib.modeling import Lda, LdaAcc
from scared import aes

from capture import KEY, Capture
from job import Array, Shape, spread
from large_sets import EXECUTABLE
from search import build_release, timed
from streaming import scalib_cpa, scalib_snr

THREADS = 2  # the goals are for two cores
# A row's sides take no more turns once they have had this many, and this long.
FEWEST_TURNS, ROW_SECONDS = 3, 12
POINTS = 128

LONG = Shape(2_000, 20_000, "int16")
TALL = Shape(100_000, 1_024, "int16")
MANY = Shape(400_000, 1_024, "int16")
MANY_12_BITS = Shape(400_000, 1_024, "int16", 12)
MANY_VOLTS = Shape(400_000, 1_024, "float32", 12, volts=True)
TEXT_WHOLE = Shape(2_000, 5_000, "int16", 12)
TEXT_VOLTS = Shape(2_000, 5_000, "float32", 12, volts=True)

Json = dict[str, Any]
Words = list[str | Path]
Side = Callable[[], float]  # runs once, checks its answer, and returns the seconds
Sides = dict[str, Side]  # ours is named "leakrank"


@dataclass(frozen=True)
class Goal:
    side: str
    speed: float  # the least ratio of that side's time to ours


@dataclass(frozen=True)
class Row:
    name: str
    capture: Callable[[], Capture]
    sides: Callable[[Capture, Path], Sides]  # takes a folder for its files
    must: Goal
    aim: Goal


release = cache(build_release)


def command(words: Words, check: Callable[[Json], None], program: Path = EXECUTABLE) -> Side:
    def side() -> float:
        seconds, output = timed([program, *words, "--json", "--threads", str(THREADS)])
        check(json.loads(output))
        return seconds

    return side


def both_versions(words: Words, check: Callable[[Json], None]) -> Sides:
    return {"leakrank": command(words, check), "0.1": command(words, check, release())}


def peer(work: Callable[[], Array], check: Callable[[Array], None]) -> Side:
    def side() -> float:
        with Config(n_threads=THREADS, show_progress=False).activate():
            start = perf_counter()
            answer = work()
            seconds = perf_counter() - start
        check(answer)
        return seconds

    return side


def key_falls(answer: Json) -> None:
    assert answer["verdict"]["log2_upper"] == 0
    assert KEY.tobytes().hex() in [result["best_key"] for result in answer["results"]]


def nothing_is_found(answer: Json) -> None:
    assert answer["verdict"]["found_nothing"]


def default_attack(capture: Capture, folder: Path) -> Sides:
    words: Words = ["attack", capture.save(folder / "set.npz")]
    if capture.leak == "aes-last-round-hd":
        words += ["--target", capture.leak]
    check = key_falls if capture.leak else nothing_is_found
    cpa = command([*words, "--with", "cpa", "--search", "off"], check)
    return both_versions(words, check) | {"CPA": cpa}


def mia(capture: Capture, folder: Path) -> Sides:
    return both_versions(["attack", capture.save(folder / "set.npz"), "--with", "mia"], key_falls)


def report(capture: Capture, folder: Path) -> Sides:
    words: Words = ["attack", capture.save(folder / "set.npz")]
    page = folder / "report.html"

    def check(answer: Json) -> None:
        key_falls(answer)
        assert "<svg" in page.read_text()
        page.unlink()

    return both_versions([*words, "--report", page], check) | {"attack": command(words, key_falls)}


def info(capture: Capture, folder: Path) -> Sides:
    path = capture.save(folder / "set.npz")
    extremes = capture.traces.min(), capture.traces.max()

    def check(answer: Json) -> None:
        assert (answer["minimum"], answer["maximum"]) == extremes
        assert answer["duplicate_traces"]["count"] == answer["dead_traces"]["count"] == 0

    cpa = command(["attack", path, "--with", "cpa", "--search", "off"], key_falls)
    return both_versions(["info", path], check) | {"CPA": cpa}


def peaks_equal(expected: Array, tolerance: float) -> Callable[[Json], None]:
    def check(answer: Json) -> None:
        key_falls(answer)
        peaks = [subkey["score"] for subkey in answer["results"][0]["subkeys"]]
        assert_allclose(peaks, expected, rtol=tolerance)

    return check


def true_correlations(capture: Capture, traces: Array) -> Array:
    """At the samples that leak."""
    weights = np.bitwise_count(capture.values)
    return np.diagonal(np.corrcoef(weights.T, traces[:, capture.places].T), 16)


def cpa(capture: Capture, folder: Path) -> Sides:
    expected = true_correlations(capture, capture.traces)
    words: Words = ["attack", capture.save(folder / "set.npz"), "--with", "cpa"]

    def check(peaks: Array) -> None:
        assert_array_equal(peaks.argmax(axis=1), KEY)
        assert_allclose(peaks.max(axis=1), expected, rtol=0.01)  # it takes texts to be uniform

    return {
        "leakrank": command(words, peaks_equal(expected, 1e-6)),
        "SCALib": peer(scalib_cpa(capture.counts, capture.plaintexts), check),
    }


def snr(capture: Capture, folder: Path) -> Sides:
    classes = capture.values.astype(np.uint16)
    expected = scalib_snr(np.ascontiguousarray(capture.counts[:, capture.places]), classes)

    def check(answer: Json) -> None:
        assert [subkey["sample"] for subkey in answer["subkeys"]] == list(capture.places)
        assert_allclose([subkey["snr"] for subkey in answer["subkeys"]], expected.diagonal(), 1e-4)

    return {
        "leakrank": command(["snr", capture.save(folder / "set.npz"), "--model", "value"], check),
        "SCALib": peer(
            partial(scalib_snr, capture.counts, classes),
            lambda ratios: assert_array_equal(ratios.argmax(axis=1), capture.places),
        ),
    }


def templates(profile: Capture, folder: Path) -> Sides:
    attacked = Capture(Shape(1_000, profile.shape.samples, profile.shape.dtype))
    classes = profile.values.astype(np.uint16)
    words: Words = ["attack", attacked.save(folder / "set.npz"), "--with", "template"]
    words += ["--profile", profile.save(folder / "profile.npz"), "--poi", str(POINTS)]

    def probabilities() -> Array:
        points = np.sort(np.argsort(scalib_snr(profile.counts, classes))[:, -POINTS:])
        sums = LdaAcc(nc=256, pois=points.tolist())
        sums.fit_u(profile.counts, classes)
        return np.asarray(Lda(sums, p=8).predict_proba(attacked.counts))

    def check(answer: Array) -> None:
        guessed = aes.SBOX[attacked.plaintexts.T[:, :, None] ^ np.arange(256)]
        likelihoods = np.log(np.take_along_axis(answer, guessed, axis=2)).sum(axis=1)
        assert_array_equal(likelihoods.argmax(axis=1), KEY)

    return {"leakrank": command(words, key_falls), "SCALib": peer(probabilities, check)}


def csv(form: str, capture: Capture, folder: Path) -> Sides:
    """Our side is the whole default attack, and numpy's only reads."""
    path, texts = folder / "traces.csv", folder / "texts.npy"
    np.savetxt(path, capture.traces, form, ",")
    np.save(texts, capture.plaintexts)
    os.sync()
    words: Words = ["attack", path, "--plaintexts", texts, "--key", KEY.tobytes().hex()]
    expected = true_correlations(capture, capture.traces)
    return {
        "leakrank": command(words, peaks_equal(expected, 1e-6)),
        "loadtxt": peer(
            partial(
                np.loadtxt, path, np.float32 if capture.shape.volts else np.int16, delimiter=","
            ),
            lambda traces: assert_allclose(traces, capture.traces, rtol=0, atol=1e-6),
        ),
    }


def of(shape: Shape, leak: str | None = "aes-sbox") -> Callable[[], Capture]:
    return partial(Capture, shape, leak)


PROFILE = partial(Capture, Shape(45_000, 2_000, "int16"), is_profile=True)
LAST_ROUND = of(TALL, "aes-last-round-hd")
ROWS = [
    Row("default-long", of(LONG), default_attack, Goal("0.1", 10), Goal("CPA", 1 / 1.5)),
    Row("default-last-round", LAST_ROUND, default_attack, Goal("0.1", 10), Goal("CPA", 1 / 1.5)),
    Row("default-no-leak", of(LONG, None), default_attack, Goal("0.1", 1 / 3), Goal("0.1", 1)),
    Row("mia", of(LONG), mia, Goal("0.1", 2), Goal("0.1", 4)),
    Row("report", of(TALL), report, Goal("0.1", 3), Goal("attack", 1 / 1.5)),
    Row("info", of(TALL), info, Goal("0.1", 3), Goal("CPA", 1)),
    Row("cpa-8-bits", of(MANY), cpa, Goal("SCALib", 3), Goal("SCALib", 5)),
    Row("cpa-12-bits", of(MANY_12_BITS), cpa, Goal("SCALib", 3), Goal("SCALib", 5)),
    Row("cpa-volts", of(MANY_VOLTS), cpa, Goal("SCALib", 2.5), Goal("SCALib", 4)),
    Row("snr-volts", of(MANY_VOLTS), snr, Goal("SCALib", 2.5), Goal("SCALib", 4)),
    Row("templates", PROFILE, templates, Goal("SCALib", 2), Goal("SCALib", 5)),
    Row("csv-whole", of(TEXT_WHOLE), partial(csv, "%d"), Goal("loadtxt", 2), Goal("loadtxt", 4)),
    Row("csv-volts", of(TEXT_VOLTS), partial(csv, "%.6f"), Goal("loadtxt", 2), Goal("loadtxt", 4)),
]


def take_turns(sides: Sides, repeats: int) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    start = perf_counter()
    for turn in range(repeats):
        if turn >= FEWEST_TURNS and perf_counter() - start > ROW_SECONDS:
            break
        for name, side in sides.items():
            seconds[name].append(side())
    return seconds


def judge(goal: Goal, seconds: dict[str, list[float]]) -> str:
    ratios = list(np.divide(seconds[goal.side], seconds["leakrank"]))
    met = "met" if median(ratios) >= goal.speed else "NOT MET"
    theirs = f"{goal.side} {median(seconds[goal.side]):.3f}"
    return f"{theirs} | {spread(ratios, '.2f')} | {goal.speed:.3g}: {met}"


def run(rows: list[Row], repeats: int) -> None:
    """Raises AssertionError if any side's answer is wrong."""
    print(f"On {THREADS} threads. A ratio is the other side's time over ours.")
    heads = "Row | Traces | Turns | Seconds | Other | Ratio | Must reach | Other | Ratio | Aim"
    print(f"| {heads} |\n{'|---' * 10}|", flush=True)
    for row in rows:
        with tempfile.TemporaryDirectory() as scratch:
            capture = row.capture()
            sides = row.sides(capture, Path(scratch))
            names = "leakrank", row.must.side, row.aim.side
            seconds = take_turns({name: sides[name] for name in names}, repeats)
        ours = seconds["leakrank"]
        print(
            f"| {row.name} | {capture.shape} | {len(ours)} | {median(ours):.3f} "
            f"| {judge(row.must, seconds)} | {judge(row.aim, seconds)} |",
            flush=True,
        )
