"""Files that h5py wrote give the arrays in them, and h5py loads ours."""

import os
import resource
import signal
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

from containers import (
    HEX,
    KEY,
    RANDOM,
    TEXTS,
    TRACES,
    assert_matches,
    assert_traces,
    converted,
    expected_arrays,
    refused,
    scores,
)
from support import assert_refused, run

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
STORAGE = [
    {},
    {"chunks": (1, 21)},
    {"chunks": (32, 21)},
    {"chunks": (9, 5)},
    {"chunks": (128, 64), "maxshape": (None, None)},
    {"chunks": (9, 5), "compression": "gzip"},
    {"chunks": (9, 5), "compression": "gzip", "shuffle": True, "fletcher32": True},
    {"chunks": (3, 3), "compression": "lzf"},  # too small to shrink, so the filter is skipped
    {"chunks": (35, 21), "compression": "lzf", "shuffle": True},
    {"chunks": (9, 5), "fletcher32": True},
    {"chunks": (9, 5), "scaleoffset": 0, "compression": "lzf"},
]


def save(traces, file_options=None, **options):
    with h5py.File("set.h5", "w", **(file_options or {})) as file:
        file.create_dataset("traces", data=traces, **options)


def second_chunk():
    with h5py.File("set.h5") as file:
        return file["traces"].id.get_chunk_info(1).byte_offset


def overwrite(offset, new):
    with open("set.h5", "r+b") as file:
        file.seek(offset)
        file.write(new)


@pytest.mark.parametrize("code", TYPES)
def test_every_type_in_both_byte_orders(code):
    for order, options in ("<", {}), (">", {}), (">", STORAGE[6]):
        save(TRACES.astype(order + code), **options)
        assert_traces("set.h5", TRACES.astype(code))


@pytest.mark.parametrize("options", STORAGE, ids=str)
def test_every_storage(options):
    save(TRACES, **options)
    assert_traces("set.h5", TRACES)
    save(TRACES, {"libver": "latest", "userblock_size": 1024}, **options)
    assert_traces("set.h5", TRACES[3:61, 4:17], "--traces", "3:61", "--samples", "4:17")


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("chunks", [(7, 3000), (300, 70)])
def test_chunks_read_in_many_passes_give_the_same_scores(chunks, compression):
    traces = RANDOM.integers(0, 4, (300, 3100)).astype("i2")
    texts = RANDOM.integers(0, 256, (300, 16), dtype="u1")
    traces[:, 3050] += np.unpackbits(texts[:, :1], axis=1).sum(axis=1).astype("i2")
    np.save("texts.npy", texts)
    np.save("traces.npy", traces)
    save(traces, chunks=chunks, compression=compression, compression_opts=compression and 1)
    assert_traces("set.h5", traces, "--memory", "512K")
    assert scores("set.h5", "--plaintexts", "texts.npy") == scores(
        "traces.npy", "--plaintexts", "texts.npy"
    )


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((70, 21, 1), None), ((70, 1, 21), (9, 1, 5)), ((70, 21, 1), (9, 5, 4)), ((1470,), (100,))],
)
def test_dimensions_of_one_are_dropped(shape, chunks):
    save(TRACES.reshape(shape), chunks=chunks, maxshape=chunks and [None] * len(shape))
    assert_traces("set.h5", TRACES if len(shape) > 1 else TRACES.reshape(1, -1))


def test_compact_bool_soft_link_and_pipe():
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    with h5py.File("set.h5", "w") as file:
        file.create_dataset("a/b", data=TRACES > 50, dcpl=compact)
        file["a/loop"] = file["a"]
        file["traces"] = h5py.SoftLink("/a/b")
    read, write = os.pipe()
    os.write(write, Path("set.h5").read_bytes())
    os.close(write)
    np.testing.assert_array_equal(converted("/dev/stdin", stdin=read)["traces"], TRACES > 50)
    os.close(read)


@pytest.mark.parametrize("options", [{}, {"chunks": (16,), "compression": "lzf"}], ids=str)
def test_fields_of_records_are_arrays(options):
    fields = [("desync", "u4"), ("plaintext", "u1", 16), ("wide", ">i8", 16), ("hex", "S32")]
    records = np.zeros(70, fields)
    records["plaintext"] = records["wide"] = TEXTS
    records["hex"] = HEX
    records["desync"] = np.arange(70)
    with h5py.File("set.h5", "w") as file:
        file.create_dataset("metadata", data=records, **options)
    assert_traces("set.h5:metadata/plaintext", TEXTS)
    assert_traces("set.h5:metadata/wide", TEXTS.astype("i8"))
    assert_traces("set.h5:metadata/hex", TEXTS)
    assert_traces("set.h5:metadata/desync", np.arange(70, dtype="u4")[:, None])


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (HEX, {}),
        (HEX, {"compression": "lzf"}),
        ([[bytes(row).hex(" ").upper()] for row in TEXTS], {"compression": "gzip"}),
        (np.array(HEX, "S40"), {}),
        (TEXTS.view("V16").ravel(), {}),
        (TEXTS.astype(">i8"), {}),
    ],
)
def test_texts_and_key_as_strings(texts, options):
    with h5py.File("set.h5", "w") as file:
        file["traces"] = TRACES
        file.create_dataset("plaintext", data=texts, **options)
        file["key"] = bytes(KEY).hex()
    arrays = converted("set.h5")
    np.testing.assert_array_equal(arrays["plaintexts"], TEXTS)
    np.testing.assert_array_equal(arrays["key"], KEY)


def test_each_group_of_ascad_has_its_own_texts():
    metadata = np.zeros(70, [("plaintext", "u1", 16), ("key", "u1", 16), ("masks", "u1", 18)])
    metadata["plaintext"], metadata["key"] = TEXTS, KEY
    with h5py.File("set.h5", "w") as file:
        for group, step in ("Profiling_traces", 1), ("Attack_traces", -1):
            file[f"{group}/traces"] = TRACES[::step]
            file[f"{group}/metadata"] = metadata[::step]
    arrays = converted("set.h5:Attack_traces/traces")
    np.testing.assert_array_equal(arrays["traces"], TRACES[::-1])
    np.testing.assert_array_equal(arrays["plaintexts"], TEXTS[::-1])
    assert (arrays["key"] == KEY).all()


def test_a_host_may_ignore_its_children_and_close_its_streams():
    def become_daemon():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os.close(2)

    save(TRACES)
    run("convert", "set.h5", "--output", "out.h5", preexec_fn=become_daemon)
    assert_traces("out.h5", TRACES)


@pytest.mark.parametrize(
    ("padding", "tail"),
    [
        (h5py.h5t.STR_NULLTERM, b"\0old"),
        (h5py.h5t.STR_NULLPAD, b"\0\0\0\0"),
        (h5py.h5t.STR_SPACEPAD, b"    "),
    ],
)
def test_strings_end_as_their_type_says(padding, tail):
    rows = np.array([b"00ff" + tail, b"1234" + tail], "S8")
    kind = h5py.h5t.C_S1.copy()
    kind.set_size(8)
    kind.set_strpad(padding)
    with h5py.File("set.h5", "w") as file:
        dataset = h5py.h5d.create(file.id, b"traces", kind, h5py.h5s.create_simple((2,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, rows, kind)
    assert_traces("set.h5", np.array([[0, 0xFF], [0x12, 0x34]], np.uint8))


def test_what_is_no_table_is_refused():
    with h5py.File("set.h5", "w") as file:
        file["short"] = [*HEX[:5], HEX[5][:-2]]
        file["words"] = [HEX[0], "hello"]
        file["empty"] = np.zeros((0, 5))
        file["null"] = h5py.Empty("f4")
        file["long"] = np.zeros((3, 3), np.longdouble)
        file["cube"] = np.zeros((2, 3, 4))
        file["nowhere"] = h5py.SoftLink("/missing")
        file.create_dataset("ragged", (3,), h5py.vlen_dtype("u1"))
        file.create_dataset(
            "plugin", (4, 4), "u1", chunks=(4, 4), compression=32015, allow_unknown_filter=True
        )
    refused("set.h5:short", "row 5 has 15 bytes")
    refused("set.h5:words", "row 1", "not hex")
    refused("set.h5:empty", "empty")
    refused("set.h5:null", "empty")
    refused("set.h5:long", "80-bit")
    refused("set.h5:cube", "2 x 3 x 4")
    refused("set.h5:nowhere", "not found")
    refused("set.h5:ragged", "varying length")
    refused("set.h5:plugin", "filter 32015")


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_values_that_were_never_written_are_not_zeros(libver):
    with h5py.File("set.h5", "w", libver=libver) as file:
        file.create_dataset("plain", (70, 21), "i2")
        huge = file.create_dataset("huge", (2**30,) * 2, "i2", chunks=(1, 64), maxshape=(None,) * 2)
        huge[0, :64] = 1
        for name, options in ("chunked", 3), ("packed", 5), ("scaled", 10):
            holed = file.create_dataset(name, (140, 21), "i2", **STORAGE[options])
            holed[:63] = TRACES[:63]
            holed[139] = 1
    refused("set.h5:plain", "never written")
    refused("set.h5:huge", "(0, 64)", "never written")
    for name in "chunked", "packed", "scaled":
        refused(f"set.h5:{name}", "(63, 0)", "never written")


def test_other_files_are_not_opened():
    with h5py.File("other.h5", "w") as file:
        file["traces"] = TRACES
    with h5py.File("set.h5", "w") as file:
        file["link"] = h5py.ExternalLink("other.h5", "traces")
        file["indirect"] = h5py.SoftLink("/link")
        file.create_dataset("stored", data=TRACES, external="other.bin")
        layout = h5py.VirtualLayout(TRACES.shape, TRACES.dtype)
        layout[:] = h5py.VirtualSource("other.h5", "traces", TRACES.shape)
        file.create_virtual_dataset("virtual", layout)
    for name in "other.h5", "other.bin":  # to open a pipe would be to wait for ever
        os.remove(name)
        os.mkfifo(name)
    refused("set.h5:link", "link to another file")
    refused("set.h5:indirect", "link to another file")
    refused("set.h5:stored", "external storage")
    refused("set.h5:virtual", "virtual dataset")


@pytest.mark.parametrize(
    ("options", "fault"),
    [({"compression": "gzip"}, "unpacked"), ({"fletcher32": True}, "checksum")],
)
def test_a_garbled_chunk_is_refused_by_its_place(options, fault):
    save(TRACES, chunks=(35, 21), **options)
    offset = second_chunk()
    overwrite(offset + 100, b"\xff\xff\xfe")
    refused("set.h5", "row 35, column 0", f"byte {offset}", fault)


@pytest.mark.parametrize("values", [TEXTS, np.array(HEX, "S32")], ids=["numbers", "strings"])
def test_a_false_size_of_the_first_chunk_is_refused(values):
    save(values, chunks=(7, *values.shape[1:]))
    first_key = Path("set.h5").read_bytes().index(b"TREE\1") + 24
    overwrite(first_key, (values[:7].nbytes + 256).to_bytes(4, "little"))
    refused("set.h5", "chunk", "size")  # libhdf5 2 finds it first, and has its own words


def test_a_chunk_that_unpacks_short_is_refused():
    save(TRACES, chunks=(35, 21), compression="gzip")
    overwrite(second_chunk(), zlib.compress(bytes(35 * 21 * 2 - 1)))
    refused("set.h5", "size is wrong")


@pytest.mark.parametrize("rows", [69, 71, 2**40])
def test_a_false_shape_is_refused(rows):
    save(TRACES)
    whole = Path("set.h5").read_bytes()
    old, new = (np.array([n, 21], "<u8").tobytes() for n in (70, rows))
    Path("set.h5").write_bytes(whole.replace(old, new))
    refused("set.h5", "damaged")


def test_a_cut_file_is_refused():
    save(TRACES, chunks=(9, 5))
    for size in os.path.getsize("set.h5") - 1, 2000, 50, 8:
        os.truncate("set.h5", size)
        refused("set.h5", "HDF5")


def test_a_header_that_breaks_the_library_is_refused():
    """A string whose heap object claims a huge size makes libhdf5 1.10 copy out of bounds."""
    save(HEX)
    whole = Path("set.h5").read_bytes()
    overwrite(whole.index(HEX[0].encode()) - 8, (2**40).to_bytes(8, "little"))
    refused("set.h5")


@pytest.mark.parametrize("code", ["i1", "u2", "f2", "f8"])
def test_h5py_loads_what_we_write(code):
    arrays = {"traces": TRACES.astype(code), "plaintexts": TEXTS, "key": KEY}
    np.savez("set.npz", **arrays)
    run("convert", "set.npz", "--output", "out.h5")
    with h5py.File("out.h5") as file:
        assert set(file) == set(arrays)
        for name, array in arrays.items():
            assert file[name].dtype == array.dtype
            np.testing.assert_array_equal(file[name], array)
    run("convert", "out.h5", "--output", "again.HDF5")
    assert Path("again.HDF5").read_bytes() == Path("out.h5").read_bytes()


@pytest.mark.parametrize("room", [100, 3000])
def test_a_failed_write_keeps_the_earlier_file(room):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    np.save("traces.npy", TRACES)
    Path("out.h5").write_text("earlier")
    arguments = "convert", "traces.npy", "--output", "out.h5"
    assert_refused(*arguments, naming=["out.h5", "too large"], preexec_fn=limit_file_size)
    assert Path("out.h5").read_text() == "earlier"
    assert sorted(os.listdir()) == ["out.h5", "traces.npy"]


def test_the_measured_ets_set(data):
    path = data / "traces" / "dpa-v2" / "dpa_v2_sub.ets"
    arrays = converted(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(arrays["traces"], file["traces"])
        np.testing.assert_array_equal(arrays["ciphertexts"], file["metadata/ciphertext"])


def test_public_ets_files(data):
    arrays = list(expected_arrays(data, "ets"))
    assert len(arrays) == 18
    for path, facts in arrays:
        if facts["dtype"] == "object":
            refused(path, "not hex")
        else:
            array = converted(path)["traces"]
            assert array.dtype == facts["dtype"]
            assert_matches(array, facts)


def test_convert_keeps_masks_and_calls_no_classes_groups(tmp_path):
    values = np.random.default_rng(1).integers(256, size=(4, 40, 16), dtype=np.uint8)
    metadata = np.zeros(40, [("plaintext", "u1", 16), ("masks", "u1", 16)])
    metadata["plaintext"], metadata["masks"] = values[:2]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("Profiling_traces")
        group["traces"], group["labels"], group["metadata"] = values[2], values[3, :, 0], metadata
    for name, load in ("x.npz", np.load), ("x.h5", h5py.File):
        done = run("convert", tmp_path / "a.h5", "--traces", "5:", "-o", tmp_path / name)
        assert "plaintexts, masks, labels to" in done.stdout
        with load(tmp_path / name) as written:
            assert set(written) == {"traces", "plaintexts", "masks", "labels"}
            assert np.array_equal(written["masks"], values[1, 5:])
            assert np.array_equal(written["labels"], values[3, 5:, :1])
