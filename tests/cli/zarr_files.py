"""A small leaking set, and zarr stores of it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from aes import SBOX, WEIGHT

RANDOM = np.random.default_rng(19)
KEY = RANDOM.integers(256, size=16, dtype=np.uint8)
TEXTS = RANDOM.integers(256, size=(150, 16), dtype=np.uint8)
TRACES = RANDOM.integers(1, 9, (150, 40)).astype("i2")
TRACES[:, 4:36:2] += 3 * WEIGHT[SBOX[TEXTS ^ KEY]].astype("i2")
ARRAYS = {"traces": TRACES, "plaintexts": TEXTS, "keys": np.tile(KEY, (len(TEXTS), 1))}


def write_with_new_packages(folder):
    usual = Path(sys.prefix).with_name("writer-venv") / "bin" / "python"
    python = Path(os.environ.get("LEAKRANK_WRITER_PYTHON", usual))
    if not python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {python}; run make test-tools")
    np.savez(folder / "set.npz", **ARRAYS)
    script = Path(__file__).with_name("write_with_new_packages.py")
    subprocess.run([python, script, folder / "set.npz", folder], check=True)
    return folder


def write_plain_zarr(folder, values, rows=50, **changes):
    """Version 2, uncompressed. `rows` divides the length."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    facts = {"zarr_format": 2, "shape": values.shape, "chunks": [rows, values.shape[1]]}
    facts |= {"dtype": values.dtype.str, "order": "C", "fill_value": 0, "compressor": None}
    (folder / ".zarray").write_text(json.dumps(facts | changes))
    for first in range(0, len(values), rows):
        values[first : first + rows].tofile(folder / f"{first // rows}.0")
