"""Tables beyond 256 guesses, 256 texts, 32 subkeys or 8 bits, against NumPy."""

import numpy as np
import pytest

import leakrank

pytestmark = pytest.mark.filterwarnings("ignore")
WEIGHTS = np.array([value.bit_count() for value in range(1 << 16)])
SAMPLES = 11


def device(guesses, texts, subkeys, values, traces=90, noise=1.0, seed=1, key=None):
    table = np.random.default_rng(0).integers(0, values, (guesses, texts))
    random = np.random.default_rng(seed)
    key = random.integers(0, guesses, subkeys) if key is None else key
    inputs = random.integers(0, texts, (traces, subkeys))
    leaks = random.normal(0, noise, (traces, max(SAMPLES, subkeys)))
    leaks[:, :subkeys] += WEIGHTS[table[key, inputs]]
    return leaks, {"target": table, "plaintexts": inputs, "key": key}


def explained(functions, traces):
    design = np.column_stack([np.ones(len(traces)), functions])
    left = traces - design @ np.linalg.lstsq(design, traces, rcond=None)[0]
    return (1 - left.var(axis=0) / traces.var(axis=0)).max()


def information(one, other):
    def entropy(labels):
        shares = np.unique(labels, return_counts=True)[1] / len(labels)
        return -(shares * np.log2(shares)).sum()

    return entropy(one) + entropy(other) - entropy(one * 1000 + other)


SHAPES = [(300, 700, 18, 1 << 12), (5, 4096, 2, 1 << 16), (4096, 20, 1, 200), (8, 64, 70, 16)]


@pytest.mark.parametrize("shape", SHAPES)
def test_scores_are_numpys(shape):
    traces, options = device(*shape)
    traces = traces.round().astype(np.int16)
    chosen = {"distinguishers": "cpa,lra,mia", "bins": "distinct", "search": "off"}
    result = leakrank.attack(traces, **chosen, **options, bits=8)
    for subkey in {0, shape[2] - 1}:
        for guess in {0, options["key"][subkey], shape[0] - 1}:
            values = options["target"][guess, options["plaintexts"][:, subkey]]
            rho = np.corrcoef(WEIGHTS[values], traces.T)[0, 1:]
            expected = {
                "cpa": rho[abs(rho).argmax()],
                "lra": explained(values[:, None] >> np.arange(16) & 1, traces),
                "mia": max(information(WEIGHTS[values], each) for each in traces.T),
            }
            for name, value in expected.items():
                assert result[name].statistics[subkey, guess] == pytest.approx(value, rel=1e-8)


def test_a_table_of_leakages():
    traces, options = device(300, 280, 2, 4096)
    table = options["target"] = np.sqrt(options["target"])
    result = leakrank.attack(
        traces, distinguishers="cpa,lra", lra_degree=2, search="off", **options
    )
    values = table[299, options["plaintexts"][:, 1]]
    assert result["cpa"].statistics[1, 299] ** 2 == pytest.approx(explained(values, traces))
    squares = np.column_stack([values, values**2])
    assert result["lra"].statistics[1, 299] == pytest.approx(explained(squares, traces))
    with pytest.raises(ValueError, match=r"over 256 distinct leakages.*mia"):
        leakrank.attack(traces, distinguishers="mia", **options)


@pytest.mark.parametrize("shape", [(300, 700, 18, 1 << 12), (8, 64, 1024, 16)])
@pytest.mark.parametrize("varying", [False, True])
def test_snr_is_numpys(shape, varying):
    keys = np.random.default_rng(2).integers(0, shape[0], (90, shape[2])) if varying else None
    traces, options = device(*shape, key=keys)
    result = leakrank.snr(traces[:, :20], search="off", **options)
    levels = WEIGHTS[options["target"][options["key"], options["plaintexts"]]]
    for subkey in (0, shape[2] - 1):
        classes = [traces[levels[:, subkey] == each, :20] for each in np.unique(levels[:, subkey])]
        within = sum(len(each) * each.var(axis=0) for each in classes)
        expected = 90 * traces[:, :20].var(axis=0) / within - 1
        assert result.subkeys[subkey].ratios == pytest.approx(expected)


def test_snr_of_more_classes_than_a_byte_holds():
    traces, options = device(9, 700, 2, 1 << 12, traces=2000, noise=3)
    result = leakrank.snr(traces, model="value", search="off", **options)
    values = options["target"][options["key"][1], options["plaintexts"][:, 1]]
    within = sum(np.sum(values == each) * traces[values == each].var(axis=0) for each in {*values})
    assert result.subkeys[1].ratios == pytest.approx(2000 * traces.var(axis=0) / within - 1)
    peaks = result.json()["subkeys"][1]["peaks"]
    assert [each["sample"] for each in peaks if each["leaks"]] == [1]


@pytest.mark.parametrize("shape", [(300, 700, 18, 1 << 12), (8, 64, 40, 16)])
@pytest.mark.parametrize("varying", [False, True])
def test_templates_recover_the_key(shape, varying):
    keys = np.random.default_rng(2).integers(0, shape[0], (1500, shape[2])) if varying else None
    learnt, known = device(*shape, traces=1500, noise=0.5, seed=3, key=keys)
    traces, options = device(*shape, traces=25, noise=0.5)
    profile = {"profile_plaintexts": known["plaintexts"], "profile_key": known["key"], "poi": 2}
    result = leakrank.attack(
        traces, distinguishers="template", search="off", profile=learnt, **profile, **options
    )
    assert [each.best for each in result["template"].subkeys] == list(options["key"])


def test_a_curve_in_little_memory_equals_separate_runs():
    traces, options = device(300, 700, 18, 1 << 12, traces=40, noise=2)
    options |= {"distinguishers": "cpa", "search": "off"}
    curve = leakrank.attack(traces, curve=2, memory="32M", plots=True, **options)
    half = leakrank.attack(traces, rows=(0, 20), **options)
    points = curve.json()["results"][0]["curve"]
    assert points[0]["log2_upper"] == pytest.approx(half.rank.log2_upper)
    assert points[1]["log2_upper"] == curve.rank.log2_upper < half.rank.log2_lower
    assert "<svg" in curve.html()


def test_dropped_traces_take_their_texts_along():
    traces, options = device(300, 700, 18, 1 << 12)
    traces[3] = 1e6 * np.arange(18)
    result = leakrank.attack(traces, **options)
    assert result.json()["traces"] == 89
    assert result["cpa"].best_key == options["key"].astype(">u2").tobytes()


def test_a_quiet_device_passes_no_gate_without_the_second_order():
    traces, options = device(300, 20, 3, 1 << 12, noise=1000)
    result = leakrank.attack(traces, require_bits=1, allow_no_leak=True, **options).json()
    assert result["verdict"]["found_nothing"]
    assert "no shares were sought" in result["gate"]["reasons"][0]
    for name in ("window", "joint", "repeated", "survey", "shares"):
        assert name in " ".join(result["search"]["not_tried"])
    second = leakrank.attack(traces, require_bits=1, allow_no_leak=True, order=2, **options)
    assert second.gate.passed


def test_a_transposed_table_is_noticed():
    traces, options = device(300, 300, 5, 1 << 12)
    options["target"] = options["target"].T
    result = leakrank.attack(traces, distinguishers="cpa", **options)
    assert "transposed" in result.json()["table"]["doubt"]
    assert result.rank.log2_upper < 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": np.ones((2, 4097))}, "2 to 4096 rows"),
        ({"plaintexts": np.zeros((90, 1025), int), "key": None}, "1 to 1024 numbers"),
        ({"plaintexts": np.eye(90, 3, -7) * 700}, "row 7, column 0 is 700"),
        ({"plaintexts": -np.eye(90, 3, -7)}, "row 7, column 0 is -1"),
        ({"key": [1, 300, 2]}, "number 1 of the key is 300"),
        ({"key": [1, 299]}, "the key has 2 numbers, but the texts have 3"),
        ({"distinguishers": "joint"}, "joint takes only tables of bytes"),
        ({"distinguishers": "lra", "lra_degree": 3}, "298 functions"),
        ({"model": "bit:12"}, "bits 0 to 11"),
        ({"memory": "100K"}, "too little memory"),
        ({"target": lambda texts, guess: texts[1:]}, "a row for each of the 90 traces"),
        ({"target": lambda texts, guess: texts * np.nan}, "NaN"),
        ({"guesses": 4}, "only for a target that is a function"),
    ],
)
def test_refusals(change, message):
    traces, options = device(300, 700, 3, 1 << 12)
    with pytest.raises((ValueError, MemoryError), match=message):
        leakrank.attack(traces, **options | change)


def test_a_function_scores_as_its_table(tmp_path):
    traces, options = device(300, 700, 2, 1 << 12)
    np.savez(tmp_path / "set.npz", traces=traces, plaintexts=options["plaintexts"])
    chosen = {"distinguishers": "cpa", "search": "off", "key": options["key"]}
    function = {"target": lambda texts, guess: options["target"][guess, texts], "guesses": 300}
    expected = leakrank.attack(traces, **options | chosen)["cpa"].scores
    result = leakrank.attack(tmp_path / "set.npz", **function, **chosen)
    assert result["cpa"].scores == pytest.approx(expected)


def test_a_function_cannot_edit_the_texts():
    def edits(texts, guess):
        texts ^= guess
        return texts

    texts = np.arange(20)[:, None]
    with pytest.raises(ValueError, match="read-only"):
        leakrank.attack(np.eye(20), plaintexts=texts, target=edits)
    texts += 1  # the caller's array stays writable
    assert texts.ravel().tolist() == list(range(1, 21))


@pytest.mark.parametrize("modulus", [251, 257])
def test_coefficients_of_0_fall_by_their_silence_only_where_the_others_leak(modulus):
    random = np.random.default_rng(1)
    table = np.outer(range(modulus), range(modulus)) % modulus
    texts, key = random.integers(modulus, size=(200, 12)), random.integers(2, modulus, 12)
    key[:4] = 0
    options = {"target": table, "plaintexts": texts, "distinguishers": "cpa", "search": "off"}
    broken = leakrank.attack(random.normal(WEIGHTS[table[key, texts]], 0.5), key=key, **options)
    assert broken.rank.log2_upper <= 1
    sound = leakrank.attack(random.normal(size=texts.shape), key=key, **options)
    assert [subkey.rank for subkey in sound["cpa"].subkeys[:4]] == [modulus] * 4


@pytest.mark.parametrize("modulus", [61, 257])
def test_coefficients_of_0_and_1_do_not_mislead(modulus):
    random = np.random.default_rng(1)
    table = np.outer(range(modulus), range(modulus)) % modulus
    texts, key = random.integers(modulus, size=(200, 3)), np.array([0, 17, 40])
    options = {"target": table, "plaintexts": texts, "distinguishers": "cpa", "search": "off"}
    traces = random.normal(WEIGHTS[table[key, texts]], 0.3)
    result = leakrank.attack(traces, key=key, require_bits=2, **options)
    assert not result.gate.passed
    assert "the same for every text" in result.verdict.warning
    assert "masked" not in str(result)
    sound = leakrank.attack(random.normal(WEIGHTS[texts], 0.3), key=key + 5, **options)
    assert sound.json()["verdict"]["contradicted_subkeys"] == []
