"""One set, written in every format by other code than leakrank's, gives the same scores."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose

from attacks import KEY, attack, leaky_set
from instrument_files import chipwhisperer, lecroy, trs, zipped
from support import run

SIGNAL, TEXTS = leaky_set(60, samples=24)
TRACES = (SIGNAL * 12).round().astype(np.int16)
KEYS = np.tile(np.frombuffer(KEY, np.uint8), (len(TRACES), 1))
SEPARATE = ["--plaintexts", "texts.npy"]
ARRAYS = {"traces": TRACES, "plaintexts": TEXTS, "key": KEYS}
SEGMENTS = [
    {"traces": TRACES[rows], "textin": TEXTS[rows], "keylist": KEYS[rows]}
    for rows in (slice(25), slice(25, None))
]


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def numpy_archive(save):
    save("s.npz", **ARRAYS)
    return ["s.npz"]


def ets(**options):
    with h5py.File("s.ets", "w") as file:
        file.create_dataset("traces", data=TRACES, **options)
        file["metadata/plaintext"] = TEXTS
    return ["s.ets"]


def ascad():
    records = np.zeros(len(TRACES), [("plaintext", "u1", 16), ("key", "u1", 16)])
    records["plaintext"], records["key"] = TEXTS, KEYS
    with h5py.File("s.h5", "w") as file:
        file["Attack_traces/traces"], file["Attack_traces/metadata"] = TRACES, records
        file["Profiling_traces/traces"], file["Profiling_traces/metadata"] = TRACES, records[::-1]
    return ["s.h5:Attack_traces"]


def matlab(**options):
    arrays = {"traces": TRACES.astype(float), "plaintext": TEXTS.T.astype(float)}
    scipy.io.savemat("s.mat", arrays, **options)
    return ["s.mat"]


def single_file(name, content, *arguments):
    write_files({name: content})
    return [name, *arguments]


def project():
    write_files(chipwhisperer(SEGMENTS))
    return ["p.cwp"]


def file_for_each_trace(extension, content, *arguments):
    write_files({f"d/t{i}{extension}": content(trace) for i, trace in enumerate(TRACES)})
    write_files({"d/plaintexts.txt": "\n".join(row.tobytes().hex() for row in TEXTS).encode()})
    return ["d", *arguments]


def as_text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows).encode()


def converted(name):
    run("convert", "plain.npy", *SEPARATE, "-o", name)
    return [name]


FORMATS = {
    "npz": lambda: numpy_archive(np.savez),
    "compressed npz": lambda: numpy_archive(np.savez_compressed),
    "ets": ets,
    "gzip": lambda: ets(chunks=(7, 5), compression="gzip", shuffle=True),
    "lzf": lambda: ets(compression="lzf"),
    "ascad": ascad,
    "mat 4": lambda: matlab(format="4"),
    "mat 5": matlab,
    "mat 7": lambda: matlab(do_compression=True),
    "trs": lambda: single_file("s.trs", trs(TRACES, np.hstack([TEXTS, TEXTS]))),
    "cwp": project,
    "zipped cwp": lambda: single_file("p.zip", zipped(chipwhisperer(SEGMENTS))),
    "trc": lambda: single_file("s.trc", lecroy(TRACES, gain=1, offset=0), *SEPARATE),
    "trc folder": lambda: file_for_each_trace(".trc", lambda t: lecroy(t[None], gain=1, offset=0)),
    "csv": lambda: single_file("s.csv", as_text(TRACES), *SEPARATE),
    "csv folder": lambda: file_for_each_trace(
        ".csv", lambda t: b"Time,Ampl\n" + as_text((i * 1e-9, v) for i, v in enumerate(t))
    ),
    "raw": lambda: single_file("s.bin", TRACES.tobytes(), "--raw=i16", "--length=24", *SEPARATE),
    "raw folder": lambda: file_for_each_trace("", np.ndarray.tobytes, "--raw=i16"),
    "converted to npz": lambda: converted("c.npz"),
    "converted to h5": lambda: converted("c.h5"),
}


@pytest.mark.parametrize("name", FORMATS)
def test_same_scores(tmp_path, name):
    np.save("plain.npy", TRACES)
    np.save("texts.npy", TEXTS)
    expected = attack(tmp_path, "plain.npy", *SEPARATE, "--subkeys", "0,15")
    found = attack(tmp_path, *FORMATS[name](), "--subkeys", "0,15")
    assert found.report["traces"] == len(TRACES)
    assert_allclose(found.likelihoods, expected.likelihoods, rtol=1e-9, atol=1e-9)
