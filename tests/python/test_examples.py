import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

import leakrank
from support import SANITIZED, shared_data

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads((EXAMPLES / "tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["result"]["cpa"].best_key == names["device"].key
    assert names["leakage"].leaks
    assert names["sums"].traces == 300
    for shown in ["result", "leakage", "ratios", "comparison"]:
        assert "<svg" in names[shown]._repr_html_()


def test_dask(tmp_path):
    device = leakrank.simulate("hw", 5000, samples=16, noise=18)
    traces = device.traces.round().astype(np.int16)
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["traces"], file["plaintexts"] = traces, device.plaintexts
    arguments = [tmp_path / "set.h5", device.key.hex(), "--share=2000", "--scheduler=processes"]
    printed = subprocess.check_output([sys.executable, EXAMPLES / "dask_attack.py", *arguments])
    whole = leakrank.attack(
        traces, plaintexts=device.plaintexts, key=device.key, distinguishers="cpa,mia"
    )
    assert whole["mia"].rank.log2_lower > 10
    assert printed.decode().splitlines() == [f"{name}: {whole[name].rank}" for name in whole]


def test_mlkem_within_the_default_memory():
    with subprocess.Popen([sys.executable, EXAMPLES / "mlkem.py"], stdout=subprocess.PIPE) as run:
        printed = run.stdout.read().decode()
        peak = os.wait4(run.pid, 0)[2].ru_maxrss << 10
    assert "256 of 256 coefficients are right" in printed
    assert "The key is recovered" in printed
    assert peak < 1 << 30 or SANITIZED


def test_ascon():
    arguments = [EXAMPLES / "ascon.py", shared_data() / "traces/ascon.npz"]
    assert subprocess.check_output([sys.executable, *arguments]) == b"0001020304050607\n"
