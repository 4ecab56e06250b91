"""Sets from several files, from folders and from raw files, and `convert`."""

import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from attacks import KEY
from support import assert_refused, run, run_json

RANDOM = np.random.default_rng(4)
TRACES = RANDOM.integers(-3000, 3000, size=(120, 20), dtype=np.int16)
TEXTS = RANDOM.integers(256, size=(120, 16), dtype=np.uint8)
KEY_ROW = np.frombuffer(KEY, np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path):
    """Tests run beside the empty folder `d`."""
    (tmp_path / "d").mkdir()
    return tmp_path / "d"


def convert(*arguments, **options):
    done = run("convert", *arguments, "-o", "out.npz", **options)
    return dict(np.load("out.npz")), done.stderr


def refused(*arguments, naming, status=1):
    assert_refused("convert", *arguments, "-o", "out.npz", "--quiet", naming=naming, status=status)


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_more_sets_than_descriptors_are_joined_in_natural_order(folder, save):
    for i in range(60):
        rows = slice(2 * i, 2 * i + 2)
        save(f"d/run{i:0{1 + i % 3}}.npz", traces=TRACES[rows], pt=TEXTS[rows], key=KEY_ROW)
    for operands in [folder], sorted(folder.iterdir()):
        found, _ = convert(*operands, "--samples", "3:9", preexec_fn=few_descriptors)
        assert_array_equal(found["traces"], TRACES[:, 3:9], strict=True)
        assert_array_equal(found["plaintexts"], TEXTS)
        assert_array_equal(found["key"], KEY_ROW, strict=True)


def test_a_folder_of_raw_traces_among_strays(folder):
    for i, trace in enumerate(TRACES):
        trace.tofile(f"d/t.{i}")
    TEXTS.tofile("d/plaintexts.bin")
    for stray in "notes.txt", ".t.3", "t.3~", "plot.png", "calibration":
        (folder / stray).write_bytes(TRACES[0].tobytes())
    found, said = convert("d", "--raw", "i16", preexec_fn=few_descriptors)
    assert_array_equal(found["traces"], TRACES, strict=True)
    assert_array_equal(found["plaintexts"], TEXTS)
    assert "left out calibration, notes.txt, plot.png, t.3~" in said
    assert convert("d", "--raw", "i16", "--quiet")[1] == ""
    TRACES[7, 1:].tofile("d/t.7")
    refused("d", "--raw", "i16", naming=["d/t.7: has 19", "d/t.0 has 20"])


@pytest.mark.parametrize("name", ["i8", "u8", "i16", "u16", "i32", "f32", "f64"])
def test_one_raw_file(name):
    traces = (abs(TRACES) if name[0] == "u" else TRACES).astype(f"{name[0]}{int(name[1:]) // 8}")
    traces.tofile("all.bin")
    found, _ = convert("all.bin", "--raw", name, "--length", 20)
    assert_array_equal(found["traces"], traces, strict=True)


def test_raw_refusals():
    TRACES.tofile("all.bin")
    np.save("t.npy", TRACES)
    refused("all.bin", naming=["all.bin", "--raw"])
    refused("all.bin", "--raw", "i16", "--length", 7, naming=["all.bin", "row 342 is cut short"])
    refused("t.npy", "--raw", "i16", naming=["t.npy", "header"])
    refused("all.bin", "--raw", "i12", naming=["i12"], status=2)
    refused("all.bin", "--length", 7, naming=["--raw"], status=2)


@pytest.mark.parametrize("prefix", ["", "2019.05.01-", "attack_"])
def test_texts_and_key_beside_the_traces(folder, prefix):
    np.save(f"d/{prefix}traces.npy", TRACES)
    np.save(f"d/{prefix}textins.npy", TEXTS)
    np.save("d/key.npy", KEY_ROW)
    np.save("d/key_masks.npy", TEXTS)
    found, said = convert("d")
    assert_array_equal(found["traces"], TRACES)
    assert_array_equal(found["plaintexts"], TEXTS)
    assert_array_equal(found["key"], KEY_ROW)
    assert "left out key_masks.npy" in said


def test_numbered_texts_pair_with_their_traces(folder):
    for i in range(12):
        np.save(f"d/traces_{i}.npy", TRACES[10 * i : 10 * i + 10])
        np.save(f"d/pt_{i}.npy", TEXTS[10 * i : 10 * i + 10].astype(np.int64))
    for operands in [folder], sorted(folder.iterdir()):
        found, _ = convert(*operands)
        assert_array_equal(found["traces"], TRACES)
        assert_array_equal(found["plaintexts"], TEXTS)
    (folder / "pt_0.npy").rename(folder / "pt_12.npy")
    refused("d", naming=["cannot tell", "pt_1.npy"])


@pytest.mark.parametrize(
    ("names", "taken"),
    [
        (["monday", "tuesday"], 2),
        (["traces", "mean", "labels"], 1),
        (["t1", "t2", "average"], 2),
        (["trace_1", "trace_2", "mean_trace"], 2),
        (["a1", "a2", "b1", "b2"], None),
        (["traces", "traces_1", "traces_2"], None),
        (["C1Trace0", "C1Trace1", "C2Trace0", "C2Trace1"], None),
        (["C1Trace0", "C2Trace0"], None),
        (["attack_traces", "profiling_traces"], None),
    ],
)
def test_no_stray_array_passes_as_traces(names, taken):
    for name, trace in zip(names, TRACES, strict=False):
        np.save(f"d/{name}.npy", trace)
    if taken is None:
        refused("d", naming=["cannot tell"])
        return
    found, said = convert("d")
    assert_array_equal(found["traces"], TRACES[:taken])
    assert ("warning: d: left out" in said) == (taken < len(names))


def test_several_folders_make_one_set(folder):
    for name, rows in ("d/day2", slice(50)), ("d/day10", slice(50, None)):
        (folder.parent / name).mkdir()
        np.save(f"{name}/traces.npy", TRACES[rows])
        np.save(f"{name}/plaintexts.npy", TEXTS[rows])
    found, _ = convert("d/day10", "d/day2")
    assert_array_equal(found["traces"], TRACES)
    assert_array_equal(found["plaintexts"], TEXTS)
    refused("d", naming=["no trace files", "day2, day10"])
    refused("d/day2", "d/day2", naming=["twice"])


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ("i1", "u1", "i2"),
        ("u1", "u2", "u2"),
        ("i2", "u1", "i2"),
        ("u2", "i1", "i4"),
        ("u4", "u2", "u4"),
        ("u4", "i1", "f8"),
        ("f2", "u1", "f4"),
        ("i2", "f4", "f4"),
        ("u4", "f4", "f8"),
    ],
)
def test_differing_types_keep_their_values(first, second, both):
    parts = [TRACES.astype(first), TRACES[::-1].astype(second)]
    np.save("d/0.npy", parts[0])
    np.save("d/1.npy", parts[1])
    found, said = convert("d")
    assert_array_equal(found["traces"], np.vstack(parts).astype(both), strict=True)
    assert "warning" in said
    np.save("d/2.npy", TRACES[1:].astype("i8"))
    refused("d", naming=["d/2.npy", "int64"])


def test_texts_must_fit_each_file_and_not_only_the_total():
    np.savez("a.npz", traces=TRACES[:60], pt=TEXTS[:61])
    np.savez("b.npz", traces=TRACES[60:], pt=TEXTS[61:])
    refused("a.npz", "b.npz", naming=["a.npz:pt: has 61 rows"])
    np.savez("a.npz", traces=TRACES[:60])
    refused("a.npz", "b.npz", naming=["a.npz: has no plaintexts"])


def test_a_key_that_varies_between_files_is_seen():
    np.savez("a.npz", traces=TRACES[:60], pt=TEXTS[:60], key=KEY_ROW)
    np.savez("b.npz", traces=TRACES[60:], pt=TEXTS[60:], key=KEY_ROW[::-1])
    attack = ["attack", "a.npz", "b.npz", "--with", "cpa"]
    assert run_json(*attack)["key_origin"] == "varies"
    assert run_json(*attack, "--traces", "60:")["key_origin"] == "set"
    assert "which varies" in run(*attack, "--key", KEY.hex()).stderr


def test_groups():
    arrays = {"A/traces": TRACES, "A/metadata/plaintext": TEXTS, "B/traces": TRACES[:9]}
    np.savez("s.npz", **arrays, key=KEY_ROW)
    for name in "A", "/A/", "A/traces":
        found, _ = convert(f"s.npz:{name}")
        assert_array_equal(found["plaintexts"], TEXTS)
        assert_array_equal(found["key"], KEY_ROW)
    assert sorted(convert("s.npz:B")[0]) == ["key", "traces"]
    refused("s.npz", naming=["A/traces (120 x 20), B/traces (9 x 20)"])


def test_texts_and_key_in_columns():
    np.savez("s.npz", traces=TRACES, inputs=TEXTS.T, key=KEY_ROW[:, None])
    found, _ = convert("s.npz")
    assert_array_equal(found["plaintexts"], TEXTS)
    assert_array_equal(found["key"], KEY_ROW)


def test_convert_writes_a_part_with_the_given_texts_and_key():
    np.save("t.npy", TRACES)
    np.save("c.npy", TEXTS)
    found, _ = convert("t.npy", "--ciphertexts", "c.npy", "--key", KEY.hex(), "--traces", "5:9")
    assert_array_equal(found["traces"], TRACES[5:9])
    assert_array_equal(found["ciphertexts"], TEXTS[5:9])
    assert_array_equal(found["key"], KEY_ROW)
    refused("t.npy", "--traces", "5:121", naming=["t.npy: has 120 traces"])
    np.save("c.npy", TEXTS[1:])
    refused("t.npy", "--ciphertexts", "c.npy", naming=["c.npy: has 119 rows"])
    found, said = convert("t.npy", "--ciphertexts", "c.npy", "--skip-unusable")
    assert list(found) == ["traces"]
    assert "left out: c.npy" in said


def test_key_and_texts_are_checked_against_each_other():
    run("simulate", "hw", "--traces", 300, "--samples", 1, "-o", "s.npz")
    good = dict(np.load("s.npz"))
    plain, cipher = good["plaintexts"], good["ciphertexts"]

    def said(*arguments, **changes):
        np.savez("s.npz", **{**good, **changes})
        return convert("s.npz", "--quiet", *arguments)[1]

    assert said() == ""
    assert said("--key", good["key"].tobytes().hex()) == ""
    assert "swapped" in said(plaintexts=cipher, ciphertexts=plain)
    assert "ciphertext i+1" in said(ciphertexts=np.roll(cipher, 1, axis=0))
    assert "ciphertext i-1" in said(ciphertexts=np.delete(cipher, 150, 0)[[*range(299), 0]])
    assert "1 of 64 rows checked, first in row 299" in said(ciphertexts=cipher[[*range(299), 0]])
    assert "the set's key and the texts disagree" in said(key=KEY_ROW)
    wrong = said("--key", KEY.hex())
    assert "differs from the set's" in wrong
    assert "the given key and the texts disagree" in wrong


@pytest.mark.parametrize(
    ("cipher", "key", "plain", "encrypted"),
    [
        ("DES", "133457799bbcdff1", "0123456789abcdef", "85e813540f0ab405"),
        ("PRESENT", "00" * 10, "00" * 8, "5579c1387b228445"),
    ],
)
def test_other_ciphers_are_checked_too(cipher, key, plain, encrypted):
    texts = {"pt": [list(bytes.fromhex(plain))], "ct": [list(bytes.fromhex(encrypted))]}
    np.savez("s.npz", traces=TRACES[:1], **texts)
    assert convert("s.npz", "--key", key)[1] == ""
    assert f"{cipher} does not give" in convert("s.npz", "--key", "f" + key[1:])[1]


def test_a_folder_opens_its_project_and_protects_its_files(data):
    shutil.copytree(data / "traces" / "cw-project", "p", copy_function=shutil.copyfile)
    for path in "p", "p/Tutorial_B5_data/traces":
        assert convert(path)[0]["traces"].shape == (50, 5000)  # the array has a 51st row
    for array in "traces", "textin", "textout", "keylist":
        (path,) = Path("p").rglob(f"*{array}.npy")
        assert_refused("attack", "p", "--save-scores", path, naming=[path, "overwrite"])


def test_no_input_is_overwritten(folder):
    for name in "d/0.npz", "elsewhere.npz":
        np.savez(name, traces=TRACES, pt=TEXTS)
    (folder / "1.npz").symlink_to("../elsewhere.npz")
    before = (folder / "0.npz").read_bytes(), (folder / "1.npz").read_bytes()
    for command, option in ("convert", "-o"), ("attack", "--save-scores"):
        for output in "d/0.npz", "d/../d/1.npz", "elsewhere.npz":
            assert_refused(command, "d", option, output, naming=[output, "overwrite"])
    given = ["d/0.npz", "--ciphertexts", "elsewhere.npz:pt"]
    assert_refused("convert", *given, "-o", "elsewhere.npz", naming=["overwrite"])
    table = ["d/0.npz", "--model", "table:elsewhere.npz"]
    assert_refused("attack", *table, "--save-scores", "elsewhere.npz", naming=["overwrite"])
    assert ((folder / "0.npz").read_bytes(), (folder / "1.npz").read_bytes()) == before


def test_an_earlier_output_in_the_folder_is_replaced():
    np.save("d/traces.npy", TRACES)
    np.save("d/plaintexts.npy", TEXTS)
    np.save("p.npy", TEXTS)
    attack = ["attack", "d", "--with", "cpa", "--save-scores"]
    Path("d/scores.npy").write_text("earlier")
    run(*attack, "d/scores.npy")
    assert np.load("d/scores.npy").shape == (1, 16, 256)
    assert_refused(*attack, "d/plaintexts.npy", "--plaintexts", "p.npy", naming=["overwrite"])


def test_files_without_numbers_keep_their_order():
    names = ["mon.npy", "tue.npy", "fri.npy"]
    for name, part in zip(names, np.split(TRACES, 3), strict=True):
        np.save(f"d/{name}", part)
    np.save("p.npy", TEXTS)
    found, said = convert(*(f"d/{name}" for name in names), "--plaintexts", "p.npy", "--quiet")
    assert_array_equal(found["traces"], TRACES)
    assert said == ""
    refused("d", "--plaintexts", "p.npy", naming=["not of one numbered series"])
    refused("d/mon.npy", "d/tue.npy", "./d/mon.npy", naming=["mon.npy", "twice"])


def test_a_gap_in_a_series_with_shared_texts(folder):
    for i in range(12):
        np.save(f"d/trace_{i}.npy", TRACES[i])
    np.save("d/plaintexts.npy", TEXTS[:12])
    assert convert("d", "--quiet")[1] == ""
    (folder / "trace_5.npy").rename(folder / "trace_12.npy")
    refused("d", naming=["trace_6.npy comes after d/trace_4.npy, with a gap", "--in-order"])
    found, _ = convert("d", "--in-order")
    assert_array_equal(found["traces"], TRACES[[*range(5), *range(6, 12), 5]])


@pytest.mark.parametrize("name", ["t_{:x}.npy", "trace{:02X}.npy", "0x{:08x}.npy"])
def test_a_series_that_counts_in_hex(folder, name):
    for i, trace in enumerate(TRACES):
        np.save(folder / name.format(i + 3), trace)
    np.save("p.npy", TEXTS)
    for operands in [folder], sorted(folder.iterdir()):
        assert_array_equal(convert(*operands, "--plaintexts", "p.npy")[0]["traces"], TRACES)
    (folder / name.format(5)).rename(folder / name.format(200))
    refused(*sorted(folder.iterdir()), "--plaintexts", "p.npy", naming=["--in-order"])


def test_files_named_by_their_texts_have_no_order():
    for trace, text in zip(TRACES, TEXTS, strict=True):
        np.save(f"d/t_{text.tobytes().hex()}.npy", trace)
    np.save("p.npy", TEXTS)
    refused("d", "--plaintexts", "p.npy", naming=["not of one numbered series"])


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize(("right", "wrong"), ["ui", "iu"])
def test_raw_samples_of_the_other_sign(right, wrong, bits):
    middle = 2 ** (bits - 1) if right == "u" else 0
    samples = (TRACES.astype(np.int64) // 200 + middle).astype(f"{right}{bits // 8}")
    samples.tofile("all.bin")
    for i, trace in enumerate(samples):
        trace.tofile(f"d/t.{i}")
    word = {"i": "--signed", "u": "--unsigned"}
    for files in ["all.bin", "--length", 20], ["d"]:
        assert_array_equal(convert(*files, "--raw", f"{right}{bits}")[0]["traces"], samples)
        misread = [*files, "--raw", f"{wrong}{bits}"]
        refused(*misread, naming=[f"try --raw {right}{bits}", word[wrong]])
        convert(*misread, word[wrong])
    refused(*misread, word[right], naming=["contradicts"], status=2)


@pytest.mark.parametrize("header", ["a;b;c", "A,B,C", "x;a;b"])
def test_columns_named_by_letters(header):
    np.savetxt("t.csv", TRACES[:, :3] / 4, delimiter=header[1], header=header, comments="")
    assert_array_equal(convert("t.csv")[0]["traces"], TRACES[:, :3] / 4)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_file_under_two_names_never_counts_twice(folder, link):
    for i in 0, 1:
        np.save(folder / f"t{i}.npy", TRACES[i])
    link(folder / "t2.npy", (folder / "t1.npy").resolve())
    refused("d", naming=["t1.npy and d/t2.npy", "twice"])


def test_a_file_beside_its_folder_never_counts_twice(folder):
    for i in 0, 1:
        np.save(folder / f"t{i}.npy", TRACES[i])
    refused("d", "d/t1.npy", naming=["d/t1.npy", "twice"])


def test_a_converted_copy_never_counts_twice(folder):
    np.savez(folder / "monday.npz", traces=TRACES[:60], pt=TEXTS[:60])
    np.savez(folder / "tuesday.npz", traces=TRACES[60:], pt=TEXTS[60:])
    assert_refused("convert", "d/", "-o", "d/all.npz", "--quiet", naming=["d/all.npz", "twice"])
    assert not (folder / "all.npz").exists()
    run("convert", *sorted(folder.iterdir()), "-o", "d/all.npz")
    assert_refused("attack", "d", naming=["all.npz and d/monday.npz", "twice"])


@pytest.mark.parametrize("copy", ["copy.npz", "copy.h5"])
def test_convert_keeps_the_groups(copy):
    groups = TEXTS[:, 0] % 2
    np.savez("s.npz", traces=TRACES, groups=groups)
    run("convert", "s.npz", "--traces", "10:90", "-o", copy)
    assert_array_equal(convert(copy)[0]["groups"].ravel(), groups[10:90])


def test_too_few_traces_get_no_hint_about_columns():
    np.savez("s.npz", traces=TRACES[1:], pt=TEXTS)
    assert "columns" not in assert_refused("attack", "s.npz", naming=["119 traces"])
