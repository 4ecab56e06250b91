"""The .bin of Keysight and Rigol, Keysight's HDF5, Tektronix's .wfm, and the scopes' CSV."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from instrument_files import keysight_bin, tektronix
from instruments import assert_unreadable, converted

CODES = np.random.default_rng(1).integers(-100, 100, (5, 30), np.int16)
VOLTS = CODES.astype(np.float32) / 8


def traces_of(*arguments):
    return converted(Path(), *arguments)["traces"]


def saved(content, name="wave"):
    Path(name).write_bytes(content)
    return name


# As RigolWFM 1.6, tm_data_types 0.6, h5py and numpy read them: the length, the sum, and the sum of
# each value times its index.
PUBLIC = {
    "agilent_1.bin:CH1": (2000, -362.251263656, -753427.909772),
    "agilent_3.bin:CH1": (4000, -264.924812317, -4099920.18471),
    "agilent_3.bin:CH2": (4000, -107.417046905, -107529.574416),
    "MSO5000-A.bin:CH1": (1000, 1625.75735153, 886497.519611),
    "MSO5000-A.bin:CH2": (1000, -30.1637590453, -18203.4090976),
    "MSO5000-A.bin:CH3": (1000, -5.71071788669, 8636.00108415),
    "MSO5000-A.bin:CH4": (1000, 1577.76444906, 860112.181272),
    "DHO824-ch12.bin:CH1": (10000, 1510.07014036, 6613690.90444),
    "DHO824-ch12.bin:CH2": (10000, 7.8172529252, 38888.4204934),
    "analog_waveform.wfm": (50000, -9546240, 3.80108661402e12),
    "analog_waveform.wfm:volts": (50000, -149.16, 59391978.344),
    "analog_waveform.mat:data": (50000, -149.16, 59391978.344),
    "keysight1.h5": (100000, -12144.7878974, -728947636.697),
    "DS1052E.csv:column2": (8192, 18494.8, 76276156.72),
    "DS1054Z-A.csv:CH3": (1200, 1734.4, 1057222.72),
    "DS2072A-1.csv:CH2": (1400, 210.232, 157622.568),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files(data, name):
    values = traces_of(data / "formats" / "scopes" / name).astype(float).ravel()
    got = len(values), values.sum(), values @ np.arange(len(values))
    assert got == pytest.approx(PUBLIC[name], rel=1e-9)


@pytest.mark.parametrize("cookie", [b"AG10", b"RG01", b"RG03"])
@pytest.mark.parametrize("labels", [(b"1", b"2"), (b"", b"")])
@pytest.mark.parametrize("interleaved", [False, True])
def test_segments_are_traces(cookie, labels, interleaved):
    waveforms = [
        (label, i + 1, [(1, sign * VOLTS[i])])
        for label, sign in zip(labels, (1, -1), strict=True)
        for i in range(5)
    ]
    if interleaved:
        waveforms.sort(key=lambda waveform: waveform[1])
    saved(keysight_bin(waveforms, cookie))
    assert_array_equal(traces_of("wave:CH2"), -VOLTS)


def test_channels_must_be_chosen_unless_there_is_one():
    peaks = (b"3", 0, [(2, VOLTS[0]), (3, VOLTS[1])])
    saved(keysight_bin([peaks, (b"POD1", 0, [(6, CODES[0].astype(np.uint8))])]))
    assert_unreadable(Path(), "wave", naming=["CH3/max (1 x 30), CH3/min (1 x 30), POD1"])
    assert_array_equal(traces_of("wave:CH3/min"), VOLTS[1:2])
    assert_array_equal(traces_of(saved(keysight_bin([(b"4", 0, [(1, VOLTS[0])])]))), VOLTS[:1])


@pytest.mark.parametrize(("version", "order"), [(1, ">"), (2, "<"), (3, "<"), (3, ">")])
@pytest.mark.parametrize("code_type", ["i1", "i2", "f4"])
def test_frames_are_traces(version, order, code_type):
    saved(tektronix(CODES.astype(code_type), version=version, order=order) + b"tekmeta!")
    codes = traces_of("wave")
    assert codes.dtype == code_type
    assert_array_equal(codes, CODES)
    assert_array_equal(traces_of("wave:volts"), CODES * 0.5 + 0.25)


@pytest.mark.parametrize(("how", "rows"), [({"summary": 1}, 4), ({"acquired": 2}, 2)])
def test_frames_that_are_no_traces_are_left_out(how, rows):
    got = converted(Path(), saved(tektronix(CODES, **how)))
    assert_array_equal(got["traces"], CODES[:rows])
    assert f"never acquired: {5 - rows}" in got["notes"]


BIN = keysight_bin([(b"1", i + 1, [(1, VOLTS[i])]) for i in range(3)])
WFM = tektronix(CODES)
HUGE = b"\xff" * 4


@pytest.mark.parametrize(
    ("content", "place", "value", "cause"),
    [
        (BIN[:-1], 0, b"", "cut short"),
        (BIN + b"\0", 0, b"", "goes on after"),
        (BIN, 8, HUGE, "cut short"),
        (BIN, 12, bytes(4), "too short"),
        (BIN, 24, HUGE, "do not fill"),
        (BIN, 158, b"\2", "type of its samples"),
        (BIN, 160, HUGE, "cut short"),
        (WFM[:-1], 0, b"", "cut short"),
        (WFM[:500], 0, b"", "cut short"),
        (WFM, 9, b"4", "versions"),
        (WFM, 72, HUGE, "among the frames"),
        (WFM, 122, b"\6", "digital"),
        (WFM, 168, bytes(8), "gain"),
        (WFM, 240, b"\7", "type of its samples"),
        (WFM, 826, HUGE, "do not fit"),
        (WFM, 830, HUGE, "cut short"),
        (WFM, 838 + 4 * 24 + 18, struct.pack("<I", 60), "differ in length"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_damaged_files(content, place, value, cause):
    saved(content[:place] + value + content[place + len(value) :])
    assert_unreadable(Path(), "wave", naming=["wave", cause])


def test_channels_are_named_above_their_units():
    rows = "".join(f"{i},{a},{b},\n" for i, (a, b) in enumerate(VOLTS[:2].T))
    saved(f"X,CH2,CH4,Start,Increment,\nSequence,Volt,Volt,-2e-06,1e-09\n{rows}".encode())
    for name in "CH4", "column2":
        assert_array_equal(traces_of(f"wave:{name}"), VOLTS[1:2])


def save_keysight(name, channels, gain=0.5, offset=0.25):
    with h5py.File(name, "w") as file:
        file["FileType/KeysightH5FileType"] = np.bytes_("Keysight Waveform")
        for channel, rows in channels.items():
            group = file.create_group(f"Waveforms/{channel}")
            group.attrs.update(YInc=gain, YOrg=offset)
            for i, row in enumerate(rows):
                group[f"{channel} Seg{i + 1}Data" if len(rows) > 1 else f"{channel}Data"] = row


def test_keysight_hdf5_files_are_put_on_one_scale():
    Path("run").mkdir()
    for i in 0, 1:
        save_keysight(f"run/w{i}.h5", {"Channel 1": CODES[i : i + 1]})
    codes = traces_of("run")
    assert codes.dtype == np.int16
    assert_array_equal(codes, CODES[:2])
    save_keysight("run/w2.h5", {"Channel 1": CODES[2:3] - 2}, offset=1.25)
    save_keysight("run/w3.h5", {"Channel 1": CODES[3:4] * 2}, gain=0.25)
    save_keysight("run/w4.h5", {"Channel 1": np.float32(CODES[4:] * 0.5 + 0.25)})
    assert_array_equal(traces_of("run"), CODES * 0.5 + 0.25)


def test_keysight_hdf5_segments_are_traces_in_the_order_of_their_numbers():
    rows = CODES.reshape(15, 10)
    save_keysight("w.h5", {"Channel 1": -rows, "Channel 3": rows})
    assert_unreadable(Path(), "w.h5", naming=["Channel 1 (15 x 10), Channel 3 (15 x 10)"])
    assert_array_equal(traces_of("w.h5:Channel 3"), rows)
    with h5py.File("w.h5", "a") as file:
        del file["Waveforms/Channel 3/Channel 3 Seg7Data"]
    assert_unreadable(Path(), "w.h5:Channel 3", naming=["lacks segment 7"])
