"""Traces, texts and keys in text have the values of the arrays, or are refused by their line."""

import io

import numpy as np
import pytest

from support import assert_refused, run, run_json

RANDOM = np.random.default_rng(5)
COUNT, SAMPLES = 40, 24
WHOLE = RANDOM.integers(-900, 900, (COUNT, SAMPLES)).astype(np.int16)
VOLTS = WHOLE / 1000
TEXTS = RANDOM.integers(0, 256, (COUNT, 16), dtype=np.uint8)
KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
NUMBERS = [str(sample) for sample in range(SAMPLES)]
TRACE = RANDOM.integers(-900, 900, 300) / 1000


def names(stem, count):
    return [stem.format(index) for index in range(count)]


def table(values, separator=",", cell="{}", header=None, before=None, end="\n"):
    rows = [[cell.format(value) for value in row] for row in values.tolist()]
    if before:
        rows = [[*before(index), *row] for index, row in enumerate(rows)]
    return "".join(separator.join(row) + end for row in ([header] if header else []) + rows)


def numbered(index):
    return [str(index)]


def savetxt(values):
    out = io.StringIO()
    np.savetxt(out, values)
    return out.getvalue()


def edit_line(text, number, change):
    lines = text.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="t.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def converted(tmp_path):
    def convert(*arguments):
        run("convert", *arguments, "-o", tmp_path / "out.npz")
        return np.load(tmp_path / "out.npz")

    return convert


@pytest.fixture
def traces(tmp_path):
    np.save(tmp_path / "traces.npy", WHOLE)
    return tmp_path / "traces.npy"


def test_numbers_are_rounded_as_python_rounds_them(write, converted):
    """Also those that lie on, just above and just below the middle between two doubles."""
    random = np.random.default_rng(6)
    doubles = random.normal(size=3000) * 10.0 ** random.integers(-14, 20, 3000)
    cells = [f"{value:.{random.integers(10, 22)}e}" for value in doubles]
    cells += [repr(value) for value in doubles.tolist()]
    for whole in random.integers(2**52, 2**53, 1000).tolist():
        cells += [f"{whole}.5", f"{whole}.501", f"{whole}.499"]
        cells += [f"0.000{whole}5", f"-{whole // 2}.25", f"{whole // 4}.375"]
    cells += ["0." + "0" * 25, "0" * 22 + "1.5", "9999999999999999999e-27", "1e-27"]
    wanted = [float(cell) for cell in cells]
    for separator in ";\n", ";":
        assert converted(write(separator.join(cells) + "\n"))["traces"].tolist() == [wanted]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "naming"),
    [
        ("0.9e-6;0,25", "use one decimal mark"),
        ("0.9e-6;0.25;1", "has 3 columns"),
        ("0.9e-6;1e-400", "beyond the range"),
        ("0.1e-6;0.25", "the time goes back"),
    ],
)
def test_a_fault_far_down_a_capture(line, naming, end, write):
    lines = [f"{time}.0e-9;0.25" for time in range(2000)]
    lines[900] = line
    assert_refused("info", write(end.join(lines)), naming=["line 901", naming])


def test_long_rows_that_threads_share(write, converted):
    values = np.random.default_rng(7).integers(-900, 900, (1000, 300))
    lines = table(values, before=numbered).splitlines()
    lines[700] += "\n\n# a pause"
    lines[800] = lines[800].replace(",", " ,")
    np.testing.assert_array_equal(converted(write("\r\n".join(lines)))["traces"], values)
    lines[900] += ",1"
    assert_refused("info", write("\n".join(lines)), naming=["line 903 has 302 columns"])


FORMS = {
    "plain": table,
    "decimal comma": lambda values: table(values, ";").replace(".", ","),
    "tabs, crlf": lambda values: table(values, "\t", end="\r\n"),
    "savetxt": savetxt,
    "byte-order mark": lambda values: table(values).encode("utf-8-sig"),
    "utf-16": lambda values: table(values, "\t").encode("utf-16"),
    "blank lines": lambda values: table(values, end=",\n\n,,\n"),
    "no last newline": lambda values: table(values).strip(),
    "markdown": lambda values: f"```csv\n{table(values)}```\n",
    "title": lambda values: "Traces for key 3\n2024-05-06\nrate 5e9\n" + table(values, " "),
    "key in a title": lambda values: f"key,{KEY.hex()}\n" + table(values),
    "shape": lambda values: f"{COUNT} {SAMPLES}\n" + table(values, " "),
    "header": lambda values: table(values, header=names("s{}", SAMPLES)),
    "points": lambda values: table(
        values, header=["id", "group", *names("t{}", SAMPLES)], before=lambda i: [f"{7 * i}", "a"]
    ),
    "pandas": lambda values: table(values, header=["", *NUMBERS], before=numbered),
    "pandas, no index": lambda values: table(values, header=NUMBERS),
    "pandas, no header": lambda values: table(values, before=numbered),
    "labels": lambda values: table(values, before=lambda index: [f"trace {index}"]),
}


@pytest.mark.parametrize("values", [WHOLE, VOLTS], ids=["whole", "volts"])
@pytest.mark.parametrize("form", FORMS)
def test_one_trace_a_row(form, values, write, converted):
    np.testing.assert_array_equal(converted(write(FORMS[form](values)))["traces"], values)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"])
def test_the_type_follows_from_all_rows(dtype, write, converted):
    values = RANDOM.integers(0, 100, (300, 40)).astype(dtype)
    values[-1, :2] = (0.1, 7) if dtype[0] == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    read = converted(write(table(values)))["traces"]
    assert read.dtype == dtype
    np.testing.assert_array_equal(read, values)


@pytest.mark.parametrize("columns", [1, 300])
@pytest.mark.parametrize(
    ("later", "dtype"),
    [([200, 40_000], "u2"), ([-300, 2**24 + 1], "i4"), ([-300, 0.5], "f4"), ([0.5, 0.1], "f8")],
)
def test_the_type_widens_far_down_a_file(later, dtype, columns, write, converted):
    values = RANDOM.integers(0, 100, 420_000).astype(object)
    values[[200_000, 400_000]] = later
    read = converted(write(table(values.reshape(-1, columns))))["traces"]
    assert read.dtype == dtype
    np.testing.assert_array_equal(read.ravel(), values.astype(float))


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_whole_numbers_of_every_length(separator, write, converted):
    random = np.random.default_rng(8)
    values = random.integers(-(10**9), 10**9, (600, 90)) // 10 ** random.integers(0, 10, (600, 90))
    np.testing.assert_array_equal(converted(write(table(values, separator)))["traces"], values)


@pytest.mark.parametrize("cell", ["-", "--5", "5-", "1:", "/2", "1\xe9", "", "1x345678", "007"])
def test_a_bad_cell_among_whole_numbers(cell, write):
    values = RANDOM.integers(-900, 900, (600, 40)).astype(object)
    values[500, 20] = cell
    assert_refused("info", write(table(values)), naming=["line 501"])


def test_rows_longer_than_any_buffer(write, converted):
    values = RANDOM.integers(-99, 99, (3, 40001))
    np.testing.assert_array_equal(converted(write(table(values)))["traces"], values)


def scope(line, header=""):
    return header + "".join(line.format(t=(i - 9) * 2e-9, i=i, v=v) for i, v in enumerate(TRACE))


def tektronix(length=300):
    side = [f"Record Length,{length:e},", "Sample Interval,2e-9,s", ",,", "Source,CH1,"]
    lines = scope("{t:.12f},  {v:.5f},\r\n").splitlines(keepends=True)
    return "".join(f"{a},{b}" for a, b in zip(side + [",,"] * 296, lines, strict=True))


SCOPES = {
    "one column": scope("{v}\n", "Volts\n"),
    "no header": scope("{t:e} {v}\n"),
    "decimal comma": scope("{t:e};{v}\n", "Time;Channel A\n(s);(V)\n\n").replace(".", ","),
    "one column, semicolons": scope("{v};\n").replace(".", ","),
    "lecroy": scope(
        "{t:e},{v}\n",
        "LECROYWR610Zi,12345,Waveform\nSegments,1,SegmentSize,300\n"
        "Segment,TrigTime,TimeSinceSegment1\n#1,01-Jan-2020 10:00:00,0\nTime,Ampl\n",
    ),
    "settings": scope("{t:e},{v}\n", "Model,MSO4104\nRecord Length,300\nLabel,\nTIME,CH1\n"),
    "keysight": scope("{t:+E},{v:+E}\n", "x-axis,1\nsecond,Volt\n"),
    "rigol": scope("{i},{v},\n", "X,CH1,Start,Increment,\nSequence,Volt,-3e-03,1e-06\n"),
    "tektronix": tektronix(),
}


@pytest.mark.parametrize("form", SCOPES)
def test_one_trace_a_file(form, write, converted):
    np.testing.assert_array_equal(converted(write(SCOPES[form]))["traces"], [TRACE])


def test_one_of_several_channels(write, converted, tmp_path):
    path = write(scope("{t:e},3.3,{v}\n", "Time,CH1,CH4\n"))
    np.testing.assert_array_equal(converted(f"{path}:CH4")["traces"], [TRACE])
    assert_refused("info", path, naming=["CH1 (1 x 300)", "CH4"])


def test_settings_for_each_channel(write, converted):
    path = write(scope("{t:e},3.3,{v}\n", '"Scale (V/DIV) = ",0.1,2\nTime (s),Volts,Volts\n'))
    np.testing.assert_array_equal(converted(f"{path}:column2")["traces"], [TRACE])


HEX = table(TEXTS, "", "{:02x}")
BYTES = {
    "hex": HEX,
    "upper case, 0x": "".join(f"0x{line}\r\n" for line in HEX.upper().split()),
    "spaces": "AES plaintexts\n\n" + table(TEXTS, " ", "{:02X}"),
    "colons, utf-16": table(TEXTS, ":", "{:02x}").encode("utf-16"),
    "header": "plaintext\n" + HEX,
    "0x columns": table(TEXTS, ", ", "{:#x}"),
    "hex without padding": table(TEXTS, ";", "{:x}", header=names("b{}", 16)),
    "decimal": table(TEXTS),
    "savetxt": savetxt(TEXTS),
    "exponents": table(TEXTS, cell="{:.2E}").replace(".00E", "E"),
    "lists": "".join(f"{row}\n" for row in TEXTS.tolist()),
    "pandas": table(TEXTS, header=["", *NUMBERS[:16]], before=numbered),
    "index": table(TEXTS, before=numbered),
    "index and hex": "".join(f"{index},{line}\n" for index, line in enumerate(HEX.split())),
    "named": "id,ct,pt\n" + "".join(f"17,{line[::-1]},{line}\n" for line in HEX.split()),
}


@pytest.mark.parametrize("form", BYTES)
def test_texts(form, write, converted, traces):
    read = converted(traces, "--plaintexts", write(BYTES[form]))
    np.testing.assert_array_equal(read["plaintexts"], TEXTS)


@pytest.mark.parametrize(("cell", "last"), [("{}", 100), ("{:02x}", 0x1A), ("{:02x}", 7)])
def test_the_last_line_decides_the_base(cell, last, write, converted, traces):
    texts = np.full((COUNT, 16), 0x21)
    texts[-1, -1] = last
    read = converted(traces, "--plaintexts", write(table(texts, cell=cell)))
    np.testing.assert_array_equal(read["plaintexts"], texts)


def test_a_first_byte_that_counts_is_no_index(write, converted, traces):
    texts = TEXTS.copy()
    texts[:, 0] = range(COUNT)
    read = converted(traces, "--plaintexts", write(table(texts)))
    np.testing.assert_array_equal(read["plaintexts"], texts)


def hex_cells(index):
    return [TEXTS[index].tobytes().hex(), KEY.hex()]


@pytest.mark.parametrize(
    ("header", "before"),
    [
        (["Plaintext", "Key", *names("sample_{}", SAMPLES)], hex_cells),
        (["plaintext", "key", "trace"], hex_cells),
        (["", "pt", "key", *NUMBERS], lambda index: [str(index), *hex_cells(index)]),
        (
            ["id", *names("pt[{}]", 16), *names("key{}", 16), *names("s{}", SAMPLES)],
            lambda index: [f"run {index}", *map(str, TEXTS[index]), *map(str, KEY)],
        ),
    ],
)
def test_a_set_in_one_file(header, before, write, converted):
    read = converted(write("Board 2\n" + table(WHOLE, header=header, before=before)))
    np.testing.assert_array_equal(read["traces"], WHOLE)
    np.testing.assert_array_equal(read["plaintexts"], TEXTS)
    assert np.atleast_2d(read["key"])[0].tobytes() == KEY


@pytest.mark.parametrize("distinguisher", ["cpa", "mia"])
def test_same_scores_as_the_binary_set(distinguisher, write, tmp_path):
    run("simulate", "hw", "-o", tmp_path / "s.npz", "--traces", 300, "--samples", 32)
    binary = np.load(tmp_path / "s.npz")
    key = table(binary["key"].reshape(-1, 16)[:1]).encode("utf-16")
    text = [
        *(write(table(binary["traces"])), "--key", write(key, "key.txt")),
        *("--plaintexts", write(table(binary["plaintexts"], "", "{:02x}"), "pt.txt")),
    ]
    results = [
        run_json("attack", *files, "--with", distinguisher)
        for files in ([tmp_path / "s.npz"], text)
    ]
    assert results[0]["results"] == results[1]["results"]


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        (edit_line(table(WHOLE), 7, lambda line: line + ",5"), ["line 7 has 25 columns"]),
        (edit_line(table(WHOLE), 1, lambda line: line[:20]), ["line 1 has"]),
        (table(WHOLE)[:-30], ["line 40", "cut short"]),
        (table(VOLTS, cell="{:.3f}")[:-3], ["line 40", "cut short"]),
        (edit_line(table(WHOLE), 9, lambda line: "x" + line), ["line 9, column 0"]),
        (edit_line(table(WHOLE), 1, lambda line: "x" + line), ["line 1, column 0"]),
        (edit_line(table(WHOLE), 1, lambda line: line[line.index(",") :]), ["line 1", "empty"]),
        (table(WHOLE) + "End\n", ["line 41"]),
        (table(WHOLE, header=names("s{}", SAMPLES)) * 2, ["line 42"]),
        ("50 24\n" + table(WHOLE, " "), ["line 1 announces 50 rows"]),
        (tektronix(2500), ["2500 rows", "300"]),
        (scope("{t:e},{v}\n") * 2, ["line 301", "time goes back"]),
        (scope("{v}\n").replace(".", ","), ["line 1", "one number or two"]),
        (scope("{t:e}" + ",{v}" * 20 + "\n"), ["line 1", "one trace a row"]),
        (table(VOLTS).replace(".", ","), ["line 1", "semicolons"]),
        (table(WHOLE, header=["pt0", "pt10", "pt2", *NUMBERS[3:]]), ["'pt2' is out of order"]),
        (scope("{v},{t:e}\n", "Volts,Time\n"), ["line 1", "'Time' the first column"]),
        (scope("{t:e},{v}\n", "Time,Volts\nabout 0,0.5\n"), ["line 2", "'about 0'"]),
        (edit_line(scope("{v}\n"), 9, lambda _: "#DIV/0!"), ["line 9", "'#DIV/0!'"]),
        (edit_line(scope("{v}\n"), 1, lambda _: "#N/A"), ["line 1", "'#N/A'"]),
        (scope("{v}\n", "Volts\n\uff10\uff0e\uff15\n"), ["line 2", "not a number"]),
        (scope("{t:e},\n", "Time,Volts\n"), ["line 2", "holds no values"]),
        (table(WHOLE * 10.0, ";", "{:,.1f}"), ["line 1", "none for thousands"]),
        (RANDOM.bytes(5000), ["no known format"]),
        (RANDOM.integers(128, 256, 5000, dtype=np.uint8).tobytes(), ["no known format"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_refused_traces(text, naming, write):
    path = write(text)
    assert_refused("info", path, naming=[path, *naming])


@pytest.mark.parametrize(
    ("text", "naming"),
    [
        (edit_line(HEX, 12, lambda line: line[2:]), ["line 12 has 15 bytes"]),
        (edit_line(HEX, 1, lambda line: line[2:]), ["line 1 has 15"]),
        (edit_line(HEX, 1, lambda line: "g" + line[1:]), ["line 1:", "hex digits"]),
        (HEX[:-2], ["line 40", "hex digits"]),
        (edit_line(table(TEXTS), 5, lambda line: line[: line.rindex(",")]), ["line 5 has 15"]),
        (table(TEXTS % 90 + 10), ["line 1", "hex or decimal"]),
        (table(TEXTS.view(np.int8)), ["line 1", "0 to 255"]),
        (table(TEXTS) + "2b" + ",1" * 15, ["line 41 has '2b' in hex"]),
        (table(TEXTS, header=NUMBERS[:16]), ["line 1", "may be a header"]),
        ("".join(f"{line},{line}\n" for line in HEX.split()), ["text1", "text2"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_refused_texts(text, naming, write, traces):
    path = write(text)
    assert_refused("attack", traces, "--plaintexts", path, naming=[path, *naming])
