"""Both directions of each cipher, the rounds after the first, and chained subkeys."""

import numpy as np
import pytest

from aes import WEIGHT
from ciphers import aes_rounds, des_rounds, present_rounds
from support import assert_refused, run, run_json

# Odd parity, which is what a DES key gets when none is known.
KEY = bytes(b & 254 | (b >> 1).bit_count() + 1 & 1 for b in np.random.default_rng(7).bytes(32))
CIPHERS = {"aes": aes_rounds, "des": des_rounds, "present": present_rounds}
BOTH = {"plaintexts": "in", "ciphertexts": "out"}


def capture(target, key_size, decrypts=False, rounds=(0, 1), count=200, noise=0.3):
    """The rounds count from the target's own end."""
    random = np.random.default_rng(3)
    cipher = CIPHERS[target.split("-")[0]]
    texts = random.integers(256, size=(count, 16 if cipher is aes_rounds else 8), dtype=np.uint8)
    output, values = cipher(KEY[:key_size], texts, decrypts)
    values = values[:: -1 if "last" in target else 1]
    leaks = WEIGHT[np.hstack([values[i][target] for i in rounds])]
    return {"traces": random.normal(leaks, noise), "in": texts, "out": output}


def save(arrays, names=BOTH):
    np.savez("set.npz", traces=arrays["traces"], **{name: arrays[x] for name, x in names.items()})
    return "set.npz"


def best(report):
    name = report["verdict"]["distinguisher"]
    return next(result for result in report["results"] if result["distinguisher"] == name)


@pytest.mark.parametrize(
    ("cipher", "key", "plaintext", "ciphertext"),
    [
        # FIPS 197, appendix C.2; SP 800-67, appendix B; and PRESENT's paper.
        (
            "aes",
            bytes(range(24)).hex(),
            bytes(range(0, 256, 17)).hex(),
            "dda97ca4864cdfe06eaf70a0ec0d7191",
        ),
        (
            "des",
            "0123456789abcdef23456789abcdef01456789abcdef0123",
            b"The qufc".hex(),
            "a826fd8ce53b855f",
        ),
        ("present", "ff" * 10, "00" * 8, "e72c46c0f5945049"),
    ],
)
def test_the_simulation_passes_published_vectors_both_ways(cipher, key, plaintext, ciphertext):
    for decrypts, given, expected in (False, plaintext, ciphertext), (True, ciphertext, plaintext):
        texts = np.frombuffer(bytes.fromhex(given), np.uint8)[None]
        assert CIPHERS[cipher](bytes.fromhex(key), texts, decrypts)[0].tobytes().hex() == expected


TARGETS = [
    ("aes-sbox", 24),
    ("aes-sbox", 32),
    ("aes-sbox-hd", 32),
    ("aes-add-key", 32),
    ("aes-bus-hd", 32),
    ("aes-last-round", 24),
    ("aes-last-round-hd", 32),
    ("des-sbox", 8),
    ("des-round-hd", 24),
    ("des-last-round", 24),
    ("des-last-round-hd", 16),
    ("present-sbox", 10),
    ("present-sbox", 16),
    ("present-last-round", 10),
    ("present-last-round", 16),
]
# With the last round of each pass of Triple DES, which has the inputs of the next one's first.
NEEDED = {"aes": (0, 1), "des": (0, 1, 15, 16, 17, 31, 32, 33), "present": (0, 1, 2)}


def whole_capture(target, key_size, decrypts):
    rounds = (0, 1) if key_size == 8 else NEEDED[target.split("-")[0]]
    return capture(target, key_size, decrypts, rounds)


@pytest.mark.parametrize("decrypts", [False, True])
@pytest.mark.parametrize(("target", "key_size"), TARGETS)
def test_one_text_and_later_rounds_give_the_master_key(target, key_size, decrypts):
    text = "out" if "last" in target else "in"
    name = "ciphertexts" if (text == "out") != decrypts else "plaintexts"
    path = save(whole_capture(target, key_size, decrypts), {name: text})
    options = ["--target", target, "--search", "off", "--with", "cpa", *["--decrypt"] * decrypts]
    report = run_json("attack", path, "--key", KEY[:key_size].hex(), *options)
    assert (report["target"], report["decrypts"]) == (target, decrypts)
    assert best(report)["best_key"] == KEY[:key_size].hex()
    assert all(later["found"] for later in report["later_rounds"])


@pytest.mark.parametrize("keyed", [False, True])
@pytest.mark.parametrize(
    ("target", "key_size"),
    [("aes-sbox", 32), ("aes-last-round-hd", 24), ("des-sbox", 16), ("present-sbox", 10)],
)
def test_a_decryption_is_found_from_its_input_and_output(target, key_size, keyed):
    path = save(whole_capture(target, key_size, True))
    report = run_json("attack", path, *["--key", KEY[:key_size].hex()] * keyed)
    assert (report["target"], report["decrypts"]) == (target, True)
    assert (best(report) if keyed else report)["best_key"] == KEY[:key_size].hex()
    assert keyed or report["best_key_verified"]


@pytest.mark.parametrize(
    ("target", "key_size", "names"),
    [
        ("aes-sbox", 16, {"plaintexts": "in"}),
        ("aes-sbox-hd", 16, {"ciphertexts": "in", "plaintexts": "out"}),
        ("aes-last-round-hd", 16, {"ciphertexts": "out"}),
        ("des-sbox", 8, {"plaintexts": "in"}),
    ],
)
def test_a_decryption_is_found_under_any_names_and_can_be_repeated(target, key_size, names):
    command = [
        "attack",
        save(capture(target, key_size, True), names),
        "--key",
        KEY[:key_size].hex(),
    ]
    repeat = run_json(*command)["search"]["repeat"]
    assert repeat == f"--target {target} --decrypt"
    again = run_json(*command, *repeat.split(), "--search", "off", "--with", "cpa")
    assert best(again)["best_key"] == KEY[:key_size].hex()


def test_an_encryptions_swapped_texts_do_not_make_it_look_safe():
    path = save(capture("aes-sbox-hd", 16), {"plaintexts": "out", "ciphertexts": "in"})
    for options in [], ["--target", "aes-sbox-hd"]:
        assert best(run_json("attack", path, "--key", KEY[:16].hex(), *options))["recovered"]
    done = run("attack", path, "--key", KEY[:16].hex(), "--search", "off", "--with", "cpa")
    assert "warning" in done.stderr
    assert "--decrypt" in done.stderr


def test_snr_follows_a_decryption():
    path = save(capture("aes-sbox", 16, True, [0], count=2000))
    report = run_json("snr", path, "--key", KEY[:16].hex())
    assert report["decrypts"]
    assert [subkey["sample"] for subkey in report["subkeys"]] == list(range(16))


@pytest.mark.parametrize(
    ("target", "key_size", "names"),
    [
        ("aes-last-round-hd", 16, BOTH),
        ("aes-last-round", 16, {"ciphertexts": "out"}),
        ("des-sbox", 8, BOTH),
        ("present-sbox", 16, {"plaintexts": "in"}),  # which Triple DES fits too
    ],
)
def test_snr_and_compare_find_the_target(target, key_size, names):
    path = save(capture(target, key_size, rounds=[0], count=1000), names)
    options = [path, "--key", KEY[:key_size].hex()]
    report = run_json("snr", *options)
    assert report["target"] == target
    samples = sorted(subkey["sample"] for subkey in report["subkeys"] if subkey["leaks"])
    assert samples == list(range(len(report["subkeys"])))
    assert f"target {target}," in run("snr", *options).stdout
    report = run_json("compare", *options, "--with=cpa", "--at=400", "--experiments=2")
    assert (report["target"], report["results"][0]["points"][0]["success_rate"]) == (target, 1)


def test_snr_keeps_a_pinned_target_and_names_what_it_left_out():
    path = save(capture("aes-last-round-hd", 16, rounds=[0], count=1000))
    command = ["snr", path, "--key", KEY[:16].hex()]
    assert run(*command).stdout.splitlines()[0].endswith("under --target aes-last-round-hd.")
    for option in "--target=aes-sbox", "--search=off":
        search = run_json(*command, option)["search"]
        assert not search["found"]
        assert {tried["target"] for tried in search["tried"]} == {"aes-sbox"}
    assert "Not tried: the second order" in run(*command, "--target=aes-sbox").stdout


def test_snr_finds_the_target_under_keys_that_vary():
    random = np.random.default_rng(1)
    keys, texts = random.integers(256, size=(2, 20, 20, 16), dtype=np.uint8)
    runs = [aes_rounds(key.tobytes(), own) for key, own in zip(keys[:, 0], texts, strict=True)]
    leaks = WEIGHT[np.vstack([values[-1]["aes-last-round-hd"] for _, values in runs])]
    arrays = {"plaintexts": np.vstack(texts), "ciphertexts": np.vstack([out for out, _ in runs])}
    np.savez("set.npz", traces=random.normal(leaks, 1), keys=keys[:, 0].repeat(20, 0), **arrays)
    assert run_json("snr", "set.npz")["target"] == "aes-last-round-hd"


def test_snr_takes_a_ciphertext_that_leaks_for_no_target():
    arrays = capture("aes-sbox", 16, count=4000)
    arrays["traces"] = np.random.default_rng(1).normal(WEIGHT[arrays["out"]], 0.3)
    command = ["snr", save(arrays), "--key", KEY[:16].hex()]
    assert run_json(*command, "--target", "aes-last-round")["search"]["found"]
    assert not run_json(*command)["search"]["found"]


def test_snr_warns_of_a_leak_that_no_single_ratio_shows():
    arrays = capture("aes-last-round-hd", 16, rounds=[0], count=1000)
    arrays["traces"] = np.random.default_rng(1).normal(arrays["traces"].sum(1, keepdims=True), 24)
    done = run("snr", save(arrays), "--key", KEY[:16].hex())
    assert "together leak under --target aes-last-round-hd" in done.stderr


def test_a_round_that_the_traces_do_not_show_is_no_security():
    path = save(capture("aes-sbox", 32, rounds=[0]))
    report = run_json("attack", path, "--key", KEY.hex(), "--require-bits", 64, status=3)
    assert report["verdict"]["log2_upper"] == 0
    assert [later["found"] for later in report["later_rounds"]] == [False]
    assert not best(report)["best_key_is_master"]
    assert "do not count the rest as security" in run("attack", path, "--key", KEY.hex()).stdout


@pytest.mark.parametrize(("target", "key_size"), [("des-sbox", 8), ("present-last-round", 10)])
def test_a_pair_of_texts_gives_the_last_bits(target, key_size):
    report = run_json("attack", save(capture(target, key_size, rounds=[0])))
    assert (report["best_key"], report["best_key_verified"]) == (KEY[:key_size].hex(), True)


@pytest.mark.parametrize("key_size", [16, 24, 32])
def test_the_second_round_tells_the_size_of_an_unknown_key(key_size):
    report = run_json("attack", save(capture("aes-sbox", key_size), {"plaintexts": "in"}))
    assert (report["best_key"], report["all_key_bits"]) == (KEY[:key_size].hex(), 8 * key_size)


def test_a_bus_is_broken_with_and_without_the_key():
    path = save(capture("aes-bus-hd", 16, rounds=[0], count=400, noise=1))
    assert run_json("attack", path)["best_key"] == KEY[:16].hex()
    report = run_json("attack", path, "--key", KEY[:16].hex(), "--require-bits", 64, status=3)
    assert (report["target"], report["verdict"]["log2_upper"]) == ("aes-bus-hd", 0)
    assert_refused("snr", path, "--target", "aes-bus-hd", naming=["key"])


@pytest.mark.parametrize(("silent", "fallen"), [(0, range(16)), (3, [0, 1, 2, *range(4, 16)])])
def test_a_broken_link_does_not_hide_the_others(silent, fallen):
    arrays = capture("aes-bus-hd", 16, rounds=[0])
    arrays["traces"][:, silent] = np.random.default_rng(1).normal(size=200)
    report = run_json("attack", save(arrays), "--key", KEY[:16].hex(), "--target", "aes-bus-hd")
    assert {s["index"] for s in best(report)["subkeys"] if s["rank"] == 1} >= set(fallen)


@pytest.mark.parametrize(
    ("target", "decrypts"), [("aes-bus-hd", False), ("aes-bus-hd", True), ("aes-sbox", True)]
)
def test_keys_that_vary_are_folded(target, decrypts):
    random = np.random.default_rng(2)
    keys = random.integers(256, size=(4, 16), dtype=np.uint8)
    texts = random.integers(256, size=(4, 50, 16), dtype=np.uint8)
    runs = [aes_rounds(bytes(key), own, decrypts) for key, own in zip(keys, texts, strict=True)]
    arrays = {
        "traces": random.normal(np.vstack([WEIGHT[run[1][0][target]] for run in runs]), 0.3),
        "in": np.vstack(texts),
        "out": np.vstack([run[0] for run in runs]),
        "keys": np.repeat(keys, 50, axis=0),
    }
    report = run_json("attack", save(arrays, BOTH | {"key": "keys"}))
    assert (report["target"], report["decrypts"]) == (target, decrypts)
    assert best(report)["best_key"] == bytes(keys[0]).hex()


def test_simulated_sets_of_another_tool_give_their_keys(data):
    paths = sorted((data / "formats" / "trs" / "ciphers").glob("*.trs"))
    assert len(paths) == 6
    for path in paths:
        key = path.stem.split("_")[-1]
        report = run_json("attack", path, "--key", key)
        assert best(report)["best_key"] == key
        assert report["decrypts"] == ("invciph" in path.stem or "_dec_" in path.stem)


@pytest.mark.parametrize("decrypts", [False, True])
def test_a_bus_may_follow_the_shift_of_the_rows(decrypts):
    path = save(capture("aes-shifted-bus-hd", 16, decrypts, rounds=[0]))
    report = run_json("attack", path, "--key", KEY[:16].hex())
    assert (report["target"], report["decrypts"]) == ("aes-shifted-bus-hd", decrypts)
    options = ["--target", report["target"], *["--decrypt"] * decrypts]
    assert run_json("attack", path, *options)["best_key"] == KEY[:16].hex()


GATE = ("--require-bits", 64, "--allow-no-leak")


def test_a_gate_tries_decryption_under_keys_that_vary():
    random = np.random.default_rng(2)
    keys, texts = random.integers(256, size=(2, 60, 16), dtype=np.uint8)
    runs = [aes_rounds(bytes(key), text[None], True) for key, text in zip(keys, texts, strict=True)]
    traces = random.normal(np.vstack([WEIGHT[run[1][0]["aes-sbox"]] for run in runs]), 0.3)
    np.savez("set.npz", traces=traces, plaintexts=texts, key=keys)
    report = run_json("attack", "set.npz", *GATE, status=3)
    assert (report["target"], report["decrypts"]) == ("aes-sbox", True)
    assert best(report)["best_key"] == bytes(keys[0]).hex()


def test_a_gate_tries_the_masked_distance_of_a_decryption():
    random = np.random.default_rng(2)
    texts, masks = random.integers(256, size=(2, 600, 16), dtype=np.uint8)
    values = aes_rounds(KEY[:16], texts, True)[1][0]["aes-sbox-hd"]
    traces = random.normal(WEIGHT[np.hstack([masks, masks ^ values])[:, ::8]], 0.1)
    np.savez("set.npz", traces=traces, plaintexts=texts)
    attack = ["attack", "set.npz", "--key", KEY[:16].hex(), "--subkeys", "0,8"]
    report = run_json(*attack, "--require-bits", 8, "--allow-no-leak", status=3)
    assert (report["target"], report["decrypts"]) == ("aes-sbox-hd", True)
    assert "other direction's distances" in " ".join(run_json(*attack)["search"]["not_tried"])


def test_two_rounds_that_agree_give_a_key_without_wide_margins():
    path = save(capture("present-last-round", 10, count=60), {"ciphertexts": "out"})
    assert run_json("attack", path, "--target", "present-last-round")["best_key"] == KEY[:10].hex()


def test_a_typo_in_the_second_round_is_called_out():
    path = save(capture("aes-sbox", 32), {"plaintexts": "in"})
    typo = KEY[:20] + bytes([KEY[20] ^ 1]) + KEY[21:]
    summary = run("attack", path, "--key", typo.hex()).stdout
    assert "the rest of the key is probably wrong" in summary
    assert "did not fall" not in summary
