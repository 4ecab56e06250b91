"""leakrank rank: its results, its key and its refusals."""

import math
from functools import reduce

import numpy as np
import pytest

from support import assert_refused, run, run_json

HEL_KEY = bytes(range(16)).hex()
HEL_RANKS = {
    10: (10.67, 10.68),
    21: (21.50, 21.52),
    25: (25.62, 25.64),
    29: (29.34, 29.36),
    34: (33.84, 33.87),
    39: (38.74, 38.76),
}


def save(costs, name="t.npy"):
    np.save(name, costs)
    return name


def random_costs(*shape):
    return np.random.default_rng(1).exponential(3, shape)


def assert_ranks(result, costs, key, bits=1):
    sums = reduce(np.add.outer, np.asarray(costs, float))
    rank = math.log2((sums <= sums[tuple(key)]).sum())
    assert result["log2_lower"] <= rank <= result["log2_upper"] <= result["log2_lower"] + bits


def test_a_rank_beyond_the_range_of_a_double():
    # The costs sum symmetrically, and the key is at their mean.
    np.save("t.npy", np.tile(np.arange(255.0), (300, 1)))
    arguments = ["rank", "t.npy", "--scores", "cost", "--key", "7f" * 300]
    result = run_json(*arguments)
    assert result["method"] == "tilted"
    lower = result["log2_lower"]
    assert lower <= 300 * math.log2(255) - 1 <= result["log2_upper"] <= lower + 1
    assert f"rank 2^{math.floor(10 * lower) / 10} to 2^239" in run(*arguments).stdout


@pytest.mark.parametrize("method", ["auto", "esrank", "histogram"])
@pytest.mark.parametrize("number", HEL_RANKS)
def test_published_tables(data, number, method):
    path = data / "scores" / f"hel_{number}.csv"
    options = ["--method", method, "--bits", 0.25]
    result = run_json("rank", path, "--scores", "log", "--key", HEL_KEY, *options)
    low, high = HEL_RANKS[number]
    assert result["log2_lower"] <= high + 0.005
    assert result["log2_upper"] >= low - 0.005
    assert result["log2_upper"] - result["log2_lower"] <= 0.25
    assert method == "auto" or result["method"] == ("exact" if number == 10 else method)


@pytest.mark.parametrize("number", [10, 21])  # the others take seconds
def test_published_tables_exactly(data, number):
    path = data / "scores" / f"hel_{number}.csv"
    result = run_json("rank", path, "--scores", "log", "--key", HEL_KEY, "--method", "exact")
    low, high = HEL_RANKS[number]
    assert low - 0.005 <= result["log2_lower"] <= result["log2_upper"] <= high + 0.005
    assert result["log2_upper"] - result["log2_lower"] < 1e-9


@pytest.mark.parametrize("kind", ["prob", "log", "cost"])
def test_kinds_of_score(kind):
    costs = random_costs(3, 40)
    scores = {"prob": np.exp(-costs), "log": -costs, "cost": costs}[kind]
    result = run_json("rank", save(scores), "--scores", kind, "--key", "1,2,3", "--bits", 0.01)
    assert set(result) == {"log2_lower", "log2_upper", "log2_best_case", "method"}
    assert_ranks(result, costs, [1, 2, 3], 0.01)


@pytest.mark.parametrize("shape", [(4, 3, 20), (1, 3, 20), (4, 1, 20)])
@pytest.mark.parametrize(("order", "dtype"), [("C", "f8"), ("F", "f8"), ("C", ">f4"), ("F", "i2")])
def test_a_batch_gives_a_list(shape, order, dtype):
    costs = (100 * random_costs(*shape)).astype(dtype, order=order)
    key = [5] * shape[1]
    results = run_json("rank", save(costs), "--scores", "cost", "--key", "05" * shape[1])
    for result, table in zip(results, costs, strict=True):
        assert_ranks(result, table, key)


def test_several_files_one_row_and_archives():
    costs = random_costs(3, 50)
    np.savez("all.npz", scores=costs[1], other=costs[2], key=[7])
    files = [save(costs[0]), "all.npz", "all.npz:other"]
    results = run_json("rank", *files, "--scores", "cost", "--key", "all.npz")
    for result, row in zip(results, costs, strict=True):
        assert_ranks(result, [row], [7], 1e-9)


@pytest.mark.parametrize(
    "key",
    [
        "10,20,30",
        "0a141e",
        "0x0A141E",
        "0a 14 1e",
        "[10, 20, 30]",
        "0xa,0x14,30",
        "k.txt",
        "row.npy",
        "column.npy",
        "repeated.npy",
    ],
)
def test_ways_to_give_the_key(key, tmp_path):
    costs = random_costs(3, 50)
    (tmp_path / "k.txt").write_text("# key\r\n10,20,30\r\n", encoding="utf-16")
    save([10, 20, 30], "row.npy")
    save([[10.0], [20.0], [30.0]], "column.npy")
    save([[10, 20, 30]] * 5, "repeated.npy")
    result = run_json("rank", save(costs), "--scores", "cost", "--key", key, "--method", "exact")
    assert_ranks(result, costs, [10, 20, 30], 1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "key\n0a141e,\n",
        "k0;k1;k2\n10.0;20.0;30.0\n",
        "1.0e+01\n2.0e+01\n3.0e+01\n",
        "k0,0x0a\nk1,0x14\nk2,0x1e\n",
    ],
)
def test_a_key_saved_as_a_table(text, tmp_path):
    costs = random_costs(3, 50)
    (tmp_path / "k.csv").write_text(text)
    result = run_json(
        "rank", save(costs), "--scores", "cost", "--key", "k.csv", "--method", "exact"
    )
    assert_ranks(result, costs, [10, 20, 30], 1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("k2,k1,k0\n30,20,9\n", "'k1' is out of order"),
        ("key\n10\n20\n30\n", "hex or decimal"),
        ("10\n20.5\n30\n", "line 2: '20.5'"),
    ],
)
def test_refused_key_tables(text, cause, tmp_path):
    (tmp_path / "k.csv").write_text(text)
    table = save(random_costs(3, 50))
    assert_refused("rank", table, "--scores", "cost", "--key", "k.csv", naming=[cause])


@pytest.mark.parametrize(("key", "index"), [("10,", 10), ("0x10", 16), ("07", 7), ("1000", 1000)])
def test_the_key_of_one_row(key, index):
    result = run_json("rank", save(np.arange(2000)), "--scores", "cost", "--key", key)
    assert result["log2_lower"] == pytest.approx(math.log2(index + 1))


@pytest.mark.parametrize(
    ("rows", "key", "cause"),
    [
        (1, "10", "decimal or hex"),
        (1, "0100", "decimal or hex"),
        (2, "10 20", "decimal or hex"),
        (2, "07,10", "decimal or hex"),
        (2, "10,2a", "neither"),
        (2, "1,-2", "neither"),
        (2, "absent.txt", "no file"),
        (3, "1,2", "has 2 for 3"),
        (3, "0a141e28", "has 4 (bytes) for 3"),
        (2, "1,300", "row 1, column 300"),
        (2, "differing.npy", "differ"),
        (2, "fraction.npy", "1.5"),
    ],
)
def test_refused_keys(rows, key, cause):
    save([[1, 2], [1, 3]], "differing.npy")
    save([1, 1.5], "fraction.npy")
    table = save(random_costs(rows, 300))
    assert_refused("rank", table, "--scores", "cost", "--key", key, naming=[table, cause])


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-0.5, "negative probability")])
def test_a_bad_score_is_placed(value, cause):
    scores = random_costs(5, 3, 8)
    scores[3, 2, 6] = value
    naming = ["t.npy, table 3", "row 2, column 6", cause]
    assert_refused("rank", save(scores), "--scores", "prob", "--key", "0,0,0", naming=naming)


@pytest.mark.parametrize("shape", [(4, 3, 40), (4, 1, 40), (4, 3, 1)])
@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.npz:scores"])
def test_an_index_picks_a_table_of_a_batch(name, shape):
    costs = random_costs(*shape).astype(np.float32)
    save(np.asfortranarray(costs))
    np.savez_compressed("t.npz", scores=costs, other=costs[::-1])
    options = ["--scores", "cost", "--key", "0," * shape[1], "--bits", 0.01]
    for index in (0, 3):
        result = run_json("rank", f"{name}:{index}", *options)
        assert_ranks(result, costs[index], [0] * shape[1], 0.01)
    for index in (4, 2**64):
        assert_refused("rank", f"{name}:{index}", *options, naming=[f"no table {index}", "holds 4"])


def test_an_array_named_by_a_number_comes_before_an_index():
    costs = random_costs(3, 2, 40)
    np.savez("t.npz", **{"scores": costs[:2], "1": costs[2]})
    result = run_json("rank", "t.npz:1", "--scores", "cost", "--key", "1,2")
    assert_ranks(result, costs[2], [1, 2], 0.01)


def test_tables_that_do_not_fit():
    options = ["--scores", "cost", "--key", HEL_KEY]
    table = save(random_costs(16, 256))
    assert_refused("rank", table, *options, "--memory", "1K", naming=[table, "memory"])
    assert_refused("rank", table, *options, "--bits", 1e-7, "--memory", "1M", naming=["memory"])
    assert_refused("rank", table, save(np.ones((3, 9)), "b.npy"), *options, naming=["b.npy (3 "])
    for shape in [(2, 2, 16, 2), (0, 256), ()]:
        assert_refused("rank", save(np.ones(shape)), *options, naming=["t.npy"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--gamma", 1.1, "--bits", 1], "--gamma replaces --bits"),
        (["--bins", 64, "--bits", 1], "--bins replaces --bits"),
        (["--gamma", 1.1, "--bins", 64], "bins"),
        (["--gamma", 1.1, "--method", "histogram"], "gamma"),
        (["--gamma", 1], "gamma"),
        (["--method", "fast"], "'fast'"),
    ],
)
def test_bad_usage(options, cause):
    table = save(random_costs(2, 4))
    arguments = ["rank", table, "--scores", "cost", "--key", "0,1", *options]
    assert_refused(*arguments, naming=[cause], status=2)


def test_the_summary_leads_with_the_best_case_of_the_weakest_table():
    tables = np.stack([random_costs(16, 256), np.ones((16, 256))])
    lines = run("rank", save(tables), "--scores", "cost", "--key", HEL_KEY).stdout.splitlines()
    assert lines[0] == "Verdict: 0.0 of 128 bits left (t.npy, table 1; the fewest of 2 tables)."
    assert "tied keys; the worst is 2^128.0 to 2^128.0" in lines[1]


@pytest.mark.parametrize(
    ("option", "coarse", "fine"), [("--bins", 16, 20000), ("--gamma", 2, 1.02)]
)
def test_the_summary_states_a_wide_gap(option, coarse, fine):
    arguments = ["rank", save(random_costs(16, 256)), "--scores", "cost", "--key", HEL_KEY, option]
    result = run_json(*arguments, coarse)
    gap = math.ceil(10 * (result["log2_upper"] - result["log2_lower"])) / 10
    assert f"up to {gap:.1f} bits" in run(*arguments, coarse).stdout
    assert "gap" not in run(*arguments, fine).stdout
