"""LeCroy's .trc: public files, and files built by hand."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from instrument_files import lecroy
from instruments import assert_as_expected, assert_unreadable, converted, expected_values

CODES = np.random.default_rng(1).integers(-128, 128, (5, 300), np.int16)


@pytest.mark.parametrize("name", ["issue_1", "pulse", "pulse_sequence"])
def test_public_files(tmp_path, data, name):
    expected = expected_values(data, f"lecroy/{name}.trc")
    path = data / "formats" / "lecroy" / f"{name}.trc"
    codes = converted(tmp_path, f"{path}:raw")["traces"]
    assert_as_expected(codes, expected["raw"])
    volts = converted(tmp_path, path)["traces"]
    assert_array_equal(volts[0, :4], expected["volts_head"])
    assert_array_equal(volts, codes.astype(float) * expected["gain"] - expected["offset"])


def test_a_descriptor_without_samples_is_refused(tmp_path, data):
    path = data / "formats" / "lecroy" / "header.trc"
    assert_unreadable(tmp_path, path, naming=[path, "357 bytes", "400400 samples in 200 segments"])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("code_type", [np.int8, np.int16])
@pytest.mark.parametrize(("prefix", "end"), [(b"", b""), (b"C1:WF ALL,#9000000000", b"\n")])
def test_variants(tmp_path, order, code_type, prefix, end):
    path = tmp_path / "wave"
    content = lecroy(CODES.astype(code_type), order=order, prefix=prefix, text=b"a remark")
    path.write_bytes(content + end)
    assert_array_equal(converted(tmp_path, path)["traces"], CODES * 0.5 - 0.25)


def test_each_file_of_a_set_has_its_own_gain_and_offset(tmp_path):
    paths = tmp_path / "C1_0.trc", tmp_path / "C1_1.trc"
    paths[0].write_bytes(lecroy(CODES[:2].astype(np.int8), gain=1, offset=0))
    paths[1].write_bytes(lecroy(CODES[2:] * 4 + 8, gain=0.25, offset=2))
    assert_array_equal(converted(tmp_path, *paths)["traces"], CODES)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (16, b"LECROY_1_0", "template"),
        (32, b"\2", "sample type"),
        (36, bytes(4), "own length"),
        (40, b"\xff" * 4, "cut short"),
        (60, b"\1", "do not fill"),
        (64, b"\1", "two arrays"),
        (116, struct.pack("<I", 1200), "goes on after"),
        (144, b"\7", "do not fill"),
        (156, bytes(4), "gain"),
        (160, struct.pack("<f", np.nan), "offset"),
    ],
)
def test_garbled_descriptors(tmp_path, place, value, cause):
    content = bytearray(lecroy(CODES, prefix=b""))
    content[place : place + len(value)] = value
    path = tmp_path / "wave.trc"
    path.write_bytes(content)
    assert_unreadable(tmp_path, path, naming=[path, cause])


def padded(path, codes, valid, acquired, nominal):
    content = bytearray(lecroy(codes, prefix=b""))
    struct.pack_into("<2I", content, 124, *valid)
    struct.pack_into("<I", content, 144, acquired)
    struct.pack_into("<H", content, 174, nominal)
    path.write_bytes(content)
    return f"{path}:raw"


def test_only_the_valid_points_are_read(tmp_path):
    path = tmp_path / "wave.trc"
    sweep = converted(tmp_path, padded(path, CODES[:1], (10, 29), 1, 1))
    assert_array_equal(sweep["traces"], CODES[:1, 10:30])
    for acquired in 1, 3, 4:
        stopped = converted(tmp_path, padded(path, CODES, (0, 300 * acquired - 1), acquired, 5))
        assert_array_equal(stopped["traces"], CODES[:acquired])
    for valid in (0, 299), (10, 1499), (30, 20):
        assert_unreadable(tmp_path, padded(path, CODES, valid, 5, 5), naming=["valid"])
