"""`leakrank ttest` against SciPy and NumPy, on pure noise, and on labels as users save them."""

import os
import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import io, stats

from attacks import INSTRUCTION_SETS
from support import assert_refused, run, run_json

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def noise(traces, samples, seed=1):
    """(traces, groups)"""
    random = np.random.default_rng(seed)
    return random.standard_normal((traces, samples)), random.integers(2, size=traces)


def save(folder, traces, groups):
    np.savez(folder / "set.npz", traces=traces, groups=groups)
    return folder / "set.npz"


def welch(traces, groups, order=1):
    def compared(group):
        values = traces[groups == group].astype(float) - traces[0].astype(float)
        centred = values - values.mean(axis=0)
        return [values, centred**2, stats.zscore(values) ** 3][order - 1]

    return stats.ttest_ind(compared(0), compared(1), equal_var=False).statistic


def run_ttest(folder, *arguments, isa=""):
    """The result, and the saved columns: sample, mean, and t of each order."""
    saved, environment = folder / "t.npy", {**os.environ, "LEAKRANK_ISA": isa}
    return run_json("ttest", *arguments, "--save-data", saved, env=environment), np.load(saved).T


def assert_matches(folder, traces, groups, *options, order=3, isas=INSTRUCTION_SETS):
    path = save(folder, traces, groups)
    expected = np.array([welch(traces, groups, n + 1) for n in range(order)])
    for isa in isas:
        result, columns = run_ttest(folder, path, "--order", order, *options, isa=isa)
        assert_allclose(columns[1], traces.mean(axis=0, dtype=float), rtol=1e-12, atol=1e-9)
        assert_allclose(columns[2:], expected, rtol=0, atol=1e-6, err_msg=isa)
        assert result["max_abs_t"] == np.abs(columns[-1]).max()
        assert result["sample"] == np.abs(expected[-1]).argmax()
        assert result["group_sizes"] == np.bincount(groups).tolist()
    return result


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_over_its_whole_range(tmp_path, dtype, order):
    traces, groups = noise(301, 75)
    if dtype[0] != "f":
        limits = np.iinfo(dtype.replace("8", "4"))
        traces = np.random.default_rng(2).integers(limits.min, limits.max, traces.shape)
        traces[:, 0] = np.where(traces[:, 0] % 3, limits.min, limits.max)
    assert_matches(tmp_path, traces.astype(dtype), groups, order=order)


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "f4", "f8"])
def test_a_step_of_one_at_an_offset_of_30000(tmp_path, dtype):
    groups = np.arange(10_000) % 2
    traces = (30_000 + groups[:, None] + 4 * noise(10_000, 9)[0]).round().astype(dtype)
    first = assert_matches(tmp_path, traces, groups)["orders"][0]
    assert 11 < first["max_abs_t"] < 16
    assert first["leaking_samples"] == 9


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_blocks_batches_threads_and_fortran_order(tmp_path, dtype):
    traces, groups = noise(100, 12_000)
    traces = (300 * traces).astype(dtype)
    assert_matches(
        tmp_path, traces, groups, "--memory", "16M", "--threads", 3, "--pair-distance", 9, isas=[""]
    )
    traces, groups = noise(40_000, 5)
    traces = np.asfortranarray(300 * traces, dtype)
    assert_matches(tmp_path, traces, np.sort(groups), "--memory", "16M", "--threads", 1)


def test_a_million_float32_traces_do_not_drift(tmp_path):
    traces, groups = noise(1_000_000, 2)
    assert_matches(tmp_path, (traces + 1000).astype("f4"), groups, order=1)


def test_70000_extreme_constant_and_noiseless_samples(tmp_path):
    traces, groups = noise(70_000, 4)
    traces = np.where(traces > 0, 32767, -32768).astype("i2")
    traces[:, 0], traces[:, 1] = -32768, 2 * groups
    for isa in INSTRUCTION_SETS:
        result, columns = run_ttest(tmp_path, save(tmp_path, traces, groups), "--order", 3, isa=isa)
        assert columns[2:, :2].tolist() == [[0, -1e9], [0, 0], [0, 0]]
        assert_allclose(columns[2, 2:], welch(traces[:, 2:], groups), rtol=0, atol=1e-6)
        assert result["orders"][0]["sample"] == 1
        assert result["dropped"] == 0


def test_two_sets_and_their_parts(tmp_path):
    traces, groups = noise(200, 30)[0].astype("f4"), np.arange(200) // 120
    files = [tmp_path / "random.npy", tmp_path / "fixed.npy"]
    np.save(files[0], traces[:120])
    np.save(files[1], traces[120:].astype("f8"))
    assert_allclose(run_ttest(tmp_path, *files)[1][2], welch(traces, groups), atol=1e-6)
    result, columns = run_ttest(tmp_path, *files, "--traces", "10:60", "--samples", "7:20")
    rows = np.r_[10:60, 130:180]
    expected = welch(traces[rows, 7:20], groups[rows])
    assert_allclose(columns[2], expected, atol=1e-6)
    assert columns[0].tolist() == list(range(7, 20))
    assert result["sample"] == 7 + np.abs(expected).argmax()


@pytest.mark.parametrize(
    ("sizes", "order"),
    [((200, 200), 3), ((2, 2), 1), ((3, 200), 1), ((10, 10), 3), ((10, 300), 3), ((40, 500), 2)],
)
def test_long_pure_noise_shows_no_leak(tmp_path, sizes, order):
    traces = np.random.default_rng(3).standard_normal((sum(sizes), 20_000), "f4")
    path = save(tmp_path, traces, np.repeat([0, 1], sizes))
    near = ["--pair-distance", 20] if order > 1 else []
    summary = run("ttest", path, "--order", order, *near).stdout
    assert "WARNING" not in summary
    assert summary.startswith(f"Verdict: no leak found in {sum(sizes)} traces")
    assert "raised from 4.5" in summary
    assert "secure" not in summary


@pytest.mark.parametrize(("traces", "samples"), [(1000, 10), (1000, 3000), (30, 3000)])
def test_the_threshold_is_students_quantile_or_4_5(tmp_path, traces, samples):
    path = save(tmp_path, noise(traces, samples)[0], np.arange(traces) % 2)
    expected = max(4.5, stats.t.isf(1e-3 / 2 / samples, traces - 2))
    assert_allclose(run_json("ttest", path)["threshold"], expected, rtol=0.01)
    assert re.search(r"threshold is (the usual|raised from) 4.5", run("ttest", path).stdout)


def test_a_lower_order_leads_the_summary_and_fails_the_gate(tmp_path):
    traces, groups = noise(2000, 20)
    traces[:, 7] += groups
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", 2]
    result = run_json(*arguments, "--fail-on-leak", status=3)
    assert result["leaks"] is False
    assert result["leaks_at_any_order"] is True
    assert [order["leaks"] for order in result["orders"]] == [True, False]
    assert re.match(r"Verdict: leaks at order 1: .* at sample 7,", run(*arguments).stdout)
    assert "given with" in run(*arguments, "--threshold", 99).stdout


@pytest.mark.parametrize(
    ("sizes", "passes"), [((3, 3), False), ((60, 60), False), ((30, 3000), False), ((90, 90), True)]
)
def test_the_gate_needs_a_test_that_would_see_one_deviation(tmp_path, sizes, passes):
    path = save(tmp_path, noise(sum(sizes), 20)[0], np.repeat([0, 1], sizes))
    result = run_json("ttest", path, "--fail-on-leak", status=0 if passes else 3)
    assert (result["smallest_effect"] <= 1, result["leaks"]) == (passes, False)
    assert passes or result["gate"]["reasons"][0].startswith("too few traces")


@pytest.mark.parametrize("sizes", [(10, 10), (100, 100), (40, 2000)])
def test_the_smallest_effect_is_found_nine_times_in_ten(tmp_path, sizes):
    traces, groups = noise(sum(sizes), 1000)[0], np.repeat([0, 1], sizes)
    arguments = ["ttest", save(tmp_path, traces, groups), "--order", 2]
    quiet, summary = run_json(*arguments), run(*arguments).stdout
    assert f"groups of {sizes[0]} and {sizes[1]} traces, samples 0:1000, orders 1 to 2." in summary
    assert f"Smallest effect: {quiet['smallest_effect']:.3g} standard deviations" in summary
    assert re.search("Stages tried: .*smooth 4", summary)
    save(tmp_path, traces + quiet["smallest_effect"] * groups[:, None], groups)
    found = run_json(*arguments, "--search", "off")["orders"][0]["leaking_samples"]
    assert quiet["power"] == 0.9
    assert 870 < found < 930


def test_a_small_group_that_is_constant_by_chance_is_no_leak_but_fails_the_gate(tmp_path):
    traces, groups = noise(5100, 3)[0], np.arange(5100) < 100
    traces[:, 1] = np.arange(5100) % 101 == 100  # 100 traces have none of these in 37% of runs
    path = save(tmp_path, traces, groups)
    result = run_json("ttest", path, "--fail-on-leak", status=3)
    assert_allclose(result["max_abs_t"], welch(traces, groups)[1])
    assert result["max_abs_t"] > result["threshold"]
    assert (result["leaks"], result["unconfirmed_samples"]) == (False, 1)
    assert "groups of equal size" in result["gate"]["reasons"][0]
    assert run_json("ttest", path, "--threshold", 4.5)["leaks"]
    traces[:, 0] += 0.55 * groups
    result = run_json("ttest", save(tmp_path, traces, groups))
    assert (result["leaks"], result["sample"], result["leaking_samples"]) == (True, 0, 1)
    assert result["max_abs_t"] < welch(traces, groups)[1]


@pytest.mark.parametrize(("sizes", "ones"), [((10, 10), (0, 5)), ((12, 288), (0, 140))])
def test_a_variance_that_follows_a_chance_mean_is_no_leak(tmp_path, sizes, ones):
    traces, groups = noise(sum(sizes), 100)[0], np.repeat([0, 1], sizes)
    traces[:, 1] = np.concatenate([np.arange(n) < k for n, k in zip(sizes, ones, strict=True)])
    assert stats.fisher_exact([ones, np.subtract(sizes, ones)]).pvalue > 1e-4
    result = run_json("ttest", save(tmp_path, traces, groups), "--order", 2, "--search", "off")
    assert (result["leaks"], result["unconfirmed_samples"]) == (False, 1)


def test_a_leak_of_the_mean_leaves_that_of_the_variance(tmp_path):
    traces, groups = noise(2000, 20)
    traces[:, 7] = traces[:, 7] * (1 + groups / 3) + 100 * groups
    result = run_json("ttest", save(tmp_path, traces, groups), "--order", 2)
    assert [order["leaking_samples"] for order in result["orders"]] == [1, 1]


def test_a_leak_under_an_offset_is_found_after_denoise(tmp_path):
    traces, groups = noise(2000, 200)
    traces[:, 77] += 0.4 * groups
    path = save(tmp_path, traces + 4 * noise(2000, 1, seed=2)[0], groups)
    assert not run_json("ttest", path, "--search", "off")["leaks"]
    assert re.match(
        r"Verdict: leaks .* at sample 77, .*, after denoise\.", run("ttest", path).stdout
    )


def test_a_thin_leak_is_found_after_smoothing_and_told_in_recorded_samples(tmp_path):
    traces, groups = noise(2000, 1000)
    traces[:, 600:700] += 0.05 * groups[:, None]
    arguments = [save(tmp_path, traces, groups), "--samples", "100:950"]
    assert not run_json("ttest", *arguments, "--search", "off")["leaks"]
    result, columns = run_ttest(tmp_path, *arguments)
    earlier = result["search"]["chosen"]
    (stage,) = result["search"]["tried"][earlier]["stages"]
    width, sample = int(stage.removeprefix("smooth ")), result["sample"]
    assert (result["leaks"], result["samples"]) == (True, 850)
    assert 600 <= sample < 700
    assert columns[0].tolist() == list(range(100, 950))
    assert abs(columns[2, sample - 100]) == result["max_abs_t"]
    assert (abs(columns[2]) > result["threshold"]).sum() == result["leaking_samples"]
    means = traces[:, sample - width // 2 : sample + width // 2].mean(axis=1)
    assert_allclose(columns[2, sample - 100], welch(means, groups), rtol=1e-4)
    tests = 6 * earlier * ((850 - width) // (width // 4) + 1)
    assert_allclose(result["threshold"], stats.t.isf(2**-11 / tests, 1998), rtol=0.003)


def test_a_masked_leak_shows_at_order_2_only(tmp_path):
    traces, groups = noise(2000, 20)
    traces[:, 7] *= 1 + groups / 2
    arguments = ["ttest", save(tmp_path, traces, groups), "--fail-on-leak"]
    run(*arguments)
    result = run_json(*arguments, "--order", 2, status=3)
    assert result["leaks"] is True
    assert result["sample"] == 7


def test_a_set_against_itself_does_not_pass(tmp_path):
    np.save(tmp_path / "a.npy", noise(50, 5)[0])
    done = run("ttest", tmp_path / "a.npy", tmp_path / "a.npy", "--fail-on-leak", status=3)
    assert "WARNING: t is exactly 0" in done.stdout


def test_dead_and_unmatched_traces_take_their_labels_with_them(tmp_path):
    traces, groups = noise(400, 200)
    traces += 10 * noise(1, 200, seed=2)[0]
    traces[:, 150] += groups
    kept = np.arange(400) % 10 != 9
    shifted = np.array([np.roll(trace, row % 5) for row, trace in enumerate(traces)])
    shifted[~kept] = noise(40, 200, seed=3)[0]
    traces[~kept] = 0
    for samples, options in (traces, []), (shifted, ["--align", "20:100"]):
        result, columns = run_ttest(tmp_path, save(tmp_path, samples, groups), *options)
        assert (result["dropped"], result["traces"], result["sample"]) == (40, 360, 150)
        assert_allclose(columns[2, :190], welch(traces[kept, :190], groups[kept]), atol=1e-6)


def lines(form, groups):
    return "".join(form.format(group, row=row) for row, group in enumerate(groups))


def write_hdf5(path, groups):
    with h5py.File(path, "w") as file:
        file["meta/which"], file["meta/other"] = groups, 1 - groups


LABEL_FILES = {
    "flat.npy": np.save,
    "column.npy": lambda path, groups: np.save(path, groups[:, None].astype("f4")),
    "bool.npy": lambda path, groups: np.save(path, groups == 1),
    "named.npz": lambda path, groups: np.savez(path, Labels=groups, other=1 - groups),
    "chosen.h5:meta/which": write_hdf5,
    "row.mat": lambda path, groups: io.savemat(path, {"g": groups}),
    "bytes.bin": lambda path, groups: groups.astype("u1").tofile(path),
    "savetxt.txt": np.savetxt,
    "lines.txt": lambda path, groups: path.write_text(lines("{}\n", groups)),
    "excel.csv": lambda path, groups: path.write_text("\ufeffGROUP\r\n" + lines("{}\r\n", groups)),
    "title.txt": lambda path, groups: path.write_text(
        "My run\n\nlabel\n" + lines("{}\n\n", groups)
    ),
    "row.csv": lambda path, groups: path.write_text(lines("{},", groups)[:-1]),
    "row.txt": lambda path, groups: path.write_text(lines("{} ", groups)),
    "pandas.csv": lambda path, groups: path.write_text(",group\n" + lines("{row},{}\n", groups)),
    "labels.csv": lambda path, groups: path.write_text("id,label\n" + lines("{row},{}\n", groups)),
    "id.csv:kind": lambda path, groups: path.write_text("id;kind\n" + lines("{row};{}\n", groups)),
}


@pytest.mark.parametrize("name", LABEL_FILES)
def test_groups_from_any_format(tmp_path, name):
    traces, groups = noise(300, 4)
    path = save(tmp_path, traces, 1 - groups)
    LABEL_FILES[name](tmp_path / name.split(":")[0], groups)
    columns = run_ttest(tmp_path, path, "--groups", tmp_path / name)[1]
    assert_allclose(columns[2], welch(traces, groups), atol=1e-6)


def test_groups_inside_or_beside_the_set(tmp_path):
    traces, groups = noise(60, 12)
    folder, days = tmp_path / "capture", [tmp_path / "day1.npz", tmp_path / "day2.npz"]
    folder.mkdir()
    halves = [folder / "group0.npy", folder / "group1.npy"]
    for day, half, rows in zip(days, halves, [slice(25), slice(25, 60)], strict=True):
        np.savez(day, traces=traces[rows], flag=groups[rows])
        np.save(half, traces[rows])
    np.save(folder / "groups.npy", groups)
    header = ",".join(["group", *(f"s{i}" for i in range(12))])
    table = tmp_path / "set.csv"
    np.savetxt(table, np.c_[groups, traces], "%.17g", ",", header=header, comments="")
    for arguments in days, [folder], [table], [*halves, "--groups", folder / "groups.npy"]:
        assert_allclose(run_ttest(tmp_path, *arguments)[1][2], welch(traces, groups), atol=1e-6)


@pytest.mark.parametrize("label", [2, -1, 256, 0.5, np.nan, np.inf])
def test_a_label_out_of_range_is_refused(tmp_path, label):
    traces, groups = noise(3000, 2)
    groups = groups.astype(float)
    groups[2500] = label
    path = save(tmp_path, traces, groups)
    assert_refused("ttest", path, "--traces", "9:", naming=["npz:groups", f"row 2500 is {label}"])


def test_other_refusals(tmp_path):
    traces = noise(30, 4)[0]
    for ones, order, words in [(0, 1, "0 traces"), (1, 1, "1 trace,"), (9, 2, "9 traces")]:
        path = save(tmp_path, traces, np.arange(30) < ones)
        assert_refused("ttest", path, "--order", order, naming=["npz:groups", "group 1 has", words])
    assert_refused("ttest", path, "--order", 4, naming=["order"], status=2)
    assert_refused("ttest", path, "--save-data", "t.png", naming=[".npy or .csv"], status=2)
    assert_refused("ttest", save(tmp_path, traces, np.ones(29)), naming=["29", "30 traces"])
    many, one = tmp_path / "many.npy", tmp_path / "one.npy"
    np.save(many, traces)
    np.save(one, traces[:1])
    assert_refused("ttest", many, naming=[many, "--groups"])
    assert_refused("ttest", many, one, naming=[one, "1 trace"])
    assert_refused("ttest", many, "--groups", one, "--save-data", one, naming=["overwrite"])
    np.savez(path, traces=traces, label=np.ones(30), flag=np.ones(30))
    assert_refused("ttest", path, naming=["cannot tell", "label", "flag"])
    traces[5, 2] = np.nan
    assert_refused("ttest", save(tmp_path, traces, np.arange(30) % 2), naming=["5", "sample 2"])


def test_csv_holds_what_npy_does(tmp_path):
    arguments = [save(tmp_path, *noise(100, 6)), "--order", 2]
    run("ttest", *arguments, "--save-data", tmp_path / "t.CSV")
    header, *rows = (tmp_path / "t.CSV").read_text().splitlines()
    assert header == "sample,mean,t1,t2"
    assert np.array_equal(np.loadtxt(rows, delimiter=",").T, run_ttest(tmp_path, *arguments)[1])
