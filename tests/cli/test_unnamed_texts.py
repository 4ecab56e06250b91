"""Texts and keys in file names, in an index, and in columns without a header."""

import numpy as np
import pytest

import ciphers
from attacks import KEY, leaky_set
from support import assert_refused, run, run_json

TRACES, PLAIN = leaky_set(60, noise=0.3)
TRACES = np.round(TRACES * 40 - 200).astype(np.int16)
CIPHER = ciphers.aes(KEY, PLAIN)[0]


def fill(form, row):
    texts = {"p": PLAIN[row], "c": CIPHER[row], "k": KEY}
    samples = ",".join(map(str, TRACES[row]))
    return form.format(n=row, s=samples, **{name: bytes(t).hex() for name, t in texts.items()})


def write_lines(path, form, rows=range(60), header=""):
    path.write_text(header + "".join(fill(form, row) + "\n" for row in rows))
    return path


def write_folder(folder, form="t{n}.csv", rows=range(60)):
    folder.mkdir()
    for row in rows:
        (folder / fill(form, row)).write_text("".join(f"{value}\n" for value in TRACES[row]))
    return folder


@pytest.fixture
def check(tmp_path):
    """Each trace must have its own texts, in whatever order the files come."""

    def convert(*arguments, holds="pck"):
        run("convert", *arguments, "-o", tmp_path / "out.npz")
        found = np.load(tmp_path / "out.npz")
        rows = [TRACES.tolist().index(trace) for trace in found["traces"].tolist()]
        assert sorted(rows) == list(range(60))
        wanted = {"plaintexts": PLAIN[rows], "ciphertexts": CIPHER[rows], "key": list(KEY)}
        for letter, (name, values) in zip("pck", wanted.items(), strict=True):
            assert (name in found) == (letter in holds), name
            assert letter not in holds or np.all(found[name] == values), name

    return convert


@pytest.mark.parametrize(
    ("form", "holds"),
    [
        ("wave_2020-01-01_n={n}_k={k}_m={p}_c={c}.csv", "pck"),
        ("key={k}_pti={p}_cto={c}.csv", "pck"),
        ("pt_{p}_ct_0x{c}.txt", "pc"),
        ("trace-{n}-Plaintext-{p}.csv", "p"),
        ("{c}_{k}_{p}.csv", "pck"),
        ("a={c}_m={k}_p={p}.csv", "pck"),
    ],
)
def test_texts_in_names(form, holds, tmp_path, check):
    check(write_folder(tmp_path / "waves", form), holds=holds)


def test_names_that_leave_it_open(tmp_path, check):
    folder = write_folder(tmp_path / "waves", "t_x={c}_{p}.csv")
    assert_refused("attack", folder, naming=["--key", "names:text1 to names:text2"])
    assert_refused("attack", folder, "--key", "00" * 16, naming=["no built-in cipher"])
    assert_refused("attack", folder, "--plaintexts", "names:y", naming=['no text "y"'])
    check(folder, holds="")
    assert "names:text1" in run("info", folder).stderr
    check(folder, "--key", KEY.hex())
    check(folder, "--plaintexts", "names:text2", "--ciphertexts", "names:x", holds="pc")


def test_a_name_without_the_text_of_the_others(tmp_path):
    folder = write_folder(tmp_path / "waves", "t{n}_m={p}.csv")
    short = fill("t7_m={p}", 7)[:-1] + ".csv"
    (folder / fill("t7_m={p}.csv", 7)).rename(folder / short)
    assert f"{short}: has no plaintexts" in run("attack", folder, status=1).stderr


SHUFFLED = np.random.default_rng(1).permutation(60)
DPA = "{k} {p} {c} 0 00000 t{n}.csv.bz2"


@pytest.mark.parametrize(
    ("place", "header", "form", "holds"),
    [
        ("waves/index.txt", "", DPA, "pck"),
        ("dpav4_rsm_index", "", "{k} {p} {c} 0123456789abcdef 00000 t{n}.csv", "pck"),
        ("waves/Index.csv", "file,ciphertext,plaintext\n", "C:\\run\\t{n}.csv,{c},{p}", "pc"),
        ("waves/index.tsv", "plaintext\tFile name\n", "{p}\tt{n}", "p"),
    ],
)
def test_an_index_is_found_and_goes_by_names(place, header, form, holds, tmp_path, check):
    folder = write_folder(tmp_path / "waves")
    write_lines(tmp_path / place, form, SHUFFLED, header)
    check(folder, holds=holds)


def test_an_index_that_is_given(tmp_path, check):
    folder = write_folder(tmp_path / "waves")
    index = write_lines(tmp_path / "list.txt", DPA, SHUFFLED)
    check(folder, "--plaintexts", index)
    check(*folder.iterdir(), "--ciphertexts", index)
    write_lines(index, "t{n}.csv;{c};{p}", SHUFFLED)
    assert_refused("attack", folder, "--plaintexts", index, naming=["text1", "text2"])
    check(folder, "--plaintexts", f"{index}:text2", holds="p")
    check(folder, "--plaintexts", write_lines(index, "{p} t{n}.csv", SHUFFLED), holds="p")
    check(folder, "--plaintexts", write_lines(index, "{k} {c} {p}"), holds="p")


def test_an_index_that_does_not_fit(tmp_path):
    folder, other = write_folder(tmp_path / "waves"), write_folder(tmp_path / "other", rows=[3])
    index = write_lines(tmp_path / "index.txt", DPA)
    assert_refused("attack", folder, naming=["index.txt is the index of these", "--plaintexts"])
    given = ["--plaintexts", index]
    assert_refused("attack", folder, other, *given, naming=["line 4 fits both"])
    write_lines(index, DPA, range(1, 60))
    assert_refused("attack", folder, *given, naming=["no row for", "t0.csv"])
    write_lines(index, DPA, [*range(60), 5])
    assert_refused("attack", folder, *given, naming=["lines 6 and 61 both name t5.csv"])


@pytest.mark.parametrize("form", ["{p},{c},{s}", "{n},0x{c},0x{p},{s}", "{s},{c},{k},{p}"])
def test_columns_of_texts(form, tmp_path, check):
    path = write_lines(tmp_path / "capture.csv", form)
    check(path, *([] if "k" in form else ["--key", KEY.hex()]))


def test_columns_that_leave_it_open(tmp_path, check):
    path = write_lines(tmp_path / "capture.csv", "{c},{p},{s}")
    assert_refused("attack", path, naming=["--key", f"{path}:text2"])
    assert run_json("info", path)["samples"] == TRACES.shape[1]
    check(path, "--plaintexts", f"{path}:text2", holds="p")
    path.write_text("zz" + path.read_text()[2:])
    assert_refused("attack", path, "--key", KEY.hex(), naming=["line 1: 'zz"])
    write_lines(path, "{c},{s}")
    assert_refused("attack", path, "--key", KEY.hex(), naming=["text1 as --plaintexts or as"])
    check(path, "--ciphertexts", f"{path}:text1", holds="c")
    assert_refused("attack", write_lines(path, "{p},{c}"), naming=["no samples"])


def test_columns_of_bytes(tmp_path, check):
    path = tmp_path / "capture.csv"
    np.savetxt(path, np.hstack([CIPHER, PLAIN, TRACES]), "%d", ",")
    check(path, "--key", KEY.hex())
    assert_refused("info", path, naming=["first 32 columns hold bytes", "--key"])


@pytest.mark.parametrize(("cipher", "size"), [(ciphers.des, 8), (ciphers.present, 10)])
def test_every_cipher_settles_it(cipher, size, tmp_path):
    plain = PLAIN[:9, :8]
    rows = zip(cipher(KEY[:size], plain)[0], plain, strict=True)
    lines = [f"{bytes(c).hex()} {KEY[:size].hex()} {bytes(p).hex()} 1 2 3\n" for c, p in rows]
    (tmp_path / "t.txt").write_text("".join(lines))
    run("convert", tmp_path / "t.txt", "-o", tmp_path / "out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["plaintexts"], plain)


def test_a_folder_without_texts_is_refused_before_it_is_parsed(tmp_path):
    folder = write_folder(tmp_path / "waves", rows=range(3))
    (folder / "t1.csv").write_text("1\n2\n3x\n")
    assert_refused("attack", folder, naming=["holds no plaintexts or ciphertexts"])
    assert_refused("info", folder, naming=["t1.csv", "3x"])
