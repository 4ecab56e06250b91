"""leakrank-mpi against leakrank, with all ranks on this machine."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aes import SBOX, WEIGHT
from attacks import KEY, leaky_set, save_set
from support import EXECUTABLE, SANITIZED, run, run_json
from unsteady import clocked_set

PROGRAM = Path(EXECUTABLE).with_name("leakrank-mpi")
MPIRUN = shlex.split(
    "mpirun --quiet --allow-run-as-root --host localhost:3 --oversubscribe --bind-to none"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
    " --mca odls_base_sigkill_timeout 0"
)

pytestmark = pytest.mark.skipif(
    not PROGRAM.exists() and (SANITIZED or not os.environ.get("CI")), reason="built without MPI"
)


def mpi(ranks, *arguments, status=0, shell=None):
    """`shell` is a script that starts each rank, as "$@", and knows it as $RANK."""
    under = ["sh", "-c", f"RANK=$OMPI_COMM_WORLD_RANK; {shell}", "sh"] if shell else []
    command = [str(word) for word in (*MPIRUN, "-n", ranks, *under, PROGRAM, *arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == status, done.stderr
    return done


def assert_same(folder, ranks, *arguments, rtol=0, status=0, **options):
    """Compares the saved numbers and, if they are to be identical, all that is printed."""
    saved = folder / "saved.npy"
    arguments += ("--json", "--save-scores" if arguments[0] == "attack" else "--save-data", saved)
    alone = run(*arguments, status=status)
    expected = np.load(saved)
    for count in ranks:
        saved.unlink()
        shared = mpi(count, *arguments, status=status, **options)
        assert shared.stderr == alone.stderr
        if rtol:
            assert_allclose(np.load(saved), expected, rtol=rtol, atol=rtol)
        else:
            assert_array_equal(np.load(saved), expected)
            assert shared.stdout == alone.stdout
    return json.loads(shared.stdout)


def assert_fails(folder, *arguments, naming, status=1, **options):
    before = set(folder.iterdir())
    done = mpi(3, *arguments, "--save-scores", folder / "scores.npy", status=status, **options)
    assert done.stdout == ""
    errors = [line for line in done.stderr.splitlines() if line.startswith("leakrank:")]
    assert len(errors) == 1, done.stderr
    assert naming in errors[0]
    assert set(folder.iterdir()) == before


def integer_set(traces, samples):
    values, texts = leaky_set(traces, samples, noise=4)
    return (8 * values).round().astype(np.int16), texts


def save_keyed(folder, traces, texts):
    return [*save_set(folder, traces, texts), "--key", KEY.hex()]


def test_shared_traces_give_identical_scores_and_curves(tmp_path):
    traces, texts = integer_set(9001, 20)
    traces[5000:] *= 2  # bins from a rank's own first traces would differ
    traces[:, 19] = np.arange(9001) // 2000  # few values, which ranks meet in different orders
    arguments = [*save_keyed(tmp_path, traces, texts), "--subkeys", "0,1,2,3", "--curve", 2]
    report = assert_same(tmp_path, [1, 2, 3], "attack", *arguments)
    names = [result["distinguisher"] for result in report["results"]]
    assert names == ["cpa", "mia", "lra", "window", "joint", "repeated"]


def test_shared_samples_give_identical_scores_even_of_floats(tmp_path):
    traces, texts = leaky_set(200, 200)
    traces[:, 150] = traces[:, 0] = traces[:, 0] + traces[:, 16]  # a tie across ranks
    traces[199] = 0
    arguments = [*save_keyed(tmp_path, traces, texts), "--subkeys", "0,1,2,3"]
    assert_same(tmp_path, [3], "attack", *arguments)


# The ranks divide the traces, and then the samples, whose shares overlap for `window`.
@pytest.mark.parametrize(("count", "samples"), [(30000, 20), (200, 200)])
@pytest.mark.parametrize("options", [("--with", "repeated,window"), ("--target", "aes-add-key")])
def test_state_beside_the_peaks_is_merged(tmp_path, count, samples, options):
    files = save_keyed(tmp_path, *integer_set(count, samples))
    assert_same(tmp_path, [3], "attack", *files, "--subkeys", "0,1", "--search", "off", *options)


# One region, which the ranks read together, and four, which they take in turn.
@pytest.mark.parametrize("samples", [200, 700])
def test_joint_finds_the_same_waveform(tmp_path, samples):
    path = tmp_path / "set.npz"
    run("simulate", "hardware", "--traces", 1500, "--samples", samples, "-o", path)
    arguments = [path, "--target", "aes-last-round-hd", "--with", "joint", "--memory", "48M"]
    report = assert_same(tmp_path, [2], "attack", *arguments)
    assert report["results"][0]["waveform"]["found"]


def test_ttest_is_identical_and_its_gate_sets_the_status(tmp_path):
    traces, _ = integer_set(5000, 30)
    groups = (np.arange(5000) >= 2500).astype(np.uint8)  # some ranks see only one group
    traces[:, 7] += 9 * groups
    with h5py.File(tmp_path / "traces.h5", "w") as file:  # which a child process opens
        file["traces"] = traces
    np.save(tmp_path / "groups.npy", groups)
    arguments = [tmp_path / "traces.h5", "--groups", tmp_path / "groups.npy", "--order", 2]
    assert_same(tmp_path, [1, 2, 3], "ttest", *arguments, "--fail-on-leak", status=3)


def test_pairs_of_samples_are_shared_out(tmp_path):
    traces, texts = integer_set(400, 600)
    groups = np.arange(400) % 2
    traces[:, 590] = np.where(groups, traces[:, 590], traces[:, 300])
    np.savez(tmp_path / "set.npz", traces=traces, groups=groups)
    pairs = assert_same(tmp_path, [3], "ttest", tmp_path / "set.npz", "--order", 2)["pairs"]
    assert (pairs["sample"], pairs["second_sample"], pairs["leaks"]) == (300, 590, True)
    np.save(tmp_path / "labels.npy", np.c_[groups, texts[:, 0] % 4])
    options = ["--labels", tmp_path / "labels.npy", "--order", 2, "--samples", "298:304,588:594"]
    result = assert_same(tmp_path, [2], "snr", tmp_path / "set.npz", *options, rtol=1e-6)
    assert (result["subkeys"][0]["sample"], result["subkeys"][0]["second_sample"]) == (300, 590)


def test_the_gate_tries_other_set_ups_together(tmp_path):
    arguments = [*save_keyed(tmp_path, *integer_set(600, 16)), "--with", "cpa", "--model", "bit:0"]
    arguments = ["attack", *arguments, "--require-bits", 20]
    shared = assert_same(tmp_path, [2], *arguments, status=3, rtol=1e-12)
    # The gate's evidence at the second order is equal but for rounding.
    alone = run(*arguments, "--json", status=3).stdout
    rounded = {"parse_float": lambda text: round(float(text), 6)}
    assert json.loads(json.dumps(shared), **rounded) == json.loads(alone, **rounded)


def test_snr_is_identical(tmp_path):
    # Two ranks share these samples, and three the traces.
    assert_same(tmp_path, [2, 3], "snr", *save_keyed(tmp_path, *integer_set(3000, 130)))


def test_snr_weighs_coarse_peaks_alike(tmp_path):
    traces, texts = leaky_set(1000, 4, noise=4)
    coarse = np.random.default_rng(1).random((1000, 130)) < 0.005
    arguments = [
        *save_keyed(tmp_path, np.c_[coarse, traces].astype("i2"), texts),
        "--search",
        "off",
    ]
    subkeys = run_json("snr", *arguments)["subkeys"]
    assert [subkey["index"] for subkey in subkeys if subkey["leaks"]] == [0, 1, 2, 3]
    assert any(subkey["unconfirmed"] for subkey in subkeys)
    assert_same(tmp_path, [2, 3], "snr", *arguments)


def test_the_data_behind_the_plots_are_identical(tmp_path):
    arguments = [*save_keyed(tmp_path, *integer_set(300, 140)), "--subkeys", "0,1"]
    run("attack", *arguments, "--report", tmp_path / "alone.html")
    mpi(2, "attack", *arguments, "--report", tmp_path / "shared.html")
    alone, shared = (
        re.findall("<svg.*?</svg>", (tmp_path / name).read_text(), re.DOTALL)
        for name in ("alone.html", "shared.html")
    )
    assert alone
    assert shared == alone


def test_more_ranks_than_traces(tmp_path):
    assert_same(tmp_path, [3], "attack", *save_keyed(tmp_path, *integer_set(2, 8)))


def test_a_dead_trace_that_only_the_last_rank_reads(tmp_path):
    traces, texts = integer_set(9000, 40)
    traces[8990] = 5
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "cpa"]
    assert assert_same(tmp_path, [3], "attack", *arguments)["traces"] == 8999


def test_wild_traces_of_the_first_and_last_rank(tmp_path):
    traces, texts = integer_set(9000, 40)
    traces[[3, 8990]] += 20000
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "cpa"]
    assert assert_same(tmp_path, [3], "attack", *arguments)["wild_traces"]["first"] == [3, 8990]


def test_the_search_for_stray_values_is_shared(tmp_path):
    rng = np.random.default_rng(1)
    traces = rng.integers(-9, 9, (3000, 40), np.int16)
    traces[::2, 35] += 3
    traces[:, :25] *= 100
    traces[2990, 35] = 3000
    np.save(tmp_path / "t.npy", traces)
    np.save(tmp_path / "g.npy", np.arange(3000, dtype=np.uint8) % 2)
    arguments = ["ttest", tmp_path / "t.npy", "--groups", tmp_path / "g.npy"]
    report = assert_same(tmp_path, [3], *arguments, rtol=1e-9)
    assert (report["leaks"], report["swollen_samples"]["first"]) == (True, [35])


@pytest.mark.parametrize(("using", "samples"), [("cpa", 16), ("window", 200), ("mia", 200)])
def test_an_attack_without_strays_is_shared(tmp_path, using, samples):
    traces, texts = leaky_set(600, samples)
    traces += 3000 * (np.random.default_rng(2).random(traces.shape) < 0.35)
    arguments = [*save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--subkeys", "0:2"]
    report = assert_same(tmp_path, [3], "attack", *arguments, "--with", using, rtol=1e-7)
    assert report["swollen_samples"]["count"] == samples


def test_alignment_and_second_order_agree_to_rounding(tmp_path):
    traces, texts = integer_set(601, 40)
    # A leak in the squares, so that the aligned result stands.
    weights = leaky_set(601, noise=0)[0] + 4
    traces[:, :16] = 100 * np.sqrt(weights) * np.random.default_rng(3).choice([-1, 1], (601, 16))
    traces[:, 20:30] += np.array([0, 900, -700, 300, 1200, -900, 0, 500, -400, 800], np.int16)
    shifts = np.random.default_rng(1).integers(-2, 3, len(traces))
    traces = np.array([np.roll(*pair) for pair in zip(traces, shifts, strict=True)])
    traces[590] = np.random.default_rng(2).integers(-99, 99, 40)
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "cpa", "--align", "16:34"]
    arguments += ["--order", 2, "--pair-distance", 1]
    report = assert_same(tmp_path, [3], "attack", *arguments, rtol=1e-6)
    assert report["traces"] == 600


def test_a_clock_and_alignment_with_no_window_agree_to_rounding(tmp_path):
    traces, texts, _ = clocked_set(101, 9, 0.2)
    starts = np.random.default_rng(1).integers(50, size=(101, 1))
    traces = np.take_along_axis(traces, starts + np.arange(700), axis=1)
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "cpa"]
    report = assert_same(tmp_path, [3], "attack", *arguments, rtol=1e-6)
    assert report["results"][0]["recovered"]
    assert {"clock", "alignment"} <= set(report)


def test_one_rank_outgrows_its_memory_and_the_ranks_have_different_cpus(tmp_path):
    traces, texts = integer_set(6000, 100)
    traces[:4000] //= 32
    traces[4000:] = np.random.default_rng(1).integers(1500, size=(2000, 100))
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "mia", "--bins", "distinct"]
    arguments += ["--subkeys", 0, "--memory", "48M"]
    shell = '[ $RANK = 1 ] && export LEAKRANK_ISA=scalar; exec "$@"'
    assert_same(tmp_path, [3], "attack", *arguments, shell=shell)


def test_templates_and_the_check_of_a_table(tmp_path):
    profile = tmp_path / "profile.npz"
    run("simulate", "hw", "--traces", 2000, "-o", profile)
    arguments = [profile, "--traces", "0:50", "--with", "template", "--profile", profile]
    arguments += ["--profile-traces", "50:"]
    assert_same(tmp_path, [2], "attack", *arguments)
    # The check runs further attacks, after rank 0 has begun to write.
    np.save(tmp_path / "table.npy", np.roll(SBOX[np.arange(256)[:, None] ^ np.arange(256)], 1, 0))
    arguments = [profile, "--target", f"table:{tmp_path}/table.npy", "--with", "cpa"]
    assert_same(tmp_path, [2], "attack", *arguments, "--subkeys", 0, rtol=1e-9)


def test_a_nan_that_only_the_last_rank_reads(tmp_path):
    traces, texts = leaky_set(9000)
    traces[8999, 3] = np.nan
    arguments = ["attack", *save_keyed(tmp_path, traces, texts)]
    assert_fails(tmp_path, *arguments, naming=run(*arguments, status=1).stderr.strip())


def test_only_rank_0_needs_the_output_folder(tmp_path):
    (tmp_path / "first" / "out").mkdir(parents=True)
    arguments = [*save_keyed(tmp_path, *integer_set(50, 16)), "--with", "cpa"]
    shell = f'cd {tmp_path}; [ $RANK = 0 ] && cd first; exec "$@"'
    mpi(2, "attack", *arguments, "--save-scores", "out/scores.npy", shell=shell)
    assert list(tmp_path.rglob("scores*")) == [tmp_path / "first" / "out" / "scores.npy"]


def test_failures_before_the_job(tmp_path):
    for name, rows in ("usual", 50), ("stale", 49):
        (tmp_path / name).mkdir()
        save_set(tmp_path / name, *integer_set(rows, 16))
    arguments = ["attack", "traces.npy", "--plaintexts", "texts.npy"]
    shell = f'cd {tmp_path}/usual; [ $RANK = 2 ] && cd ../%s; exec "$@"'
    assert_fails(tmp_path, *arguments, shell=shell % "stale", naming="49 x 16 int16 to process 2")
    assert_fails(tmp_path, *arguments, shell=shell % "", naming="No such file")
    shell = f'cd {tmp_path}/usual; [ $RANK = 1 ] && set -- "$@" --with cpa; exec "$@"'
    assert_fails(tmp_path, *arguments, shell=shell, naming="other arguments", status=2)


@pytest.mark.parametrize("shape", [(300_000, 100), (2000, 15_000)], ids=["traces", "samples"])
@pytest.mark.parametrize(("search", "readings"), [("off", 1), ("quick", 2)])
def test_each_rank_reads_its_share(tmp_path, shape, search, readings):
    random = np.random.default_rng(1)
    traces = random.integers(1000, size=shape, dtype=np.int16)
    texts = random.integers(256, size=(shape[0], 16), dtype=np.uint8)
    traces[:, 5] += 100 * WEIGHT[SBOX[texts[:, 0] ^ KEY[0]]]
    arguments = [*save_keyed(tmp_path, traces, texts), "--with", "cpa", "--subkeys", 0]
    arguments += ["--search", search]
    # A shell's count of bytes read includes those of the children that it has waited for.
    shell = f'"$@" && cat /proc/$$/io > {tmp_path}/io$RANK'
    shared = mpi(3, "attack", *arguments, "--json", shell=shell)
    assert json.loads(shared.stdout) == run_json("attack", *arguments)
    for rank in range(3):
        read = int(re.search(r"rchar: (\d+)", (tmp_path / f"io{rank}").read_text())[1])
        assert 0.33 < read / traces.nbytes / readings < 0.42


def test_ranks_share_one_filter_and_one_choice_of_texts(tmp_path):
    leaks, texts = leaky_set(900)
    random = np.random.default_rng(2)
    traces = np.hstack([random.standard_normal((900, 600)), leaks])
    traces[:, 308:] += 80 * random.standard_normal((900, 1))
    texts[::4] = texts[0]
    command = ["attack", *save_set(tmp_path, traces, texts), "--key", KEY.hex(), "--with", "cpa"]
    command += ["--subkeys", "0:4", "--distinct-texts", "--smooth", 4]
    report = assert_same(tmp_path, [3], *command, rtol=1e-9)
    assert (report["dropped"], report["denoised_components"]) == (224, 1)


def test_several_windows(tmp_path):
    traces, texts = integer_set(200, 90)
    traces[7, :40] *= 50
    arguments = [*save_keyed(tmp_path, traces, texts), "--samples", "70:85,3:30", "--subkeys", "3"]
    report = assert_same(tmp_path, [3], "attack", *arguments, "--with", "cpa")
    assert (report["samples"], report["wild_traces"]["first"]) == (42, [7])
    assert_same(tmp_path, [2], "snr", *arguments)
