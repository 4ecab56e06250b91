"""Every other feature once, through the command and through Python: at a small size, at ten times
the traces, and at ten times the samples. It shows what grows faster than its job needs.

Python gets arrays in memory, unless reading is the feature.
"""

import json
import subprocess
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import h5py
import numpy as np
import scipy.io
from scared import aes

from capture import KEY, Capture
from commands import THREADS, Json, Words, command, key_falls
from job import Array, Shape, leakrank
from large_sets import EXECUTABLE, write_trs

SMALL = Shape(5_000, 1_000, "int16")
SIZES = [SMALL, replace(SMALL, traces=50_000), replace(SMALL, samples=10_000)]
WRONG = "WRONG ANSWER"
PLAIN: dict[str, Any] = {"distinguishers": "cpa", "search": "off"}


@dataclass
class Inputs:
    """One size's data, each made when it is first needed."""

    shape: Shape
    folder: Path

    @cached_property
    def capture(self) -> Capture:
        return Capture(self.shape)

    @cached_property
    def plain(self) -> Array:
        return self.capture.traces

    @cached_property
    def masked(self) -> Array:
        traces = Capture(self.shape, None).traces
        masks = self.capture.draw(4).integers(256, size=self.capture.values.shape, dtype="u1")
        traces[:, self.capture.places - 9] += 20 * np.bitwise_count(masks)
        traces[:, self.capture.places] += 20 * np.bitwise_count(masks ^ self.capture.values)
        return traces

    @cached_property
    def shifted(self) -> Array:
        """A clock of 20 samples with a pattern in its heights, and a trigger that jitters."""
        random, times = self.capture.draw(4), np.arange(self.shape.samples)
        heights = random.uniform(100, 400, len(times))[times // 20]
        traces = self.plain + (heights * np.sin(np.pi * times / 20) ** 8).astype("i2")
        traces[:, self.capture.places[:, None] + range(-3, 4)] += (
            10 * np.bitwise_count(self.capture.values)[:, :, None]
        )
        shifts = random.integers(-5, 6, len(traces))
        return np.array([np.roll(*pair) for pair in zip(traces, shifts, strict=True)])

    def save(self, name: str, array: Array) -> Path:
        path = self.folder / f"{name}.npy"
        if not path.exists():
            np.save(path, array)
        return path


Timings = tuple[float, float | None]  # the command's and Python's


def words_of(options: dict[str, Any], inputs: Inputs) -> Words:
    words: Words = []
    for name, value in options.items():
        flag = "--with" if name == "distinguishers" else "--" + name.replace("_", "-")
        if isinstance(value, np.ndarray):
            words += [flag, inputs.save(name, value)]
        elif isinstance(value, tuple):
            words += [flag, f"{value[0]}:{value[1]}"]
        else:
            words += [flag] if value is True else [flag, str(value)]
    return words


def in_python(call: Callable[[], Any]) -> tuple[float, Any]:
    with warnings.catch_warnings(record=True):
        start = perf_counter()
        result = call()
        return perf_counter() - start, result


def both_ways(
    job: str,
    traces: tuple[Path, Array | Path],
    options: dict[str, Any],
    check: Callable[[Json], None],
    inputs: Inputs,
) -> Timings:
    ours = command([job, traces[0], *words_of(options, inputs)], check)()
    seconds, result = in_python(
        partial(getattr(leakrank, job), traces[1], threads=THREADS, **options)
    )
    check(result.json())
    return ours, seconds


def keyed(inputs: Inputs) -> dict[str, Any]:
    return {"plaintexts": inputs.capture.plaintexts, "key": KEY.tobytes().hex()}


def finds_leak(answer: Json) -> None:
    assert answer["search"]["found"]


def succeeds(answer: Json) -> None:
    assert answer["results"][0]["points"][-1]["success_rate"] > 0.9


def analysis(job: str, kind: str, inputs: Inputs, **options: Any) -> Timings:
    traces = getattr(inputs, kind)
    if job == "ttest":
        options["groups"] = (np.bitwise_count(inputs.capture.values[:, 0]) > 4).astype(np.uint8)
    else:
        options |= keyed(inputs)
    check = {"attack": key_falls, "compare": succeeds}.get(job, finds_leak)
    return both_ways(job, (inputs.save(kind, traces), traces), options, check, inputs)


def predictions(inputs: Inputs) -> Timings:
    """Logits, for one subkey at the small width and for ten at the large one."""
    subkeys = inputs.shape.samples // SMALL.samples
    logits = inputs.capture.draw(4).standard_normal((len(inputs.plain), subkeys, 256), np.float32)
    np.put_along_axis(logits, inputs.capture.values[:, :subkeys, None], 1, axis=2)
    options = keyed(inputs) | {"predictions": "log", "subkeys": f"0:{subkeys}"}

    def check(answer: Json) -> None:
        assert {subkey["rank"] for subkey in answer["results"][0]["subkeys"]} == {1}

    return both_ways("attack", (inputs.save("logits", logits), logits), options, check, inputs)


def has_shape(inputs: Inputs, answer: Json) -> None:
    assert (answer["traces"], answer["samples"]) == (inputs.shape.traces, inputs.shape.samples)


def simulate(inputs: Inputs) -> Timings:
    options = {"traces": inputs.shape.traces, "samples": inputs.shape.samples}
    words: Words = ["simulate", "hw", "-o", inputs.folder / "simulated.npz"]
    ours = command(words + words_of(options, inputs), partial(has_shape, inputs))()
    seconds, result = in_python(
        lambda: leakrank.simulate("hw", options["traces"], samples=options["samples"])
    )
    has_shape(inputs, result.json())
    return ours, seconds


def convert(suffix: str, inputs: Inputs) -> Timings:
    path = inputs.save("plain", inputs.plain)
    options = keyed(inputs) | {"output": inputs.folder / f"converted.{suffix}"}
    return both_ways("convert", (path, path), options, partial(has_shape, inputs), inputs)


def write_hdf5(path: Path, traces: Array, **layout: Any) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("traces", data=traces, **layout)


def write_folder(path: Path, traces: Array) -> None:
    path.mkdir()
    for index, trace in enumerate(traces):
        np.save(path / f"t{index}.npy", trace)


def write_zarr(path: Path, traces: Array, rows: int = 100) -> None:
    path.mkdir()
    layout = {"shape": traces.shape, "chunks": (rows, traces.shape[1]), "dtype": traces.dtype.str}
    fixed = {"zarr_format": 2, "compressor": None, "filters": None, "fill_value": 0, "order": "C"}
    (path / ".zarray").write_text(json.dumps(layout | fixed))
    for first in range(0, len(traces), rows):
        traces[first : first + rows].tofile(path / f"{first // rows}.0")


WRITERS: dict[str, Callable[[Path, Array], object]] = {
    "npy": np.save,
    "fortran.npy": lambda path, traces: np.save(path, np.asfortranarray(traces)),
    "big-endian.npy": lambda path, traces: np.save(path, traces.astype(">i2")),
    "float16.npy": lambda path, traces: np.save(path, traces.astype("f2")),
    "deflated.npz": lambda path, traces: np.savez_compressed(path, traces=traces),
    "h5": write_hdf5,
    "chunked.h5": partial(write_hdf5, chunks=True),
    "gzip.h5": partial(write_hdf5, compression="gzip", compression_opts=1),
    "mat": lambda path, traces: scipy.io.savemat(path, {"traces": traces}),
    "zarr": write_zarr,
    "folder": write_folder,
}


def read(form: str, inputs: Inputs) -> Timings:
    path = inputs.folder / f"traces.{form}"
    if form == "trs":
        texts = inputs.capture.plaintexts
        write_trs(path, texts, inputs.shape.samples, inputs.plain)
    else:
        WRITERS[form](path, inputs.plain)
    return both_ways("attack", (path, path), keyed(inputs) | PLAIN, key_falls, inputs)


def rank(inputs: Inputs) -> Timings:
    """16 rows of 256 scores; then ten times the rows, and ten times their length."""
    size = 16 * inputs.shape.traces // SMALL.traces, 256 * inputs.shape.samples // SMALL.samples
    costs = np.random.default_rng(1).normal(size=size)
    key = np.argsort(costs)[:, 20].tolist()
    seconds, bounds = in_python(lambda: leakrank.rank(costs, key, scores="cost"))

    def check(answer: Json) -> None:
        assert answer["log2_upper"] == bounds.log2_upper
        assert bounds.log2_upper - bounds.log2_lower <= 1

    words: Words = ["rank", inputs.save("costs", costs), "--scores", "cost"]
    return command([*words, "--key", ",".join(map(str, key))], check)(), seconds


def enumerate_keys(inputs: Inputs) -> Timings:
    """2^24 keys without a hit, or ten times as many."""
    costs = np.random.default_rng(1).normal(size=(16, 256))
    bits = 24 + float(np.log2(growth(inputs)))
    ciphertext = aes.encrypt(KEY, KEY).tobytes().hex()
    options = {"scores": "cost", "limit_bits": bits, "plaintext": "00" * 16}
    options["ciphertext"] = ciphertext

    def check(answer: Json) -> None:
        assert not answer["found"]

    ours = command(["enumerate", inputs.save("table", costs), *words_of(options, inputs)], check)()
    call: Any = leakrank.enumerate_keys
    seconds, result = in_python(partial(call, costs, threads=THREADS, **options))
    check(result.json())
    return ours, seconds


def growth(inputs: Inputs) -> int:
    return inputs.shape.traces * inputs.shape.samples // (SMALL.traces * SMALL.samples)


def passwords(inputs: Inputs) -> list[str]:
    """As many as there are traces, of a character for each 125 samples."""
    size = inputs.shape.traces, inputs.shape.samples // 125
    letters = np.random.default_rng(1).choice(list(b"etaoinshrdlu0123"), size).astype(np.uint8)
    return [row.tobytes().decode() for row in letters]


def check_passwords(inputs: Inputs) -> Timings:
    lines = passwords(inputs)
    start = perf_counter()
    output = subprocess.check_output(
        [EXECUTABLE, "password", "check", "--json"], input="\n".join(lines), text=True
    )
    ours = perf_counter() - start
    seconds, scores = in_python(lambda: [leakrank.check_password(line).score for line in lines])
    assert [json.loads(line)["score"] for line in output.splitlines()] == scores
    return ours, seconds


def train(inputs: Inputs) -> Timings:
    source, model = inputs.folder / "list.txt", inputs.folder / "model"
    lines = passwords(inputs)
    source.write_text("\n".join(lines + lines[:1] * 1000))
    start = perf_counter()
    subprocess.run(
        [EXECUTABLE, "password", "train", source, "-o", model, "--quiet"],
        check=True,
        capture_output=True,
    )
    seconds = perf_counter() - start
    assert leakrank.check_password(lines[0], model=model).score <= 1
    return seconds, None


attack = partial(analysis, "attack", "plain")
stage = partial(analysis, "attack", "shifted", **PLAIN)
FEATURES: dict[str, Callable[[Inputs], Timings]] = {
    "cpa": partial(attack, **PLAIN),  # the yardstick
    "ttest": partial(analysis, "ttest", "plain"),
    "ttest-order-2": partial(analysis, "ttest", "masked", order=2),
    "ttest-order-3": partial(analysis, "ttest", "masked", order=3),
    "snr": partial(analysis, "snr", "plain"),
    **{name: partial(attack, distinguishers=name) for name in ("lra", "joint", "window")},
    "second-order": partial(analysis, "attack", "masked", order=2),
    "distinct-texts": partial(attack, distinct_texts=True, **PLAIN),
    "denoise": partial(attack, denoise=True, **PLAIN),
    "smooth": partial(attack, smooth=4, **PLAIN),
    "align": partial(stage, align=(200, 400)),
    "align-auto": partial(stage, align="auto"),
    "clock": partial(stage, clock=True),
    "predictions": predictions,
    "compare": partial(analysis, "compare", "plain", distinguishers="cpa", at="100,500"),
    "simulate": simulate,
    **{f"convert-{suffix}": partial(convert, suffix) for suffix in ("npz", "h5")},
    **{f"read-{form}": partial(read, form) for form in (*WRITERS, "trs")},
    "rank": rank,
    "enumerate": enumerate_keys,
    "password-check": check_passwords,
    "password-train": train,
}


def cell(name: str, inputs: Inputs) -> str:
    try:
        return ", ".join(f"{seconds:.3f}" for seconds in FEATURES[name](inputs) if seconds)
    except AssertionError:
        return WRONG


def run(names: list[str]) -> None:
    """Raises AssertionError if any answer is wrong."""
    print(f"Seconds on {THREADS} threads: the command's, then Python's.")
    print("| Feature |", " | ".join(f"{size.traces:,} x {size.samples:,}" for size in SIZES), "|")
    print("|---" * (1 + len(SIZES)) + "|")
    wrong: list[str] = []
    with TemporaryDirectory() as scratch:
        sizes = [Inputs(shape, Path(scratch) / str(shape)) for shape in SIZES]
        for inputs in sizes:
            inputs.folder.mkdir()
        for name in names:
            cells = [cell(name, inputs) for inputs in sizes]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            wrong += [name] if WRONG in cells else []
    assert not wrong, f"wrong answers from {', '.join(wrong)}"
