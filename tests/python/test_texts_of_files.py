"""Texts in file names, an index or unnamed columns reach Python as they reach the command."""

import numpy as np
import pytest

import ciphers
import leakrank
from attacks import KEY, leaky_set

TRACES, PLAIN = leaky_set(80, noise=0.3)
HEX = [
    (bytes(p).hex(), bytes(c).hex()) for p, c in zip(PLAIN, ciphers.aes(KEY, PLAIN)[0], strict=True)
]


def in_names(folder):
    for trace, (plain, cipher) in zip(TRACES, HEX, strict=True):
        np.savetxt(folder / f"k={KEY.hex()}_m={plain}_c={cipher}.csv", trace)
    return folder


def in_an_index(folder):
    rows = [f"{KEY.hex()} {plain} {cipher} t{n}.csv\n" for n, (plain, cipher) in enumerate(HEX)]
    (folder / "index.txt").write_text("".join(reversed(rows)))
    for n, trace in enumerate(TRACES):
        np.savetxt(folder / f"t{n}.csv", trace)
    return folder


def in_columns(folder):
    np.savetxt(folder / "capture.csv", np.hstack([HEX, TRACES.astype(str)]), "%s", ",")
    return folder / "capture.csv"


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")
@pytest.mark.parametrize("write", [in_names, in_an_index, in_columns])
def test_the_scores_are_those_of_the_arrays(write, tmp_path):
    options = {"key": KEY, "search": "off", "distinguishers": "cpa"}
    found = leakrank.attack(write(tmp_path), **options)["cpa"]
    wanted = leakrank.attack(TRACES, plaintexts=PLAIN, **options)["cpa"]
    np.testing.assert_allclose(found.statistics, wanted.statistics, atol=1e-9)
