"""Texts and keys in file names, in an index, and in columns without a header."""

import h5py
import numpy as np
import pytest
import scipy.io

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
        ("t{n}-PT{p}.csv", "p"),
        ("t{n}_ct_{c}_ch2.csv", "c"),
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


@pytest.mark.parametrize("form", ["t{n}_pt={p}_ch@.csv", "Channel_0@_t{n}.csv", "t{n}-C@.csv"])
def test_two_channels_are_not_joined(form, tmp_path):
    folder = write_folder(tmp_path / "waves", form.replace("@", "1"), range(3))
    for path in write_folder(tmp_path / "more", form.replace("@", "2"), range(3)).iterdir():
        path.rename(folder / path.name)
    assert_refused("info", folder, naming=["name the files"])
    assert_refused("info", *folder.iterdir(), naming=["two channels", "--in-order"])
    assert run_json("info", *folder.iterdir(), "--in-order")["traces"] == 6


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


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("trace,plaintext\n", "t{n},{p}"),
        ("file,plaintext\n", "{n},{p}"),
        ("plaintext,Trace ID\n", "{p},{n:03}"),
        (",plaintext\n", "{n},{p}"),
        ("", "{n},{k},{p},{c}"),
    ],
)
def test_numbered_rows_must_follow_the_files(header, form, tmp_path, check):
    folder, texts = write_folder(tmp_path / "waves"), tmp_path / "plaintexts.csv"
    check(folder, "--plaintexts", write_lines(texts, form, header=header), holds="p")
    write_lines(texts, form, sorted(range(60), key=str), header)
    assert_refused("attack", folder, "--plaintexts", texts, naming=["comes after", "--in-order"])
    run("info", folder, "--plaintexts", texts, "--in-order")
    texts.rename(folder / texts.name)
    assert "comes after" in run("attack", folder, status=1).stderr


def test_an_index_beside_the_only_folder(tmp_path, check):
    (tmp_path / "set").mkdir()
    write_folder(tmp_path / "set" / "packed")
    write_lines(tmp_path / "set" / "index.txt", DPA, SHUFFLED)
    write_lines(tmp_path / "set" / "p.txt", "{p}")
    check(tmp_path / "set")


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
    assert_refused("info", path, naming=["capture.csv:32:", "--key"])


COUNT = np.arange(60)[:, None]


@pytest.mark.parametrize(
    ("parts", "style"),
    [
        ([COUNT, PLAIN, CIPHER, TRACES], "%d"),
        ([COUNT + 1000, COUNT % 2, PLAIN, CIPHER, TRACES], "%.18e"),
        ([TRACES, CIPHER, PLAIN, COUNT], "%d"),
    ],
)
def test_the_key_finds_bytes_at_either_end(parts, style, tmp_path, check):
    path = tmp_path / "capture.csv"
    np.savetxt(path, np.hstack(parts), style, ",")
    check(path, "--key", KEY.hex())
    assert_refused("info", path, naming=["may hold texts", "--key"])


@pytest.mark.parametrize(
    ("parts", "samples", "texts"),
    [([PLAIN, TRACES], 16, 0), ([COUNT, PLAIN, TRACES], 17, 1), ([TRACES, PLAIN], 0, -16)],
)
def test_ranges_count_the_columns_of_the_file(parts, samples, texts, tmp_path, check):
    path, table = tmp_path / "capture.csv", np.hstack(parts)
    np.savetxt(path, table, "%d", ",")
    traces, texts = f"{path}:{samples}:{samples + TRACES.shape[1]}", texts % table.shape[1]
    refusal = run("attack", path, "--key", KEY.hex(), status=1).stderr
    assert traces in refusal
    assert "--key" not in refusal
    check(traces, "--plaintexts", f"{path}:{texts}:{texts + 16}", holds="p")


def test_a_column_of_groups_is_no_sample(tmp_path, check):
    path = tmp_path / "capture.csv"
    path.write_text("".join(fill(f"{{p}},{{c}},{n % 2},{{s}}\n", n) for n in range(60)))
    traces = f"{path}:3:{3 + TRACES.shape[1]}"
    assert_refused("ttest", path, naming=["texts or groups", traces])
    check(traces, "--key", KEY.hex())
    assert "no leak found in 60 traces" in run("ttest", traces, "--groups", f"{path}:2:3").stdout


@pytest.mark.parametrize(("mean", "noise"), [(128, 20), (128, 40), (128, 60), (0.5, 0.2), (20, 9)])
def test_samples_that_are_mostly_bytes_stay_samples(mean, noise, tmp_path):
    values = np.random.default_rng(2).normal(mean, noise, (60, 100)).round()
    np.savetxt(tmp_path / "t.csv", values, "%d", ",")
    assert run_json("info", tmp_path / "t.csv")["samples"] == 100


def test_a_column_and_its_text_in_each_file(tmp_path, check):
    for name in "mat", "h5":
        (tmp_path / name).mkdir()
    for n, (trace, text) in enumerate(zip(TRACES, PLAIN, strict=True)):
        scipy.io.savemat(tmp_path / f"mat/t{n}.mat", {"trace": trace, "x": text}, oned_as="column")
        with h5py.File(tmp_path / f"h5/t{n}.h5", "w") as file:
            file["trace"] = trace[:, None]
            file.attrs["plaintext"] = bytes(text).hex()
    check(tmp_path / "mat", "--plaintexts", tmp_path / "mat:x", holds="p")
    check(tmp_path / "h5", holds="p")


def test_a_channel_goes_by_its_name_without_the_unit(tmp_path, check):
    for n, trace in enumerate(TRACES):
        rows = "".join(f"{time},1.5,{value}\n" for time, value in enumerate(trace))
        (tmp_path / f"c{n}.csv").write_text("Time,CH1 (V),CH2 (V)\n" + rows)
    texts = write_lines(tmp_path / "p.txt", "{p}")
    check(tmp_path / "*.csv:CH2", "--plaintexts", texts, holds="p")


def test_eight_bytes_are_of_no_cipher_until_the_user_says(tmp_path):
    np.savez(tmp_path / "set.npz", traces=TRACES, plaintexts=PLAIN[:, :8])
    job = [tmp_path / "set.npz", "--subkeys", "0:8", "--key", KEY.hex()]
    assert_refused("attack", *job, naming=["--target aes-sbox"])
    subkeys = run_json("attack", *job, "--target", "aes-sbox")["results"][0]["subkeys"]
    assert [subkey["best"] for subkey in subkeys] == list(KEY[:8])
    assert_refused("snr", *job, naming=["--target aes-sbox"])
    assert "a leak in 8 of 8" in run("snr", *job, "--target", "aes-sbox").stdout


def test_a_file_with_a_key_for_each_trace(tmp_path):
    changes = CIPHER ^ CIPHER[0]
    np.savez(tmp_path / "set.npz", traces=TRACES, plaintexts=PLAIN ^ changes)
    np.save(tmp_path / "keys.npy", changes ^ np.frombuffer(KEY, np.uint8))
    job = ["attack", tmp_path / "set.npz", "--key", tmp_path / "keys.npy"]
    found = run_json(*job)
    assert found["key_origin"] == "varies"
    assert [subkey["best"] for subkey in found["results"][0]["subkeys"]] == list(KEY)
    np.save(tmp_path / "keys.npy", changes[:59])
    assert_refused(*job, naming=["keys differ"])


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
