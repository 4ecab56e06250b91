"""zarr, compressed and foreign files, and files that change."""

import bz2
from pathlib import Path

import numpy as np
import pytest

import leakrank
from changing_files import KINDS, rewrite, write
from foreign_files import FOREIGN
from instrument_files import npy
from zarr_files import KEY, TEXTS, TRACES, write_with_new_packages


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def best(traces, **options):
    result = leakrank.attack(traces, distinguishers="cpa", search="off", **options)
    return [subkey.best for subkey in result["cpa"].subkeys]


def test_sets_of_the_zarr_package(tmp_path):
    write_with_new_packages(tmp_path)
    for name in "project", "project.zip", "scarr.zarr":
        assert best(tmp_path / name) == list(KEY)
    with pytest.warns(leakrank.LeakrankWarning, match="its end was never written"):
        stopped = leakrank.open_set("stopped")
    np.testing.assert_array_equal(stopped.traces, TRACES)


def test_a_compressed_file():
    Path("t.npy.bz2").write_bytes(bz2.compress(npy(TRACES)))
    assert best("t.npy.bz2", plaintexts=TEXTS) == list(KEY)


def test_foreign_formats():
    for name, (content, words) in FOREIGN.items():
        Path(name).write_bytes(content)
        with pytest.raises(ValueError, match=f": is .*{words}"):
            leakrank.open_set(name)


class Meddler:
    """Texts whose reading rewrites a file."""

    shape, dtype = TEXTS.shape, TEXTS.dtype

    def __init__(self, file):
        self.file = file

    def __getitem__(self, where):
        rewrite(self.file)
        return TEXTS[where]


@pytest.mark.filterwarnings("ignore::leakrank.LeakrankNote")
@pytest.mark.parametrize("is_opened_first", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_changes_is_named(kind, is_opened_first):
    operand, file = write(kind)
    traces = leakrank.open_set(operand) if is_opened_first else operand
    with pytest.raises(ValueError, match=f"{file}.*changed while it was in use"):
        best(traces, plaintexts=Meddler(file))
