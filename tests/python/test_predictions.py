"""A model's predictions, against sums of logarithms in numpy."""

import tracemalloc

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

import leakrank
from aes import SBOX, WEIGHT
from support import assert_refused, run, run_json

pytestmark = pytest.mark.filterwarnings("ignore::leakrank.LeakrankWarning")

KEY = np.frombuffer(bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c"), np.uint8)
TEXTS = np.random.default_rng(1).integers(256, size=(200, 16), dtype=np.uint8)
ROWS = np.arange(len(TEXTS))
CLASS_OF = {256: np.arange(256), 9: np.asarray(WEIGHT, int)}
SHARE = np.bincount(CLASS_OF[9]) / 256
TRUE = SBOX[TEXTS[:, 2] ^ KEY[2]]
ONE = {"plaintexts": TEXTS, "key": KEY, "subkeys": [2]}


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def model(classes, noise=2.0, keys=KEY):
    """The logarithm of the true posterior, where the weight leaks: (traces, 16, classes)."""
    leakage = WEIGHT[SBOX[TEXTS ^ keys]] + np.random.default_rng(2).normal(0, noise, TEXTS.shape)
    centres, prior = (WEIGHT, 0) if classes == 256 else (np.arange(9), np.log(SHARE))
    return log_softmax(prior - 0.5 * ((leakage[..., None] - centres) / noise) ** 2)


def reference(logs, subkey):
    values = SBOX[TEXTS[: len(logs), subkey, None] ^ np.arange(256)]
    return np.take_along_axis(logs, CLASS_OF[logs.shape[1]][values], axis=1).sum(axis=0)


def saved(folder, predictions, kind="prob"):
    np.savez(folder / "set.npz", predictions=predictions, traces=TEXTS, plaintexts=TEXTS, key=KEY)
    return [folder / "set.npz", "--predictions", kind]


@pytest.mark.parametrize("kind", ["prob", "log", "logits"])
@pytest.mark.parametrize("classes", [256, 9])
def test_scores_and_perceived_information_equal_numpy(classes, kind):
    logs = model(classes)
    given = {"prob": np.exp(logs), "log": logs, "logits": logs + 50 + ROWS[:, None, None]}[kind]
    result = leakrank.attack(given, predictions=kind.removesuffix("its"), plaintexts=TEXTS, key=KEY)
    expected = np.array([reference(logs[:, i], i) for i in range(16)])
    assert_allclose(result["predictions"].scores, expected, rtol=1e-7)
    entropy = 8 if classes == 256 else -(SHARE * np.log2(SHARE)).sum()
    information = entropy + expected[np.arange(16), KEY] / len(logs) / np.log(2)
    found = [subkey.perceived_information for subkey in result["predictions"].subkeys]
    assert_allclose(found, information, atol=1e-6)
    assert_allclose(result.predictions.perceived_information, information.mean(), atol=1e-6)
    assert list(result) == ["predictions", "rebalanced"][: 1 + (classes == 9)]
    if classes == 9:
        expected = [reference(logs[:, i] - np.log(SHARE), i) for i in range(16)]
        assert_allclose(result["rebalanced"].scores, expected, atol=1e-4)


def test_unbalanced_weights_do_not_hide_a_leak():
    result = leakrank.attack(model(9, 4), predictions="log", plaintexts=TEXTS, key=KEY)
    assert result.strongest == "rebalanced"
    assert result.rank.log2_upper < result["predictions"].rank.log2_lower - 20


def test_each_point_of_the_curve_and_of_a_comparison_has_numpys_rank():
    logs = model(256, 4)[:, 2]

    def rank(rows):
        values = SBOX[TEXTS[rows, 2, None] ^ np.arange(256)]
        scores = np.take_along_axis(logs[rows], values, axis=1).sum(axis=0)
        return (scores >= scores[KEY[2]]).sum()

    curve = leakrank.attack(logs, predictions="log", curve=5, **ONE)["predictions"].curve
    for point in curve:
        bits = np.log2(rank(slice(point.traces)))
        assert point.rank.log2_lower - 1e-9 <= bits <= point.rank.log2_upper + 1e-9
    compared = leakrank.compare(logs, predictions="log", at=[20, 50], experiments=4, **ONE)
    for point in compared.results[0].points:
        ranks = np.array([rank(slice(at, at + point.traces)) for at in range(0, 200, 50)])
        assert point.guessing_entropy == pytest.approx(ranks.mean())
        assert point.success_rate == pytest.approx((ranks == 1).mean())
    information = 8 + np.mean(logs[ROWS, TRUE]) / np.log(2)
    assert compared.predictions.perceived_information == pytest.approx(information, abs=1e-6)


@pytest.mark.parametrize(("kind", "zero"), [("prob", 0), ("log", -np.inf), ("log", -1e9)])
def test_a_zero_for_the_true_class_does_not_hide_the_key(tmp_path, kind, zero):
    given = np.float32(np.exp(model(256)) if kind == "prob" else model(256))[:, 2]
    given[7, TRUE[7]] = zero
    arguments = ["attack", *saved(tmp_path, given, kind), "--subkeys", 2]
    report = run_json(*arguments, "--require-bits", 1, status=3)
    assert report["results"][0]["recovered"]
    assert report["predictions"]["with_zeros"] == report["predictions"]["ruled_out"] == 1
    compared = run_json("compare", *arguments[1:], "--at", 200)
    assert compared["results"][0]["points"][0]["success_rate"] == 1


def test_hard_decisions_are_counted_as_votes():
    decisions = np.where(ROWS % 10, TEXTS[:, 9], TRUE)
    result = leakrank.attack(np.eye(256, dtype=np.uint8)[decisions], predictions="prob", **ONE)
    votes = (SBOX[TEXTS[:, 2, None] ^ np.arange(256)] == decisions[:, None]).sum(axis=0)
    scores = result["predictions"].scores[0]
    assert_allclose(scores - scores.max(), (votes - votes.max()) * np.log(256), atol=1e-9)


def test_the_gate_passes_only_predictions_that_could_have_shown_a_leak():
    noise = np.random.default_rng(3).normal(0, 0.1, (200, 16, 256))

    def gate(given):
        options = {"plaintexts": TEXTS, "key": KEY, "require_bits": 64, "allow_no_leak": True}
        return " ".join(leakrank.attack(given, predictions="prob", **options).gate.reasons)

    sound = np.exp(log_softmax(noise))
    assert gate(sound) == ""
    assert "fewer than 64" in gate(np.exp(model(256)))
    assert "rule out the true class" in gate(np.float32(np.exp(log_softmax(1000 * noise))))
    assert "the same output" in gate(np.broadcast_to(sound[0], sound.shape))
    assert "do not add up to 1" in gate(-model(256))


@pytest.mark.parametrize(("classes", "value"), [(256, 1 / 256), (9, 1 / 9), (9, 0)])
def test_a_uniform_output_gives_no_verdict(tmp_path, classes, value):
    arguments = saved(tmp_path, np.full((200, 16, classes), value, np.float32))
    done = run("attack", *arguments, "--require-bits", 1, "--allow-no-leak", status=3)
    assert done.stdout.startswith("No verdict")
    assert run("compare", *arguments, "--at", 20).stdout.startswith("No verdict")


@pytest.mark.parametrize("job", [["attack"], ["compare", "--at", 150]])
def test_refusals_name_their_cause(tmp_path, job):
    logs = model(9)
    faulty = np.exp(logs)
    faulty[171, 3, 5] = np.nan
    for given, kind, more, words in [
        (faulty, "prob", ["--traces", "10:"], "row 171, subkey 3: class 5 is NaN"),
        (np.where(np.isnan(faulty), np.inf, logs), "log", [], "row 171, subkey 3: class 5 is inf"),
        (logs, "prob", [], "give --predictions log"),
        (np.exp(logs), "log", [], "give --predictions prob"),
        (-logs, "log", [], "change their sign"),
        (logs[:, 2], "log", [], "say which with --subkeys"),
        (logs[:, :3], "log", [], "has 27 predictions a trace"),
        (logs, "log", ["--denoise"], "--denoise does not apply"),
        (logs, "log", ["--with", "cpa"], "cpa needs samples"),
    ]:
        status = 2 if more[:1] in (["--denoise"], ["--with"]) else 1
        assert_refused(*job, *saved(tmp_path, given, kind), *more, naming=[words], status=status)


def test_every_layout_of_three_dimensions_gives_the_same_scores(tmp_path):
    logs = model(9)
    np.save(tmp_path / "f.npy", np.asfortranarray(logs))
    with h5py.File(tmp_path / "p.h5", "w") as file:
        file.create_dataset("logits", data=logs, chunks=(7, 5, 4), compression="gzip")
    with h5py.File(tmp_path / "p.h5") as file:
        dataset = file["logits"]
        opened = leakrank.open_set(tmp_path / "p.h5", predictions="log")
        for given in [tmp_path / "f.npy", tmp_path / "p.h5", dataset, opened, logs[:, 2:3]]:
            result = leakrank.attack(given, predictions="log", memory=100_000, **ONE)
            assert_allclose(result["predictions"].scores[0], reference(logs[:, 2], 2), rtol=1e-12)


def test_an_array_that_is_not_contiguous_is_read_in_blocks():
    logs = np.asfortranarray(model(256))
    tracemalloc.start()
    leakrank.attack(logs, predictions="log", memory=1 << 20, **ONE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20 < logs.nbytes / 4


def test_a_set_whose_infinities_were_clipped_is_refused(tmp_path):
    logs = model(9)[:, 2]
    logs[3, 0] = -np.inf
    np.save(tmp_path / "p.npy", logs)
    with pytest.warns(leakrank.LeakrankNote), pytest.raises(ValueError, match="opened as traces"):
        leakrank.attack(leakrank.open_set(tmp_path / "p.npy"), predictions="log", **ONE)


def test_levels_rise_whatever_the_order_of_the_models_table():
    logs = model(9)[:, 2]
    result = leakrank.attack(logs[:, ::-1], predictions="log", model=-CLASS_OF[9], **ONE)
    assert_allclose(result["predictions"].scores[0], reference(logs, 2), rtol=1e-12)


@pytest.mark.parametrize("varies", [False, True])
def test_one_byte_with_metadata_as_in_ascad(tmp_path, varies):
    keys = np.random.default_rng(4).integers(256, size=TEXTS.shape) if varies else KEY
    metadata = np.zeros(200, [("plaintext", "u1", 16), ("key", "u1", 16), ("masks", "u1", 16)])
    metadata["plaintext"], metadata["key"] = TEXTS, keys
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["Attack_traces/traces"], file["Attack_traces/metadata"] = TEXTS, metadata
    np.save(tmp_path / "p.npy", np.exp(model(256, keys=keys)[:, 2], dtype=np.float32))
    group = f"{tmp_path}/a.h5:Attack_traces"
    arguments = [tmp_path / "p.npy", "--predictions", "prob", "--subkeys", 2]
    arguments += ["--plaintexts", group, "--key", group]
    report = run_json("attack", *arguments, "--report", tmp_path / "page.html")
    assert report["results"][0]["recovered"]
    assert report["results"][0]["subkeys"][0]["best"] == metadata["key"][0, 2]
    compared = run_json("compare", *arguments, "--at", 150)
    assert compared["results"][0]["points"][0]["success_rate"] == 1


def test_a_table_with_fewer_values_than_its_bits_hold():
    table = np.arange(13)[:, None] * np.arange(20) % 13
    texts = TEXTS[:, :2] % 20
    logs = log_softmax(np.random.default_rng(5).normal(size=(200, 2, 13)))
    result = leakrank.attack(logs, predictions="log", target=table, plaintexts=texts)
    expected = [np.take_along_axis(logs[:, i], table.T[texts[:, i]], 1).sum(0) for i in range(2)]
    assert_allclose(result["predictions"].scores, expected, rtol=1e-12)


@pytest.mark.parametrize("classes", [256, 9])
def test_classes_may_come_before_subkeys(classes, tmp_path):
    logs = model(classes)[:30]
    np.save(tmp_path / "turned.npy", logs.transpose(0, 2, 1).copy())
    options = {"predictions": "log", "plaintexts": TEXTS[:30], "key": KEY}
    expected = leakrank.attack(logs, **options)
    opened = leakrank.open_set(tmp_path / "turned.npy", predictions="log")
    for turned in logs.transpose(0, 2, 1), tmp_path / "turned.npy", opened:
        result = leakrank.attack(turned, **options)
        assert (result.rank, result.predictions) == (expected.rank, expected.predictions)


@pytest.mark.parametrize(("shape", "subkeys"), [((12, 12), 16), ((9, 9), 9)])
def test_axes_that_fit_neither_way_or_both_are_refused(shape, subkeys):
    options = {"predictions": "log", "plaintexts": TEXTS, "key": KEY, "subkeys": range(subkeys)}
    for job, more in (leakrank.attack, {}), (leakrank.compare, {"at": [10]}):
        with pytest.raises(ValueError, match="which axis has the 9 classes"):
            job(-np.ones((200, *shape)), **options, **more)
