"""Score tables in text give the same rank as the array, or a refusal that names the line."""

import math

import numpy as np
import pytest

from support import assert_refused, run, run_json

SCORES = np.round(np.random.default_rng(2).normal(-60, 20, (4, 16)), 4)
SCORES[1, 0] = SCORES[2, 15] = -np.inf
OPTIONS = ["--scores", "log", "--key", "3,14,1,9", "--method", "exact"]
NUMBERS = [str(guess) for guess in range(16)]
NAMES = [f"guess_{guess}" for guess in range(16)]


def table(separator=",", cell="{}", header=None, label=None, end="\n"):
    rows = [[cell.format(score) for score in row] for row in SCORES.tolist()]
    if label is not None:
        rows = [[label.format(index), *row] for index, row in enumerate(rows)]
    return "".join(separator.join(row) + end for row in ([header] if header else []) + rows)


def commas(text):
    return text.replace(".", ",")


VARIANTS = {
    "comma": table(),
    "comma and space": table(", "),
    "comma and tab": table(",\t"),
    "semicolon": table(";"),
    "decimal comma": commas(table(";")),
    "tab": table("\t"),
    "tab, decimal comma": commas(table("\t")),
    "aligned": table(" ", "{:12.4f}"),
    "spaces, decimal comma": commas(table(" ")),
    "quoted": table(cell='"{}"'),
    "quoted decimal comma": commas(table(cell='"{}"')),
    "exponents": table(" ", "{:.18e}"),
    "upper case": table(cell="{:.6E}"),
    "unicode": table().replace("-", "\u2212").replace("inf", "\u221e"),
    "trailing separators": table(end=",,\n"),
    "empty first column": table(label=""),
    "crlf": table(end="\r\n"),
    "cr": table(end="\r"),
    "no last newline": table().strip(),
    "empty rows": table(";", end="\n\n;;;\n  \n"),
    "comments": "# 1,2,3\n% a\n" + table(end="\n// b\n"),
    "title": "Attack 3; board 2, 5000 traces\ntraces,5000\n\n" + table(),
    "title over spaces": 'Scores, 3.5" probe\nRun 7\n' + table(" "),
    "shape": "4 16\n" + table(" "),
    "shape over commas": "4 16\n" + table(header=NAMES),
    "named header": table(header=NAMES),
    "a name is missing": table(header=[*NAMES[:5], "", *NAMES[6:]]),
    "hex header": table(header=[f"0x{guess:02x}" for guess in range(16)]),
    "pandas": table(header=["", *NUMBERS], label="{}"),
    "pandas, no index": table(header=NUMBERS),
    "pandas, no header": table(label="{}"),
    "pandas, named index": table(header=["byte", *NUMBERS], label="1{}"),
    "pandas, printed": table("  ", header=NUMBERS, label="{}"),
    "named columns and index": table(header=["byte", *NAMES], label="{}"),
    "labels": table(label="byte {}"),
    "labels and header": table(header=["subkey", *NUMBERS], label="k{}"),
    "labels with a number": table(" ", label="byte {}"),
}
ENCODED = {
    "byte-order mark": table().encode("utf-8-sig"),
    "utf-16": table("\t", end="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + "\U0001f511" * 40000 + "\n" + table()).encode("utf-16-be"),
    "latin-1": ("Schl\xfcssel\n" + table()).encode("latin-1"),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    path = tmp_path_factory.mktemp("array") / "t.npy"
    np.save(path, SCORES)
    return run_json("rank", path, *OPTIONS)


@pytest.fixture
def write(tmp_path):
    def write_file(text):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.mark.parametrize("name", [*VARIANTS, *ENCODED])
def test_same_as_the_array(name, write, expected):
    assert run_json("rank", write((VARIANTS | ENCODED)[name]), *OPTIONS) == expected


def test_from_a_pipe(expected):
    assert run_json("rank", "/dev/stdin", *OPTIONS, input=table()) == expected


@pytest.mark.parametrize(
    ("text", "key", "rank"),
    [
        ("1,2\n3,4\n", "1,0", 3),
        ("0,1,2\n0,1,2\n", "1,1", 6),
        ("0 1\n1 0\n", "1,1", 3),
        ("0,5\n1,5;2,5;0,25\n", "0,0", 2),
        ("1 2\n3 4 5\n7\n", "1,1,0", 5),
        ("1,234;2,345\n5,678;1,000\n", "1,1", 2),
    ],
)
def test_small_and_ragged_tables(text, key, rank, write):
    result = run_json("rank", write(text), "--scores", "cost", "--key", key)
    assert result["log2_lower"] == pytest.approx(math.log2(rank))


def test_long_rows_and_the_size_in_the_summary(write):
    costs = np.random.default_rng(3).random(30000)
    path = write("title\n" + ",".join(map(repr, costs.tolist())) + "\n0.5,inf\n")
    options = ["--scores", "cost", "--key", "29999,0"]
    result = run_json("rank", path, *options, "--method", "exact")
    assert result["log2_lower"] == pytest.approx(math.log2((costs <= costs[-1]).sum()))
    assert "2 rows of 2 to 30000 scores, from line 2" in run("rank", path, *options).stdout


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        ("0.1,oops,0.3\n0.4,0.5,0.6\n", ["line 1", "column 1", "'oops'", "#"]),
        ("x,0.2,0.3\n0.4,0.5,0.6\n", ["line 1", "'x'"]),
        ("#NUM!,0.2,0.3\n0.4,0.5,0.6\n", ["line 1", "'#NUM!'"]),
        ("NA,NA,0.3\n0.4,0.5,0.6\n", ["line 1", "'NA'"]),
        ("a,b,c\r\n\r\n0.1,0.2,0.3\r\n0.4,,0.6\r\n", ["line 4 (row 1, column 1)", "empty"]),
        (",0.2,0.3\n0.4,0.5,0.6\n", ["line 1", "column 0", "empty"]),
        ("0.1 0.2\n0.4,0.5,0.6\n", ["line 1", "'0.1 0.2'"]),
        ('0.1,0.2,0.3\n0.4,"5,6\n', ["line 2", "'\"5'"]),
        ("0.1,0.2,0.3\n0.4,0.5,NaN\n", ["row 1, column 2", "NaN"]),
        ("0.1,0.2\n0.4,1e-400\n", ["line 2", "'1e-400'", "logarithms"]),
        ("1,234\n5,678\n", ["line 1", "'1,234'", "semicolons"]),
        ("0,25,0,75\n0,5,0,5\n", ["line 1", "'0,25'", "semicolons"]),
        ("1,05,2,5\n3,5,4,5\n", ["line 1", "'05'", "semicolons"]),
        ("1,234.5,987.5,12.5\n3.5,2.5,1.5\n", ["line 1", "'1,234.5'", "thousands"]),
        ("-1,234.5,-2,345.5\n-3,456.5,-1,111.5\n", ["line 1", "'-1,234.5'", "thousands"]),
        ("5,98,7\n8,12,345,6\n9,8,7\n", ["line 2", "'12,345'", "thousands"]),
        (commas(table(cell="{:.1f}")).replace("-", "").replace("inf", "70,0"), ["semicolons"]),
        ("0,5,7\n1,3,9\n", ["line 1", "may number the rows"]),
        ("1,234;987\n5;6\n", ["line 1", "'1,234'", "thousands"]),
        ("1.234;987\n5;6\n", ["line 1", "'1.234'", "thousands"]),
        ("0.5;0.25\n0,5;1\n", ["line 2", "'0,5'", "'0.5'"]),
        ("0,0.5,0.25\n1,0.5,0.75\n", ["line 1", "may number the rows", "'0.0'"]),
        ("0,1,2\n0.5,0.2,0.3\n0.1,0.2,0.7\n", ["line 1", "may be a header"]),
        ("g0,g10,g2\n0.5,0.2,0.3\n0.1,0.2,0.7\n", ["line 1", "'g2' is out of order"]),
        ("g0,g1,byte\n0.5,0.2,0\n0.1,0.2,1\n", ["line 1", "'byte' is out of order"]),
        ("g0,g1,g2\n0.5,0.2,\n0.1,0.2,\n", ["line 1 names 3 columns"]),
        ("k10,0.5,0.2\nk2,0.1,0.2\n", ["line 2", "'k2' is out of order"]),
        ("k0,0.5,0.2\nk1,0.1,0.2\nTotal,0.6,0.4\n", ["line 3", "'Total'", "remove it"]),
        ("p,p.1,p.2\n0.5,0.2,0.3\n0.1,0.2,0.7\n", ["line 2", "a label or a value"]),
        ("[0.5,0.2]\n[0.1,0.2]\n", ["line 1", "'[0.5'"]),
        ("2 3\n0.5 0.2 0.3\n", ["line 1", "2 x 3"]),
        ("2 3\n0.5 0.2 0.3\n0.1 0.2\n", ["line 3", "2 x 3"]),
        ("only words\n\n", ["no row of numbers"]),
        pytest.param("1.5,2\n" * 5000, ["4096 rows"], id="too many rows"),
        ("1,2\n3,4\n".encode("utf-16-le"), ["line 1", "UTF-16"]),
        ("1,2\n3,4\n".encode("utf-16")[:-1], ["byte 16", "UTF-16"]),
    ],
)
def test_refusals(text, naming, write):
    path = write(text)
    assert_refused("rank", path, "--scores", "cost", "--key", "0,1", naming=[path, *naming])
