import pickle
from functools import reduce

import numpy as np
import pytest

import leakrank

RNG = np.random.default_rng(1)
COSTS = [RNG.random(length) for length in (30, 7, 41, 19)]
TOTALS = reduce(np.add.outer, COSTS)
KEY = [int(np.argsort(row)[1]) for row in COSTS]


def assert_holds(bounds, rank):
    assert bounds.log2_lower <= np.log2(rank) <= bounds.log2_upper <= bounds.log2_lower + 1


@pytest.mark.parametrize("key", [KEY, bytes(KEY), bytes(KEY).hex(), np.array(KEY)])
def test_ragged_rows_against_brute_force(key):
    bounds = leakrank.rank(COSTS, key, scores="cost")
    assert_holds(bounds, np.sum(TOTALS[tuple(KEY)] >= TOTALS))


def test_a_key_for_each_table():
    best = [int(row.argmin()) for row in COSTS]
    both = leakrank.rank_batch([COSTS, COSTS], np.array([KEY, best]), scores="cost")
    assert both == [leakrank.rank(COSTS, key, scores="cost") for key in (KEY, best)]
    with pytest.raises(ValueError, match="table 1"):
        leakrank.rank_batch([COSTS, COSTS], [KEY, [0, 7, 0, 0]], scores="cost")


def leading_logs(lead):
    logs = np.random.default_rng(2).normal(size=(16, 255))
    logs[:, 0] += lead
    return logs


@pytest.mark.parametrize(
    ("table", "kind", "words"),
    [
        (leading_logs(2), "cost", "sign were flipped. With --scores log"),
        (-leading_logs(2), "log", "sign were flipped. With --scores cost"),
        (np.exp(leading_logs(2)), "cost", "sign were flipped. With --scores prob"),
        (np.exp(leading_logs(2) - 9), "log", "like probabilities"),
        (leading_logs(0), "log", "no better than chance"),
    ],
)
def test_the_wrong_kind_is_warned_of(table, kind, words):
    with pytest.warns(leakrank.LeakrankWarning, match=words):
        leakrank.rank(table, bytes(16), scores=kind)


def test_a_contradicted_key_is_warned_of():
    logs, keys = leading_logs(30), [bytes(16), bytes(5) + b"\1" + bytes(10)]
    with pytest.warns(leakrank.LeakrankWarning, match="probably wrong.* row 5 of the table"):
        leakrank.rank(logs, keys[1], scores="log")
    with pytest.warns(leakrank.LeakrankWarning, match="row 5 of the batch, table 1"):
        leakrank.rank_batch([logs, logs], keys, scores="log")


@pytest.mark.parametrize(
    ("table", "key", "kind", "words"),
    [
        (COSTS, KEY[:3], "cost", "3 subkeys"),
        (COSTS, [-1, 0, 0, 0], "cost", "negative"),
        (COSTS, KEY, "score", "--scores: .* prob, log or cost"),
        ([[1, np.nan]], [0], "cost", "(?i)nan"),
        (np.ones((2, 2, 2)), [0, 0], "cost", "rank_batch"),
        ([], [], "cost", "row"),
    ],
)
def test_refusals(table, key, kind, words):
    with pytest.raises(ValueError, match=words):
        leakrank.rank(table, key, scores=kind)


def test_prepared_against_brute_force():
    counts = [RNG.integers(1, 4, len(row)) for row in COSTS]
    weights = reduce(np.multiply.outer, counts)
    plain = pickle.loads(pickle.dumps(leakrank.prepare(COSTS, scores="cost")))
    runs = leakrank.prepare([-row for row in COSTS], scores="log", counts=counts)
    for total in RNG.choice(TOTALS.ravel(), 20):
        assert_holds(plain.rank(total), np.sum(total >= TOTALS))
        assert_holds(runs.rank(-total), weights[total >= TOTALS].sum())
    with pytest.raises(ValueError, match=r"damaged|checksum"):
        leakrank.PreparedTable(bytes(plain)[:-9] + b"123456789")


def test_a_rank_beyond_the_range_of_a_float():
    # Uniform costs in the first half of the rows sum symmetrically, so their mean is the median.
    table = np.zeros((256, 3329))
    table[:128] = np.arange(3329)
    with pytest.warns(leakrank.LeakrankWarning, match="no better than chance"):
        bounds = leakrank.rank(table, [1664] * 256, scores="cost")
    assert bounds.log2_lower <= 256 * np.log2(3329) - 1 <= bounds.log2_upper
    assert str(bounds).startswith(f"rank 2^{np.floor(10 * bounds.log2_lower) / 10} to 2^299")
