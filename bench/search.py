"""The command with no options, against release 0.1 and against `--search off`."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import scared

from job import Bench, Shape, spread

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "7a75398"
SHAPES = [Shape(2_000, 1_000, "int16"), Shape(50_000, 1_000, "int16", 12)]


def build_release() -> Path:
    source = ROOT / "build" / f"release-{RELEASE}"
    if not source.exists():
        source.mkdir()
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    # Its password model would need packages that we no longer install.
    configure = "cmake -B build -G Ninja -DLEAKRANK_PASSWORD_MODEL=OFF"
    for command in configure, "cmake --build build":
        subprocess.run(command.split(), cwd=source, stdout=subprocess.DEVNULL, check=True)
    return source / "build" / "leakrank"


def save(bench: Bench, leaks: bool) -> Path:
    """Without a leak, each trace has the text of the one before."""
    texts = bench.plaintexts if leaks else np.roll(bench.plaintexts, 1, axis=0)
    key = np.arange(16, dtype=np.uint8)
    heavy = np.bitwise_count(scared.aes.sub_bytes(texts ^ key)[:, 0]) > 4
    path = bench.scratch / "set.npz"
    np.savez(path, traces=bench.traces, plaintexts=texts, key=key, groups=heavy.astype(np.uint8))
    return path


def timed(command: list[str | Path]) -> tuple[float, bytes]:
    start = perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return perf_counter() - start, output


def run(threads: int, repeats: int) -> None:
    release, current = build_release(), ROOT / "build" / "leakrank"
    print("| Traces | Leaks | Job | Seconds | Times 0.1's | With `--search off` |")
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(shape, threads, ROOT, Path(scratch))
            for leaks in True, False:
                path = save(bench, leaks)
                for job in "attack", "ttest", "snr":
                    words: list[str | Path] = [job, path, "--json", "--threads", str(threads)]
                    sides = [[current, *words], [release, *words]]
                    sides.append([current, *words, "--search", "off"])
                    rounds = [[timed(side) for side in sides] for _ in range(repeats)]
                    assert json.loads(rounds[0][0][1])["search"]["found"] == leaks
                    seconds = median(ours[0] for ours, _, _ in rounds)
                    default = spread([ours[0] / old[0] for ours, old, _ in rounds], ".2f")
                    off = spread([plain[0] / old[0] for _, old, plain in rounds], ".2f")
                    print(
                        f"| {shape} | {'yes' if leaks else 'no'} | {job} | {seconds:.3f} "
                        f"| {default} | {off} |",
                        flush=True,
                    )


def second_order(threads: int, repeats: int) -> None:
    """`attack --order 2` on a masked device. Release 0.1 takes a minute, so it runs once."""
    random = np.random.default_rng(1)
    key = random.integers(256, size=16, dtype=np.uint8)
    texts, masks = random.integers(256, size=(2, 5_000, 16), dtype=np.uint8)
    noise = random.normal(0, 1.5, (5_000, 700))
    leaks = np.zeros_like(noise)
    leaks[:, 20:340:20] = np.bitwise_count(masks)
    leaks[:, 360:680:20] = np.bitwise_count(masks ^ scared.aes.sub_bytes(texts ^ key))
    release, current = build_release(), ROOT / "build" / "leakrank"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "set.npz"
        words: list[str | Path] = ["attack", path, "--order", "2", "--json"]
        words += ["--threads", str(threads)]
        for name, traces in ("masked", noise + leaks), ("noise", noise):
            np.savez(path, traces=np.rint(20 * traces).astype("i2"), plaintexts=texts, key=key)
            old = timed([release, *words])[0]
            runs = [timed([current, *words]) for _ in range(repeats)]
            assert json.loads(runs[0][1])["results"][0]["recovered"] == (name == "masked")
            ratios = spread([old / seconds for seconds, _ in runs], ".1f")
            print(f"  5,000 x 700, {name}: 0.1 takes {old:.1f} s, {ratios} times as long")


def masked_templates(
    threads: int, repeats: int, profiled: int = 20_000, samples: int = 700
) -> None:
    """`--order 2 --with template` on one subkey, from a profile without masks."""
    random = np.random.default_rng(1)
    texts, keys = random.integers(256, size=(2, 2_000 + profiled, 16), dtype=np.uint8)
    keys[:2_000] = keys[0]
    masks = random.integers(256, size=len(texts), dtype=np.uint8)
    traces = random.normal(0, 1.5, (len(texts), samples))
    traces[:, samples // 5] += np.bitwise_count(masks)
    traces[:, -samples // 5] += np.bitwise_count(masks ^ scared.aes.sub_bytes(texts ^ keys)[:, 0])
    traces = np.rint(8 * traces).astype("i1")
    release, current = build_release(), ROOT / "build" / "leakrank"
    with tempfile.TemporaryDirectory() as scratch:
        attacked, profile = Path(scratch) / "attacked.npz", Path(scratch) / "profile.npz"
        for path, rows in (attacked, slice(2_000)), (profile, slice(2_000, None)):
            np.savez(path, traces=traces[rows], plaintexts=texts[rows], key=keys[rows])
        words: list[str | Path] = ["attack", attacked, "--profile", profile, "--order", "2"]
        words += ["--with", "template", "--subkeys", "0", "--json", "--threads", str(threads)]
        old = timed([release, *words])[0]
        runs = [timed([current, *words]) for _ in range(repeats)]
        assert json.loads(runs[0][1])["results"][0]["subkeys"][0]["rank"] == 1
        ratios = spread([old / seconds for seconds, _ in runs], ".1f")
        print(
            f"  profile of {profiled:,} x {samples}: 0.1 takes {old:.1f} s, {ratios} times as long"
        )
