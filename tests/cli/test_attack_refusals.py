"""Bad input gets exit status 1 and one line that names the file and the cause."""

import numpy as np
import pytest

from attacks import KEY, leaky_set, save_set
from support import assert_refused


@pytest.fixture
def files(tmp_path):
    return save_set(tmp_path, *leaky_set(50))


@pytest.mark.parametrize("name", ["traces.npy", "texts.npy"])
@pytest.mark.parametrize("kept", [0, 7, 60, 128, -1])
def test_a_cut_file(tmp_path, files, name, kept):
    path = tmp_path / name
    whole = path.read_bytes()
    path.write_bytes(whole[:kept])
    message = assert_refused("attack", *files, naming=[name])
    assert any(cause in message for cause in ("cut", "empty")), message


def test_a_missing_file(files):
    files[0].unlink()
    assert_refused("attack", *files, naming=["traces.npy", "No such file"])


def test_missing_plaintexts(files):
    assert_refused("attack", files[0], naming=["traces.npy", "plaintexts"])


@pytest.mark.parametrize("count", [49, 51])
def test_counts_that_differ(tmp_path, count):
    files = save_set(tmp_path, leaky_set(50)[0], leaky_set(count)[1])
    assert_refused("attack", *files, naming=["traces.npy", "texts.npy", " 50", f" {count}"])


def test_texts_that_are_too_short(tmp_path):
    traces, texts = leaky_set(50)
    files = save_set(tmp_path, traces, texts[:, :15])
    assert_refused("attack", *files, naming=["texts.npy", " 15", " 16"])


@pytest.mark.parametrize("value", [256, -1, 1.5])
def test_a_text_that_is_no_byte(tmp_path, value):
    traces, texts = leaky_set(50)
    texts = texts.astype(type(value))
    texts[37, 5] = value
    files = save_set(tmp_path, traces, texts)
    assert_refused("attack", *files, naming=["texts.npy", " 37", f" {value}"])


@pytest.mark.parametrize("size", [15, 17])
def test_a_key_of_the_wrong_length(files, size):
    key = (KEY * 2)[:size]
    assert_refused("attack", *files, "--key", key.hex(), naming=["key", f" {size}", " 16"])


def test_a_key_file_of_the_wrong_length(tmp_path, files):
    np.save(tmp_path / "secret.npy", np.frombuffer(KEY[:15], np.uint8))
    arguments = [*files, "--key", tmp_path / "secret.npy"]
    assert_refused("attack", *arguments, naming=["secret.npy", " 15", " 16"])


@pytest.mark.parametrize("using", ["cpa", "mia"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("row", [37, 4321])
def test_a_sample_that_is_no_number(tmp_path, using, dtype, row):
    traces, texts = leaky_set(4400)
    traces[row, 13] = np.nan
    files = save_set(tmp_path, traces.astype(dtype), texts)
    part = ["--traces", "10:4400", "--samples", "2:16", "--subkeys", 0, "--with", using]
    assert_refused("attack", *files, *part, naming=["traces.npy", f" {row}", " 13", "NaN"])


@pytest.mark.parametrize("value", [np.int64(-(2**46) - 1), np.uint64(2**64 - 1), np.float64(1e101)])
def test_a_sample_too_large_to_sum(tmp_path, value):
    traces = np.zeros((50, 16), value.dtype)
    traces[37, 13] = value
    files = save_set(tmp_path, traces, leaky_set(50)[1])
    assert_refused("attack", *files, naming=["traces.npy", " 37", " 13", "limit"])


def test_too_little_memory(files):
    assert_refused("attack", *files, "--memory", "1K", naming=["traces.npy", "memory"])


@pytest.mark.parametrize(("option", "limit"), [("--traces", 50), ("--samples", 16)])
def test_a_range_past_the_end(files, option, limit):
    assert_refused("attack", *files, option, "0:99", naming=["traces.npy", f" {limit}"])


def test_a_refusal_keeps_earlier_scores(tmp_path):
    traces, texts = leaky_set(50)
    traces[-1, -1] = np.nan
    saved = tmp_path / "scores.npy"
    saved.write_text("earlier")
    files = save_set(tmp_path, traces, texts)
    assert_refused("attack", *files, "--save-scores", saved, naming=["NaN"])
    assert saved.read_text() == "earlier"
