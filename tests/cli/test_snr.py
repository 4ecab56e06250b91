"""`leakrank snr` against NumPy."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from aes import SBOX, WEIGHT
from attacks import INSTRUCTION_SETS, KEY, leaky_set
from support import assert_refused, run, run_json

KEY_BYTES = np.frombuffer(KEY, np.uint8)
# Of FIPS 197's example key, which KEY is.
LAST_ROUND_KEY = np.frombuffer(bytes.fromhex("d014f9a8c9ee2589e13f0cc8b6630ca6"), np.uint8)


def expected_snr(traces, classes):
    traces = traces.astype(float)
    parts = [traces[classes == value] for value in np.unique(classes)]
    mean = traces.mean(axis=0)
    between = sum(len(part) * (part.mean(axis=0) - mean) ** 2 for part in parts)
    return between / sum(len(part) * part.var(axis=0) for part in parts)


def save(folder, traces, texts, key=KEY_BYTES):
    np.savez(folder / "set.npz", traces=traces, plaintexts=texts, key=key)
    return folder / "set.npz"


def run_snr(path, *options, isa=""):
    """The result, and the saved columns: sample, mean, and each subkey's ratio."""
    saved, environment = path.with_name("snr.npy"), {**os.environ, "LEAKRANK_ISA": isa}
    return run_json("snr", path, *options, "--save-data", saved, env=environment), np.load(saved).T


def assert_matches(path, traces, classes, *options, isas=INSTRUCTION_SETS):
    expected = np.array([expected_snr(traces, column) for column in classes.T])
    for isa in isas:
        result, columns = run_snr(path, *options, isa=isa)
        assert_allclose(columns[1], traces.mean(axis=0, dtype=float), rtol=1e-9, atol=1e-6)
        assert_allclose(columns[2:], expected, rtol=1e-6, atol=1e-9, err_msg=isa)
        for subkey, ratios, column in zip(result["subkeys"], columns[2:], classes.T, strict=True):
            assert subkey["snr"] == ratios.max()
            assert subkey["sample"] == columns[0, ratios.argmax()]
            assert subkey["classes"] == len(np.unique(column))
    return result


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "i8", "f2", "f4", "f8"])
def test_every_type(tmp_path, dtype):
    traces, texts = leaky_set(500, 37)
    offset = 60 if dtype in ("i1", "u1", "f2") else 30_000
    traces = (offset + 4 * traces).astype(dtype)
    assert_matches(save(tmp_path, traces, texts), traces, WEIGHT[SBOX[texts ^ KEY_BYTES]])


@pytest.mark.parametrize("model", ["hw", "value", "bit:3"])
@pytest.mark.parametrize("varying", [False, True])
def test_models_and_keys_with_empty_and_single_classes(tmp_path, model, varying):
    traces, texts = leaky_set(300)
    keys = leaky_set(300, seed=2)[1] if varying else KEY_BYTES
    values = SBOX[texts ^ keys]
    assert {0, 1} <= set(np.bincount(values[:, 0]))
    classes = {"hw": WEIGHT[values], "value": values, "bit:3": values >> 3 & 1}[model]
    assert_matches(save(tmp_path, traces, texts, keys), traces, classes, "--model", model)


def test_a_distance_target(tmp_path):
    traces, texts = leaky_set(1500)
    before = np.argsort(SBOX)[texts ^ LAST_ROUND_KEY]
    overwritten = texts[:, 5 * np.arange(16) % 16]
    path = tmp_path / "set.npz"
    np.savez(path, traces=traces, ciphertexts=texts)
    options = ["--target", "aes-last-round-hd", "--key", KEY.hex()]
    assert_matches(path, traces, WEIGHT[before ^ overwritten], *options)


def test_a_table_of_negative_and_fractional_leakages(tmp_path):
    traces, texts = leaky_set(400)
    table = np.random.default_rng(1).choice([-1.5, 0.25, 0.5, 7], (256, 256))
    np.save(tmp_path / "table.npy", table)
    options = ["--target", f"table:{tmp_path}/table.npy", "--model", "value"]
    assert_matches(save(tmp_path, traces, texts), traces, table[KEY_BYTES, texts], *options)


def test_classes_of_1000_and_10_weigh_by_size(tmp_path):
    texts = np.zeros((1010, 16), np.uint8)
    texts[:10] = 1
    traces = leaky_set(1010, 3)[0] + 5 * texts[:, :1]
    path = save(tmp_path, traces, texts)
    assert_matches(path, traces, texts[:, :2], "--model", "value", "--subkeys", "3,9")


def test_blocks_batches_and_parts(tmp_path):
    for count, samples in (400, 2500), (40_000, 8):
        traces, texts = leaky_set(count, samples)
        traces, keys = (1000 * traces).astype("i2"), leaky_set(count, seed=2)[1]
        options = ["--memory", "16M", "--traces", "5:", "--samples", "3:", "--model", "value"]
        path, classes = save(tmp_path, traces, texts, keys), SBOX[texts ^ keys][5:, :4]
        assert_matches(path, traces[5:, 3:], classes, *options, "--subkeys", "0:4", isas=[""])


def test_70000_extreme_constant_and_noiseless_samples(tmp_path):
    traces, texts = leaky_set(70_000, 4)
    weights = WEIGHT[SBOX[texts[:, 0] ^ KEY[0]]]
    traces = np.where(traces > -2, -32768, 32767).astype("i2")
    traces[:, 1], traces[:, 2] = -32768, weights
    for isa in INSTRUCTION_SETS:
        ratios = run_snr(save(tmp_path, traces, texts), "--subkeys", 0, isa=isa)[1][2]
        assert ratios[1] == 0
        assert 1e9 < ratios[2] <= 2**40
        assert_allclose(ratios[::3], expected_snr(traces[:, ::3], weights), rtol=1e-6)


def test_peaks_stand_beside_chance(tmp_path):
    traces, texts = leaky_set(1000, 32)
    path = save(tmp_path, traces, texts)
    subkey = run_json("snr", path, "--subkeys", 5)["subkeys"][0]
    assert {peak["sample"] for peak in subkey["peaks"][:2]} == {5, 21}
    assert [peak["leaks"] for peak in subkey["peaks"]] == [True, True, False]
    freedom = subkey["classes"] - 1, 1000 - subkey["classes"]
    assert_allclose(subkey["chance"], freedom[0] / freedom[1])
    expected = subkey["chance"] * stats.f.isf(1e-3 / 32, *freedom)
    assert_allclose(subkey["ceiling"], expected, rtol=0.03)
    assert run("snr", path).stdout.startswith("Verdict: a leak in 16 of 16 subkeys")


@pytest.mark.parametrize("count", [12, 300])
def test_long_pure_noise_shows_no_leak(tmp_path, count):
    traces = np.random.default_rng(3).standard_normal((count, 10_000), "f4")
    summary = run("snr", save(tmp_path, traces, leaky_set(count)[1])).stdout
    assert summary.startswith(f"Verdict: no leak found in {count} traces")


def test_a_thin_leak_is_found_after_smoothing_and_told_in_recorded_samples(tmp_path):
    traces, texts = np.random.default_rng(3).standard_normal((2000, 600)), leaky_set(2000)[1]
    traces[:, 400:500] += 0.025 * WEIGHT[SBOX[texts[:, :1] ^ KEY[0]]]
    path, options = save(tmp_path, traces, texts), ["--subkeys", 0, "--samples", "50:"]
    assert not run_json("snr", path, *options, "--search", "off")["search"]["found"]
    result, columns = run_snr(path, *options)
    (subkey,) = result["subkeys"]
    assert (subkey["leaks"], result["search"]["found"], result["samples"]) == (True, True, 550)
    assert 400 <= subkey["sample"] < 500
    assert columns[0].tolist() == list(range(50, 600))
    assert columns[2, subkey["sample"] - 50] == subkey["snr"] == columns[2].max()
    assert ", after smooth " in run("snr", path, *options).stdout.splitlines()[0]


def test_odd_values_in_a_small_class_are_no_leak_and_hide_none(tmp_path):
    traces, texts = np.random.default_rng(3).standard_normal((2000, 20)), leaky_set(2000)[1]
    weights = WEIGHT[SBOX[texts[:, 0] ^ KEY[0]]]
    traces[:, 0:8:2] = 0
    traces[np.flatnonzero(weights == 0)[:4], range(0, 8, 2)] = 1  # each has a chance of 1 in 256
    options = ["--subkeys", 0, "--search", "off"]
    path = save(tmp_path, traces, texts)
    (subkey,) = assert_matches(path, traces, weights[:, None], *options, isas=[""])["subkeys"]
    assert subkey["snr"] > subkey["ceiling"]
    assert [(peak["leaks"], peak["unconfirmed"]) for peak in subkey["peaks"]] == [(False, True)] * 3
    traces[:, 15] += 0.13 * weights
    (subkey,) = run_json("snr", save(tmp_path, traces, texts), *options)["subkeys"]
    assert (subkey["leaks"], subkey["sample"]) == (True, 15)
    assert subkey["snr"] < subkey["peaks"][2]["snr"]


@pytest.mark.parametrize("model", ["hw", "value"])
def test_a_leak_in_coarse_samples_is_found(tmp_path, model):
    traces, texts = np.random.default_rng(3).standard_normal((3000, 20)), leaky_set(3000)[1]
    traces[:, 5] += 0.5 * (WEIGHT[SBOX[texts[:, 0] ^ KEY[0]]] - 4.0)
    path = save(tmp_path, np.rint(traces / 3).astype("i1"), texts)
    subkeys = run_json("snr", path, "--model", model, "--search", "off")["subkeys"]
    assert [(each["index"], each["sample"]) for each in subkeys if each["leaks"]] == [(0, 5)]


def test_alignment_drops_texts_and_keys_with_their_traces(tmp_path):
    random = np.random.default_rng(3)
    traces, texts = leaky_set(300, 160)
    traces += 20 * random.standard_normal(160)
    keys, kept = leaky_set(300, seed=2)[1], np.arange(300) % 10 != 9
    shifted = np.array([np.roll(trace, row % 4) for row, trace in enumerate(traces)])
    shifted[~kept] = random.standard_normal((30, 160))
    path, classes = save(tmp_path, shifted, texts, keys), WEIGHT[SBOX[texts ^ keys]][kept]
    options = ["--align", "20:100", "--samples", ":150"]
    assert assert_matches(path, traces[kept, :150], classes, *options, isas=[""])["dropped"] == 30


def test_refusals(tmp_path):
    traces, texts = leaky_set(20)
    assert_refused("snr", save(tmp_path, traces, texts), "--traces", ":1", naming=["too few"])
    assert_refused("snr", save(tmp_path, traces, texts, texts[:19]), naming=["set.npz:key"])
    np.savez(tmp_path / "set.npz", traces=traces, plaintexts=texts)
    assert_refused("snr", tmp_path / "set.npz", naming=["no key", "--key"])


def masked_set(count, samples, width=1):
    """Subkey 0's mask leaks from sample 5 on, and its masked value from sample 25 on."""
    random = np.random.default_rng(1)
    texts = random.integers(256, size=(count, 16), dtype="u1")
    mask, value = random.integers(256, size=count, dtype="u1"), SBOX[texts[:, 0] ^ KEY_BYTES[0]]
    traces = 100 + random.standard_normal((count, samples))
    traces[:, 5 : 5 + width] += WEIGHT[mask][:, None]
    traces[:, 25 : 25 + width] += WEIGHT[mask ^ value][:, None]
    return traces, texts, np.c_[mask, mask ^ value, value]


def test_order_2_names_both_samples_and_gives_each_sample_its_best_pair(tmp_path):
    traces, texts, shares = masked_set(3000, 30)
    arguments = [save(tmp_path, traces, texts), "--subkeys", 0, "--order", 2, "--samples", "2:"]
    result, columns = run_snr(*arguments)
    centred = traces[:, 2:] - traces[:, 2:].mean(axis=0)
    expected = expected_snr(centred[:, :, None] * centred[:, None], WEIGHT[shares[:, 2]])
    (subkey,) = result["subkeys"]
    assert (subkey["sample"], subkey["second_sample"], subkey["leaks"]) == (5, 25, True)
    for peak in subkey["peaks"]:
        assert_allclose(peak["snr"], expected[peak["sample"] - 2, peak["second_sample"] - 2])
    assert_allclose(columns[1:], [traces[:, 2:].mean(axis=0), expected.max(axis=0)], rtol=1e-6)
    assert "at samples 5 and 25" in run("snr", *arguments, "--report", tmp_path / "r.html").stdout
    assert "at 5 and 25" in (tmp_path / "r.html").read_text()
    near = run_json("snr", *arguments, "--pair-distance", 19, "--search", "off")["search"]
    assert not near["found"]
    assert "more than 19 apart" in near["not_tried"][0]


def test_wide_shares_are_one_peak_in_recorded_samples(tmp_path):
    traces, texts, _ = masked_set(3000, 40, width=8)
    arguments = [save(tmp_path, traces, texts), "--subkeys", 0, "--order", 2, "--smooth", 8]
    result, columns = run_snr(*arguments)
    first, *others = result["subkeys"][0]["peaks"]
    assert 5 <= first["sample"] < 13
    assert 25 <= first["second_sample"] < 33
    assert not any(peak["leaks"] for peak in others)
    assert columns[2, first["sample"]] == columns[2, first["second_sample"]] == first["snr"]


@pytest.mark.parametrize("name", ["masks.npy", "masks.csv", "set.npz:masks"])
def test_labels_need_no_key_or_texts_and_follow_dropped_traces(tmp_path, name):
    traces, _, shares = masked_set(3000, 30)
    traces[7] = 0
    np.savez(tmp_path / "set.npz", traces=traces, masks=shares.astype("f4"))
    np.save(tmp_path / "masks.npy", shares)
    np.savetxt(tmp_path / "masks.csv", shares, "%d", ",")
    kept, arguments = np.arange(3000) != 7, [tmp_path / "set.npz", "--labels", tmp_path / name]
    result = assert_matches(arguments[0], traces[kept], shares[kept], *arguments[1:], isas=[""])
    assert [each["sample"] for each in result["subkeys"] if each["leaks"]] == [5, 25]
    assert "a leak in 2 of 3 variables" in run("snr", *arguments).stdout


def test_labels_at_order_2_and_a_column_of_one_value(tmp_path):
    traces, texts, shares = masked_set(3000, 30)
    np.save(tmp_path / "labels.npy", np.c_[WEIGHT[shares[:, 2]], np.full(3000, 9)])
    arguments = ["snr", save(tmp_path, traces, texts), "--labels", tmp_path / "labels.npy"]
    value, constant = run_json(*arguments, "--order", 2)["subkeys"]
    assert (value["sample"], value["second_sample"], value["leaks"]) == (5, 25, True)
    assert (constant["snr"], constant["leaks"]) == (0, False)
    assert "column 1 has one value" in run(*arguments).stderr


def test_wrong_labels_are_refused(tmp_path):
    traces, texts, shares = masked_set(600, 30)
    labels = tmp_path / "labels.npy"
    arguments = ["snr", save(tmp_path, traces, texts), "--labels", labels]
    for wrong in shares[1:], np.tile(shares, 22):
        np.save(labels, wrong)
        assert_refused(*arguments, naming=[labels, "{} x {}".format(*wrong.shape), "600 traces"])
    for value in 256, -1, 0.5, np.nan:
        wrong = shares.astype(float)
        wrong[555, 2] = value
        np.save(labels, wrong)
        assert_refused(*arguments, "--traces", "9:", naming=[labels, "row 555", "column 2"])
    for option in ["--key", KEY.hex()], ["--model", "hw"], ["--subkeys", 0]:
        assert_refused(*arguments, *option, naming=["--labels", option[0]], status=2)
