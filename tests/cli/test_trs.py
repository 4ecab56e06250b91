"""Inspector's .trs: public files, files from the maker's package, and files built by hand."""

import os
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from attacks import KEY, attack, leaky_set, save_set
from instrument_files import trs, trs_field, trs_parameters
from instruments import assert_as_expected, assert_unreadable, converted, expected_values
from support import assert_refused, run

AES = "aes128_sb_ciph_0fec9ca47fb2f2fd4df14dcb93aa4967"
RANDOM = np.random.default_rng(1)
TRACES = RANDOM.integers(-100, 100, (7, 40), np.int16)
DATA = RANDOM.integers(256, size=(7, 48), dtype=np.uint8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "set.trs"


@pytest.fixture
def trsfile():
    if os.environ.get("CI"):
        return __import__("trsfile")
    return pytest.importorskip("trsfile", reason="`make test` provides trsfile")


@pytest.mark.parametrize(
    "name",
    [
        "90x500xfloat",
        AES,
        "des_enc_1c764a2af6e0322e",
        "trs2splitbin_bitpacked",
        "trs2splitbin_bitsasbytes",
        "v1/example",
        "v2/example",
    ],
)
def test_public_files(tmp_path, data, name):
    expected = expected_values(data, f"trs/{name}.trs")
    path = data / "formats" / "trs" / f"{name}.trs"
    unnamed = len(expected["data0"]) != 64
    parts = ["--plaintexts", f"{path}:data:0:8", "--ciphertexts", f"{path}:data:8:16"]
    got = converted(tmp_path, path, *parts * unnamed)
    assert_as_expected(got["traces"], expected["samples"])
    field = np.hstack([got["plaintexts"], got["ciphertexts"]])
    assert field[0].tobytes().hex() == expected["data0"]
    assert field[-1].tobytes().hex() == expected["data_last"]


def test_the_key_of_the_public_aes_set_is_found(data):
    report = run("attack", data / "formats" / "trs" / f"{AES}.trs", "--with", "cpa")
    assert AES[-32:] in report.stdout
    assert "by convention" in report.stderr


def test_des_texts_are_not_taken_for_an_aes_plaintext(data):
    path = data / "formats" / "trs" / "des_enc_1c764a2af6e0322e.trs"
    assert_refused("attack", path, naming=["16 data bytes", f"{path}:data:0:16"])


@pytest.mark.parametrize("coding", ["BYTE", "SHORT", "INT", "FLOAT"])
def test_named_parts_from_trsfile(tmp_path, path, trsfile, coding):
    coding = trsfile.SampleCoding[coding]
    with trsfile.trs_open(path, "w") as output:
        for samples, row in zip(TRACES, DATA, strict=True):
            parts = trsfile.parametermap.TraceParameterMap()
            parts.add_parameter("TEMPERATURE", 21.5)
            parts.add_parameter("KEY", KEY)
            parts.add_parameter("NOTE", "µs")
            parts.add_parameter("INPUT", row[:16].tobytes())
            output.append(trsfile.Trace(coding, samples, parts, title="a title"))
    got = converted(tmp_path, path)
    assert got["traces"].dtype == coding.format
    assert_array_equal(got["traces"], TRACES)
    assert_array_equal(got["plaintexts"], DATA[:, :16])
    assert got["key"].tobytes()[:16] == KEY
    assert "ciphertexts" not in got


def test_unnamed_data_and_the_sets_key_from_trsfile(tmp_path, path, trsfile):
    traces, texts = leaky_set(60)
    traces = traces.astype(np.float32)
    parameters = trsfile.parametermap.TraceSetParameterMap()
    parameters.add_parameter("OPERATOR", "µ")
    parameters.add_parameter("KEY", KEY)
    headers = {
        trsfile.Header.TRACE_SET_PARAMETERS: parameters,
        trsfile.Header.INPUT_OFFSET: 2,
        trsfile.Header.INPUT_LENGTH: 16,
    }
    with trsfile.trs_open(path, "w", headers=headers) as output:
        for samples, text in zip(traces, texts, strict=True):
            parts = trsfile.parametermap.TraceParameterMap()
            parts.add_parameter("LEGACY_DATA", b"ab" + text.tobytes())
            output.append(trsfile.Trace(trsfile.SampleCoding.FLOAT, samples, parts))
    plain = attack(tmp_path, *save_set(tmp_path, traces, texts), "--key", KEY.hex())
    assert attack(tmp_path, path).results == plain.results


@pytest.mark.parametrize(
    "options",
    [
        {"extra": trs_field(0x30, b"\x5f\x00" * 200) + trs_field(0xF0, b"")},
        {"title": b"a title"},
        {"number_size": 1},
        {"number_size": 2},
    ],
)
def test_header_variants_under_any_name(tmp_path, options):
    path = tmp_path / "capture.bin"
    path.write_bytes(trs(TRACES, DATA[:, :32], **options))
    got = converted(tmp_path, path)
    assert_array_equal(got["traces"], TRACES)
    assert_array_equal(np.hstack([got["plaintexts"], got["ciphertexts"]]), DATA[:, :32])


def test_no_data_field(tmp_path, path):
    path.write_bytes(trs(TRACES))
    got = converted(tmp_path, path)
    assert_array_equal(got["traces"], TRACES)
    assert "plaintexts" not in got


def test_offsets_beat_the_convention(tmp_path, path):
    places = {0x6B: 16, 0x6C: 0, 0x6D: -1, 0x6E: 16, 0x6F: 16, 0x70: -1}
    extra = b"".join(trs_field(tag, struct.pack("<i", value)) for tag, value in places.items())
    path.write_bytes(trs(TRACES, DATA[:, :32], extra))
    got = converted(tmp_path, path)
    assert_array_equal(np.hstack([got["ciphertexts"], got["plaintexts"]]), DATA[:, :32])
    assert got["notes"] == ""


@pytest.mark.parametrize(
    ("given", "part", "begin", "other_is_kept"),
    [
        ("plaintexts", "data:16:32", 16, False),
        ("plaintexts", "data:8:24", 8, False),
        ("plaintexts", "ciphertexts", 16, False),
        ("ciphertexts", "data:0:16", 0, False),
        ("plaintexts", "data:0:16", 0, True),
        ("ciphertexts", "data:16:32", 16, True),
    ],
)
def test_bytes_given_as_one_text_are_not_the_other(
    tmp_path, path, given, part, begin, other_is_kept
):
    path.write_bytes(trs(TRACES, DATA[:, :32]))
    got = converted(tmp_path, path, f"--{given}", f"{tmp_path}/./set.trs:{part}")
    assert_array_equal(got[given], DATA[:, begin : begin + 16])
    assert ("plaintexts" in got and "ciphertexts" in got) == other_is_kept


@pytest.mark.parametrize("key_first", [True, False])
def test_a_field_of_key_and_plaintext_raises_no_warning(path, key_first):
    traces, texts = leaky_set(100)
    keys = np.tile(np.frombuffer(KEY, np.uint8), (100, 1))
    field = np.hstack([keys, texts] if key_first else [texts, keys])
    path.write_bytes(trs(traces.astype(np.float32), field))
    key, text = ("0:16", "16:32") if key_first else ("16:32", "0:16")
    command = ["attack", path, "--with", "cpa", "--key", f"{path}:data:{key}"]
    done = run(*command, "--plaintexts", f"{path}:data:{text}")
    assert "The key is recovered" in done.stdout
    assert "disagree" not in done.stderr
    assert ("disagree" in run(*command).stderr) == key_first


def test_other_data_must_be_named(tmp_path, path):
    path.write_bytes(trs(TRACES, DATA))
    assert_unreadable(tmp_path, path, naming=["48 data bytes"])
    for bad in ["40:56", "5", "8:8", "0:16x"]:
        assert_unreadable(tmp_path, path, "--plaintexts", f"{path}:data:{bad}", naming=[bad])
    got = converted(tmp_path, path, "--plaintexts", f"{path}:data:32:48")
    assert_array_equal(got["plaintexts"], DATA[:, 32:])


@pytest.mark.parametrize("centre", [128, 110])
def test_unsigned_samples_are_not_read_as_signed(tmp_path, path, centre):
    traces = np.random.default_rng(2).normal(centre, 10, (50, 40)).astype(np.uint8)
    path.write_bytes(trs(traces))
    assert_unreadable(tmp_path, path, naming=[path, "--unsigned"])
    assert_array_equal(converted(tmp_path, path, "--unsigned")["traces"], traces)
    assert_array_equal(converted(tmp_path, path, "--signed")["traces"], traces.view(np.int8))


@pytest.mark.parametrize("spread", [10, 60, 100])
def test_signed_samples_need_no_option_even_if_clipped(tmp_path, path, spread):
    traces = np.random.default_rng(3).normal(0, spread, (50, 400)).clip(-128, 127).astype(np.int8)
    path.write_bytes(trs(traces))
    assert_array_equal(converted(tmp_path, path)["traces"], traces)


@pytest.mark.parametrize("change", [-1, -80, 1, 80])
def test_a_wrong_size_is_refused_with_both_sizes(tmp_path, path, change):
    whole = trs(TRACES)
    path.write_bytes((whole + bytes(80))[: len(whole) + change])
    assert_unreadable(tmp_path, path, naming=[path, len(whole), len(whole) + change])


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (trs_field(0x43, b"\x18"), "coding"),
        (trs_field(0x42, b""), "must give"),
        (trs_field(0x41, b"\xff" * 4) + trs_field(0x42, b"\xff" * 4), "cut short"),
        (trs_field(0x4F, b"\3"), "version 3"),
        (b"\x47\x84\xff\xff\xff\x7f", "no room"),
        (bytes(10000), "no end mark"),
        (trs_field(0x6E, b"\x31"), "outside the data field"),
        (trs_field(0x77, trs_parameters((b"INPUT", 1, 16, b"\x21\0"))), "outside the data field"),
        (trs_field(0x77, trs_parameters((b"INPUT", 9, 16, b"\0\0"))), "type is unknown"),
        (trs_field(0x76, trs_parameters((b"KEY", 1, 16, bytes(15)))), "no room"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_garbled_headers(tmp_path, path, extra, cause):
    path.write_bytes(trs(TRACES, DATA, extra))
    assert_unreadable(tmp_path, path, naming=[path, cause])
