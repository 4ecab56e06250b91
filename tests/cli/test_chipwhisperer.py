"""ChipWhisperer projects: public ones, and ones built by hand."""

import resource
import shutil
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from attacks import KEY
from instrument_files import chipwhisperer, npy, zipped
from instruments import assert_as_expected, assert_unreadable, converted, expected_values
from support import SANITIZED, assert_refused, run

ROLES = {"traces": "traces", "textin": "plaintexts", "textout": "ciphertexts"}


def segments(*lengths):
    random = np.random.default_rng(1)
    return [
        {
            "traces": random.standard_normal((length, 20)),
            "textin": random.integers(256, size=(length, 16), dtype=np.uint8),
            "textout": random.integers(256, size=(length, 16), dtype=np.uint8),
        }
        for length in lengths
    ]


def save(folder, files):
    (folder / "p_data" / "traces").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder / "p.cwp"


def assert_holds(got, parts):
    for name, role in ROLES.items():
        assert_array_equal(got[role], np.vstack([part[name] for part in parts]))


def test_the_tutorial_needs_no_other_argument(data):
    quicker = ["--with", "cpa"] * SANITIZED
    report = run("attack", "Tutorial_B5.cwp", *quicker, cwd=data / "traces" / "cw-project").stdout
    assert "0.0 of 128 bits left" in report
    assert KEY.hex() in report


@pytest.mark.parametrize("name", ["cw-project", "cw-jitter"])
def test_public_projects_and_their_archives(tmp_path, data, name):
    folder = data / "traces" / name
    arrays = {name: np.load(next(folder.rglob(f"*{name}.npy")))[:50] for name in ROLES}
    archive = shutil.make_archive(tmp_path / "project", "zip", folder.parent, name)
    for path in [folder, *folder.glob("*.cwp"), *folder.rglob("*.cfg"), archive]:
        got = converted(tmp_path, path)
        assert_holds(got, [arrays])
        assert got["key"].tobytes()[:16] == KEY
        assert got["notes"] == ""


def test_an_old_segment_with_pickled_ciphertexts(tmp_path, data):
    folder = data / "formats" / "chipwhisperer" / "old-segment"
    path = folder / "config_chipwhisperer_.cfg"
    assert_unreadable(tmp_path, path, naming=["chipwhisperer_textout.npy", "pickled"])
    got = converted(tmp_path, path, "--ciphertexts", f"{path}:textin")
    for name, role in {"traces": "traces", "textin": "plaintexts", "keylist": "key"}.items():
        expected = expected_values(data, f"chipwhisperer/old-segment/chipwhisperer_{name}.npy")
        assert_as_expected(got[role], expected)


def test_a_project_without_its_files_is_refused(data):
    folder = data / "formats" / "chipwhisperer" / "multi-segment-config-only"
    assert_refused("attack", folder / "rv_mask_small.cwp", naming=["config_part_2.cfg", "missing"])
    config = next(folder.rglob("config_part_0.cfg"))
    assert_refused("attack", config, naming=["part_0_traces.npy", "missing"])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("method", [None, zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_enabled_segments_are_joined_without_their_padding(tmp_path, newline, method):
    parts = segments(5, 4, 0, 1, 6)
    files = chipwhisperer(parts, disabled=[1], newline=newline)
    del files["p_data/traces/config_1_.cfg"]
    path = save(tmp_path, files)
    if method is not None:
        path = tmp_path / "export.zip"
        path.write_bytes(zipped({"__MACOSX/._p.cwp": b"", **files}, method))
    got = converted(tmp_path, path)
    assert_holds(got, [parts[0], *parts[2:]])
    assert "disabled and left out: 1" in got["notes"]


def test_more_segments_than_a_process_may_hold_open(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    parts = segments(*[2] * 210)
    path = save(tmp_path, chipwhisperer(parts))
    assert_holds(converted(tmp_path, path, preexec_fn=limit_files), parts)


def test_rows_beyond_the_count_are_noted_in_any_order(tmp_path):
    (part,) = segments(6)
    files = chipwhisperer([part])
    files["p_data/traces/0_traces.npy"] = npy(np.asfortranarray(part["traces"]))
    files["p_data/traces/config_0_.cfg"] = b'[Trace Config]\nnumTraces=4\nprefix = "0_"'
    got = converted(tmp_path, save(tmp_path, files))
    assert_holds(got, [{name: array[:4] for name, array in part.items()}])
    assert "2 rows of textin" in got["notes"]


@pytest.mark.parametrize(
    ("name", "old", "new", "naming"),
    [
        ("p.cwp", b"= True", b"= False", ["2 are disabled"]),
        ("p.cwp", b"enabled1 = True", b"enabled1 = Tr", ["line 5", "enabled1"]),
        ("p.cwp", b"enabled1 = True", b"", ["enabled1"]),
        ("p.cwp", b"tracefile1", b"tracefile0", ["line 4", "twice"]),
        ("p.cwp", b"tracefile1", b"tracefile100000", ["line 4", "99999"]),
        ("p_data/traces/config_1_.cfg", b"= 4", b"= 8", ["1_traces.npy", "7 x 20", "= 8"]),
        ("p_data/traces/config_1_.cfg", b"= 4", b"= 5", ["1_textin.npy", "4 x 16", "= 5"]),
        ("p_data/traces/config_1_.cfg", b"= 4", b"= -4", ["config_1_.cfg", "line 2"]),
        ("p_data/traces/config_1_.cfg", b"prefix", b"p", ["config_1_.cfg", "prefix"]),
        ("p_data/traces/1_traces.npy", b"(7, 20)", b"(14,10)", ["1_traces.npy", "10", "20"]),
    ],
)
def test_garbled_projects(tmp_path, name, old, new, naming):
    files = chipwhisperer(segments(5, 4))
    files[name] = files[name].replace(old, new)
    assert_unreadable(tmp_path, save(tmp_path, files), naming=naming)


def test_texts_that_one_segment_lacks_are_refused(tmp_path):
    files = chipwhisperer(segments(5, 4))
    del files["p_data/traces/0_textin.npy"]
    assert_unreadable(tmp_path, save(tmp_path, files), naming=["0_textin.npy", "missing"])


def test_an_archive_of_two_projects_is_refused(tmp_path):
    files = chipwhisperer(segments(5))
    path = tmp_path / "both.zip"
    path.write_bytes(zipped({**files, "q.cwp": files["p.cwp"]}))
    assert_unreadable(tmp_path, path, naming=["p.cwp, q.cwp"])


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_array_that_was_appended_again_is_refused_if_it_differs(tmp_path):
    parts = segments(5)
    files = chipwhisperer(parts)
    name, path = "p_data/traces/0_textin.npy", tmp_path / "p.zip"
    path.write_bytes(zipped(files))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(name, files[name])
    assert_holds(converted(tmp_path, path), parts)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(name, npy(parts[0]["textout"]))
    assert_refused("info", path, naming=["two different", name])


def test_a_projects_own_array_is_not_overwritten(tmp_path):
    files = chipwhisperer(segments(50))
    name = "p_data/traces/0_textout.npy"
    assert_refused("attack", save(tmp_path, files), "--save-scores", tmp_path / name, naming=[name])
    assert (tmp_path / name).read_bytes() == files[name]


@pytest.mark.parametrize("length", [3, 20])
def test_a_segment_that_is_listed_twice_is_refused(tmp_path, length):
    files = chipwhisperer(segments(length, length))
    files["p.cwp"] = files["p.cwp"].replace(b"config_1_", b"config_0_")
    (tmp_path / "p.zip").write_bytes(zipped(files))
    for path in save(tmp_path, files), tmp_path / "p.zip":
        assert_unreadable(tmp_path, path, naming=["0_traces.npy", "twice"])


@pytest.mark.parametrize("length", [1, 20, 1001])
def test_a_project_saved_without_a_key_has_none(tmp_path, length):
    (part,) = segments(length)
    nothing = np.full(length, None)
    path = save(tmp_path, chipwhisperer([{**part, "keylist": nothing, "textout": nothing}]))
    got = converted(tmp_path, path)
    assert set(got) == {"traces", "plaintexts", "notes"}
    assert "saved without its keylist" in got["notes"]
