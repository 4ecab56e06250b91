"""Files that state a unit, gain or offset share one scale, and infinity is a clipped sample."""

import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from instrument_files import lecroy, tektronix, trs, trs_field, trs_parameters
from instruments import assert_unreadable, converted
from support import run, run_json

CODES = np.random.default_rng(1).integers(-100, 100, (40, 20), np.int16)


def save_csv(name, header, values, encoding="utf-8"):
    rows = "".join(f"{i / 8},{value}\n" for i, value in enumerate(values))
    Path(name).write_text(f"{header}\n{rows}", encoding)


UNITS = {
    "Time,Channel A\n(us),(mV)\n": 1e-3,
    "Time,Channel A\n(ms),(V)\n": 1,
    "X,CH1\nSecond,Volt": 1,
    "X,CH1\nSequence,mV": 1e-3,
    "Time (s),Voltage (µV)": 1e-6,
    "time [s],U [μV]": 1e-6,
    "Time/s,CH1/uV": 1e-6,
    "time_s,ch1_mv": 1e-3,
    "Time(s),CH1mV": 1e-3,
    "Time,Level in millivolts": 1e-3,
    "Vertical Units,mV\nVertical Scale,500 uV\nTIME,CH1": 1e-3,
    "Time (s),U (kV)": 1e3,
    "Time - Plot 0,Voltage (mV) - Plot 0": 1e-3,
    "# unit: mV\ntime,ch1": 1e-3,
    "Y unit=uV\ntime,ch1": 1e-6,
    "# time (s), ch1 (mV)": 1e-3,
    "# range: 50 mV\n# units: V\ntime,ch1": 1,
}


def test_units_in_headers():
    Path("d").mkdir()
    for i, header in enumerate(UNITS):
        save_csv(f"d/{i}.csv", header, CODES[i])
    save_csv(f"d/{len(UNITS)}.csv", "Time,U (µV)", CODES[len(UNITS)], "latin-1")
    got = converted(Path(), "d")
    units = np.array([*UNITS.values(), 1e-6])
    assert_array_equal(got["traces"], CODES[: len(units)] * units[:, None])
    assert "put on one scale" in got["notes"]
    assert "does not" not in got["notes"]


def test_a_file_without_a_unit_is_pointed_out():
    save_csv("1.csv", "Time,U (mV)", CODES[0])
    save_csv("2.csv", "Time,Channel A", CODES[1])
    got = converted(Path(), "1.csv", "2.csv")
    assert_array_equal(got["traces"], CODES[:2])
    assert "1.csv states a unit or gain, but 2.csv does not" in got["notes"]


def trs_with_tag(codes, gain):
    return trs(codes, extra=trs_field(0x4C, struct.pack("<f", gain)))


def trs_with_parameter(codes, gain):
    parameter = trs_parameters((b"Y_SCALE", 0x14, 1, struct.pack("<f", gain)))
    return trs(codes, extra=trs_field(0x76, parameter))


@pytest.mark.parametrize(
    ("write", "array", "offset"),
    [
        (trs_with_tag, "", 0),
        (trs_with_parameter, "", 0),
        (lecroy, ":raw", -0.25),
        (tektronix, "", 0.25),
    ],
)
def test_only_codes_of_different_scales_are_converted(write, array, offset):
    for name, gain, rows in ("1", 0.5, CODES[:9]), ("2", 0.5, CODES[9:18]), ("3", 2, CODES[18:]):
        Path(name).write_bytes(write(rows, gain))
    alike = converted(Path(), f"1{array}", f"2{array}")["traces"]
    assert alike.dtype == np.int16
    assert_array_equal(alike, CODES[:18])
    mixed = converted(Path(), f"1{array}", f"2{array}", f"3{array}")["traces"]
    assert_array_equal(mixed, np.vstack([CODES[:18] * 0.5, CODES[18:] * 2]) + offset)


def test_the_groups_of_a_t_test_share_a_scale():
    Path("a").write_bytes(tektronix(CODES[:20], 1, 0))
    Path("same").write_bytes(tektronix(CODES[20:], 1, 0))
    Path("other").write_bytes(tektronix(CODES[20:] * 4 + 800, 0.25, -200))
    same, other = (run_json("ttest", "a", name) for name in ("same", "other"))
    assert_allclose(other["orders"][0]["max_abs_t"], same["orders"][0]["max_abs_t"])


@pytest.mark.parametrize(("ending", "stage"), [("npz", []), ("h5", ["--smooth", 4])])
def test_convert_keeps_the_scale(ending, stage):
    Path("a").write_bytes(tektronix(CODES[:20], 1, 0))
    Path("b").write_bytes(tektronix(CODES[20:] * 4 + 800, 0.25, -200))
    np.save("volts.npy", CODES)
    for name in "ab":
        run("convert", name, *stage, "-o", f"{name}.{ending}")
    joined = converted(Path(), f"a.{ending}", f"b.{ending}")
    assert_array_equal(joined["gain_and_offset"], [1, 0])
    assert_allclose(joined["traces"], converted(Path(), "volts.npy", *stage)["traces"])


@pytest.mark.parametrize("scale", [[0.0, 1.0], [1.0, np.nan], [1, 0], [1.0]])
def test_a_damaged_scale_is_refused(scale):
    np.savez("set.npz", traces=CODES, gain_and_offset=scale)
    assert_unreadable(Path(), "set.npz", naming=["set.npz:gain_and_offset", "two finite"])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_infinity_is_the_end_of_the_range(dtype):
    traces = CODES.astype(dtype)
    traces[3, 4], traces[5, 6], traces[7, 8] = np.inf, -np.inf, np.inf
    np.save("t.npy", traces)
    finite = traces[np.isfinite(traces)]
    got = converted(Path(), "t.npy")
    assert_array_equal(got["traces"], traces.clip(finite.min(), finite.max()))
    assert "3 infinite samples" in got["notes"]
    found = run_json("info", "t.npy")
    assert (found["infinities"], found["non_finite_traces"]["count"]) == (3, 0)


def test_infinity_as_picoscope_writes_it():
    save_csv("1.csv", "Time,Channel A\n(us),(mV)\n", [1, "∞", 2, "-∞", *range(10)])
    save_csv("2.csv", "Time,Channel A\n(us),(V)\n", [0.5, "Infinity", -1, 0, *[0] * 10])
    assert_array_equal(
        converted(Path(), "1.csv", "2.csv")["traces"][:, :4],
        [[0.001, 0.5, 0.002, -1], [0.5, 0.5, -1, 0]],
    )
    scipy.io.savemat("t.mat", {"A": np.float32([[1, np.inf, 3], [0, 2, 2]])}, format="4")
    assert_array_equal(converted(Path(), "t.mat")["traces"], [[1, 3, 3], [0, 2, 2]])


def test_infinity_long_after_the_first_traces():
    traces = np.zeros((1100, 4000), np.float16)
    traces[0, 0], traces[-1, 1] = 7, np.inf
    np.save("t.npy", traces)
    assert converted(Path(), "t.npy", "--samples", "1:3")["traces"][-1, 0] == 7


def test_a_sample_that_is_clipped_in_both_groups_is_no_leak():
    for name, part in zip("ab", np.random.default_rng(2).normal(size=(2, 200, 20)), strict=True):
        part[:, 5] = np.inf
        part[::2, 6] = -np.inf
        np.save(name, part)
    assert run_json("ttest", "a.npy", "b.npy")["orders"][0]["max_abs_t"] < 4.5


def test_nothing_but_infinity_is_refused():
    np.save("t.npy", np.full((3, 4), np.inf))
    assert_unreadable(Path(), "t.npy", naming=["t.npy", "no finite sample"])


@pytest.mark.parametrize(("dtype", "search"), [("f4", "quick"), ("f4", "off"), ("f8", "off")])
def test_a_job_clips_an_infinity_beyond_the_first_samples(dtype, search):
    traces = np.random.default_rng(3).random((1100, 4000)).astype(dtype)
    traces[-2, 9] = np.inf
    np.save("late.npy", traces)
    traces[-2, 9] = traces[np.isfinite(traces)].max()
    np.save("clipped.npy", traces)
    np.save("g.npy", np.arange(1100) % 2)
    late, clipped = (
        run_json("ttest", name, "--groups", "g.npy", "--samples", "0:2000", "--search", search)
        for name in ("late.npy", "clipped.npy")
    )
    assert late["orders"] == clipped["orders"]
