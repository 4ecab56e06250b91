"""Sets of every kind, and ways to change one of their files while a job runs."""

import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import scipy.io

from instrument_files import npy
from zarr_files import TEXTS, TRACES, write_plain_zarr


def write(kind):
    """Returns the operand, and the file to change."""
    name = f"t.{kind}"
    if kind == "texts":
        Path("set").mkdir()
        np.save("set/traces.npy", TRACES)
        np.save("set/plaintexts.npy", TEXTS)
        return "set", "set/plaintexts.npy"
    if kind == "zarr":
        write_plain_zarr(name, TRACES)
        return name, f"{name}/1.0"
    if kind in ("npy-series", "csv-series"):
        Path("set").mkdir()
        for i, part in enumerate(np.split(TRACES, 75)):
            (np.save if kind == "npy-series" else np.savetxt)(f"set/t{i}.{kind[:3]}", part)
        return "set", f"set/t74.{kind[:3]}"
    if kind == "npy":
        np.save(name, TRACES)
    elif kind == "h5":
        with h5py.File(name, "w") as file:
            file.create_dataset("traces", data=TRACES, compression="gzip")
    elif kind == "mat":
        scipy.io.savemat(name, {"traces": TRACES})
    else:
        np.savetxt(name, TRACES)
    return name, name


def rewrite(path):
    """Keeps the size and the time of modification, as cp -p may."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"1\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    os.replace(shutil.copy2(path, "new"), path)


def truncate(path):
    os.truncate(path, 10)


KINDS = ["npy", "texts", "h5", "mat", "csv.gz", "zarr", "npy-series", "csv-series"]
CASES = [(kind, rewrite) for kind in KINDS]
CASES += [(kind, change) for kind in ("npy", "zarr") for change in (replace, truncate)]


@contextmanager
def traces_after(action):
    """A pipe that gives traces after the action. As a second set, it is opened after the first."""

    def serve():
        with open("pipe", "wb") as pipe:
            action()
            pipe.write(npy(TRACES[::-1] + 1))

    os.mkfifo("pipe")
    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield "pipe"
    thread.join()
