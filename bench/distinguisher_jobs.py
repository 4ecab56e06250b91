"""leakrank's distinguishers against each other, and its fast MIA against the standard algorithm."""

import subprocess
from dataclasses import replace

import numpy as np
import scared
from numpy.testing import assert_allclose, assert_array_equal

from attack_jobs import our_attack
from job import Bench, Job, Shape, Timing

SHAPE = Shape(100_000, 1024, "int8")
# In full, the standard algorithm takes minutes a run.
STANDARD_SAMPLES = 32


def fast_against_standard_mia(bench: Bench) -> tuple[Timing, Timing]:
    fast, _ = our_attack(bench, "mia", "16")
    part = replace(bench, shape=replace(bench.shape, samples=STANDARD_SAMPLES))
    _, bits = our_attack(part, "mia", "16")
    files = [bench.scratch / f"{name}.npy" for name in ("bins", "plaintexts", "information")]
    np.save(
        files[0], np.digitize(part.traces.T, np.linspace(-128, 127, 17)[1:-1]).astype("u2", "C")
    )
    np.save(files[1], part.plaintexts)
    each_sample = float(subprocess.check_output([bench.programs / "time_standard_mia", *files]))
    assert_allclose(np.load(files[2]), bits[0], rtol=0, atol=1e-10)
    seconds = each_sample * bench.shape.samples * 16 / bench.threads
    method = f"scaled up from {STANDARD_SAMPLES} samples, 1 subkey and 1 thread; binning is free"
    return fast, Timing(seconds, method)


def cpa_against_lra(bench: Bench) -> tuple[Timing, Timing]:
    cpa, rho = our_attack(bench, "cpa")
    lra, r_squared = our_attack(bench, "lra")
    assert_array_equal(r_squared.argmax(axis=1), np.abs(rho).argmax(axis=1))
    return cpa, lra


def weight_against_distance(bench: Bench) -> tuple[Timing, Timing]:
    weight, _ = our_attack(bench, "cpa")
    distance, rho = our_attack(bench, "cpa", target="aes-last-round-hd")
    # NumPy checks guess 0 of byte 1, which ShiftRows pairs with byte 5.
    texts = bench.plaintexts
    model = np.bitwise_count(scared.aes.inv_sub_bytes(texts)[:, 1] ^ texts[:, 5])
    peak = max(abs(np.corrcoef(model, sample)[0, 1]) for sample in bench.traces.T)
    assert_allclose(abs(rho[1, 0]), peak, rtol=0, atol=1e-9)
    return weight, distance


def sixteen_against_automatic_bins(bench: Bench) -> tuple[Timing, Timing]:
    sixteen, bits = our_attack(bench, "mia", "16")
    automatic, automatic_bits = our_attack(bench, "mia")
    assert_array_equal(automatic_bits.argmax(axis=1), bits.argmax(axis=1))
    return sixteen, automatic


def mia_against_the_defaults(bench: Bench) -> tuple[Timing, Timing]:
    mia, bits = our_attack(bench, "mia")
    defaults, rho = our_attack(bench, "")
    assert_array_equal(np.abs(rho).argmax(axis=1), bits.argmax(axis=1))
    return mia, defaults


def one_run_against_a_curve(bench: Bench) -> tuple[Timing, Timing]:
    once, rho = our_attack(bench, "cpa")
    curve, last_rho = our_attack(bench, "cpa", curve_points=20)
    assert_array_equal(last_rho, rho)
    return once, curve


def two_threads_against_one(bench: Bench) -> tuple[Timing, Timing]:
    two, bits = our_attack(replace(bench, threads=2), "mia")
    one, same_bits = our_attack(replace(bench, threads=1), "mia")
    assert_array_equal(same_bits, bits)
    return two, one


WORDS = Shape(100_000, 1024, "int16")
JOBS = [
    Job("mia-auto-16", WORDS, ("16 bins", "automatic"), sixteen_against_automatic_bins),
    Job("mia-threads", WORDS, ("two threads", "one thread"), two_threads_against_one),
    Job("defaults-mia", SHAPE, ("MIA", "the defaults"), mia_against_the_defaults),
    Job(
        "cpa-curve",
        Shape(400_000, 1024, "int16"),
        ("one run", "20 points"),
        one_run_against_a_curve,
    ),
    Job("mia16-int8-standard", SHAPE, ("fast MIA", "standard MIA"), fast_against_standard_mia),
    Job("lra-int8-cpa", SHAPE, ("CPA", "LRA, degree 1"), cpa_against_lra),
    Job("cpa-int8-distance", SHAPE, ("aes-sbox", "last-round-hd"), weight_against_distance),
]
