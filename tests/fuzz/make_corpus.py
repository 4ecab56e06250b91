"""Usage: make_corpus.py FOLDER

Writes each target's seeds to FOLDER/TARGET. Keep what a fuzzer finds as a further seed here."""

import bz2
import gzip
import io
import json
import shutil
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import scipy.io

from instrument_files import (
    chipwhisperer,
    keysight_bin,
    lecroy,
    npy,
    tektronix,
    trs,
    trs_field,
    trs_parameters,
    zipped,
)

TABLE = np.arange(12, dtype=np.int16).reshape(3, 4) - 5
VOLTS = TABLE.astype(np.float32)
BYTES = np.arange(96, dtype=np.uint8).reshape(3, 32)
KEY = "2b7e151628aed2a6abf7158809cf4f3c"
ARRAYS = {"traces.npy": npy(TABLE), "key.npy": npy(BYTES[0])}
OFFSETS = b"".join(trs_field(0x6B + i, bytes([n])) for i, n in enumerate([0, 8, 16, 8, 8, 16]))
NAMED = trs_parameters((b"INPUT", 1, 16, b"\0\0"), (b"T", 0x18, 2, struct.pack("<H", 16)))
OF_SET = trs_parameters((b"BY", 0x20, 2, b"me"), (b"KEY", 1, 16, bytes(16)))


def project(second="True"):
    """In the order of parse_project() in targets.c."""
    listing = "[Trace Management]\r\ntracefile0 = d\\0.cfg\r\nenabled0 = True\r\n"
    listing += f"tracefile1 = 'd/1.cfg'\r\nenabled1 = {second}\r\n[ChipWhisperer]\r\n"
    configs = [f"[Trace Config]\nnumTraces = 2\nprefix = {i}\n".encode() for i in range(2)]
    arrays = [TABLE, np.asfortranarray(TABLE, np.float32), BYTES[:2, :4], BYTES[:, :4]]
    return b"\n=====\n".join([listing.encode(), *configs, *map(npy, arrays)])


def zarr(array, *chunks, group=None):
    """In the order of parse_zarr() in targets.c."""
    tail = [json.dumps(group).encode()] if group else []
    return b"\n=====\n".join([json.dumps(array).encode(), *chunks, *tail])


def zarr_2(compressor, pack, **changes):
    array = {"zarr_format": 2, "shape": [3, 4], "chunks": [2, 4], "dtype": "<i2", "order": "C"}
    array |= {"fill_value": 0, "filters": None, "compressor": compressor and {"id": compressor}}
    return zarr(array | changes, pack(TABLE[:2].tobytes()), pack(TABLE[1:].tobytes()))


def zarr_3(codecs, *chunks, **others):
    grid = {"name": "regular", "configuration": {"chunk_shape": [2, 4]}}
    array = {"zarr_format": 3, "shape": [3, 4], "data_type": "float16", "fill_value": "NaN"}
    array |= {"chunk_grid": grid, "chunk_key_encoding": {"name": "v2"}, "codecs": codecs}
    return zarr(array, *chunks, **others)


def blosc_frame(plain):
    """A header that says "copied as it is"."""
    return struct.pack("<4B3I", 2, 1, 2, 2, len(plain), len(plain), len(plain) + 16) + plain


def zstd_frame(plain):
    """One block that is not compressed."""
    return struct.pack("<I2BHB", 0xFD2FB528, 0x20, len(plain), len(plain) << 3 | 1, 0) + plain


LITTLE = {"name": "bytes", "configuration": {"endian": "little"}}
TRANSPOSE = {"name": "transpose", "configuration": {"order": [1, 0]}}
SHARDING = {"chunk_shape": [2, 2], "codecs": [TRANSPOSE, LITTLE], "index_codecs": [LITTLE]}
SHARDED = [{"name": "sharding_indexed", "configuration": SHARDING}]
SHARD = TABLE.tobytes() + struct.pack("<4Q", 8, 8, 0, 8)
PROJECT = {"node_type": "group", "attributes": {"len": 2, "size": 3, "x": float("nan")}}


def mat(variables, **options):
    stream = io.BytesIO()
    scipy.io.savemat(stream, {"traces": TABLE, **variables}, **options)
    return stream.getvalue()


SEEDS = {
    "npy": {
        "good-plain": npy(TABLE),
        "good-fortran": npy(np.asfortranarray(TABLE, ">f8")),
        "good-stack": npy(np.asfortranarray(TABLE.reshape(2, 3, 2), np.float16)),
        "good-structured": npy(np.zeros(2, [("a", "u1", 3), ("b", ">f4"), ("c", "S4")])),
        "good-strings": npy(np.array(["00ff", "1a2b"])),
        "bad-nested": npy(np.zeros(2, [("a", "u1,u1")])),
    },
    "npz": {
        "good-stored": zipped(ARRAYS, zipfile.ZIP_STORED),
        "good-deflated": zipped(ARRAYS),
        "good-project": zipped(chipwhisperer([{"traces": TABLE}])),
    },
    "trs": {
        "good-convention": trs(TABLE.astype(np.int8), BYTES, title=b"title"),
        "good-offsets": trs(TABLE, BYTES, OFFSETS, number_size=1),
        "good-named": trs(TABLE, BYTES, trs_field(0x76, OF_SET) + trs_field(0x77, NAMED)),
        "good-long-tag": trs(TABLE.astype(np.float32), extra=trs_field(0x47, bytes(130))),
        "bad-unnamed": trs(TABLE, BYTES[:, :16]),
    },
    "lecroy": {
        "good-sequence": lecroy(TABLE),
        "good-big-endian": lecroy(TABLE[:1].astype(np.int8), order=">", prefix=b"", text=b"hi"),
    },
    "keysight_bin": {
        "good-segments": keysight_bin(
            [(name, i + 1, [(1, VOLTS[i])]) for i in range(3) for name in (b"1", b"2")]
        ),
        "good-peaks": keysight_bin([(b"", 1, [(2, VOLTS[0]), (3, VOLTS[1])])], b"RG03"),
        "good-logic": keysight_bin([(b"POD1", 0, [(6, BYTES[0])])], b"RG01"),
        "bad-uneven": keysight_bin([(b"1", 1, [(1, VOLTS[0])]), (b"1", 2, [(1, VOLTS[1, :2])])]),
    },
    "tektronix": {
        "good-frames": tektronix(TABLE, summary=1),
        "good-1": tektronix(TABLE[:1].astype(np.int8), version=1, order=">"),
        "good-2": tektronix(VOLTS, version=2, acquired=2),
        "bad-gain": tektronix(TABLE, gain=0),
    },
    "chipwhisperer": {
        "good-two": project(),
        "good-disabled": project("False"),
        "bad-switch": project("Perhaps"),
    },
    "text_traces": {
        "good-commas": b"1,2,-3\n4,5,6\n",
        "good-spreadsheet": '\ufeffRun\r\n"s0";"s1";"s2"\r\n0,5;1e-3;2\r\n\r\n1,5;2;3\r\n'.encode(),
        "good-utf16": "1.5\t2\t3\n4\t5\t6\n".encode("utf-16"),
        "good-scope": b"Model,X\nTime,Ampl\n0.0,0.5\n1e-9,0.25\n2e-9,0.75\n3e-9,0.5\n",
        "good-with-texts": f"plaintext,s0,s1,s2\n{KEY},1,2,3\n{KEY},4,5,6\n".encode(),
        "good-texts-first": f"{KEY},2c{KEY[2:]},1,2,3\n{KEY},{KEY},4,5,6\n".encode(),
        "good-byte-columns": (b"7," * 16 + b"8," * 16 + b"-1,0.5,300\n") * 9,
        "bad-unsettled": f"{KEY},{KEY},1,2,3\n".encode(),
        "bad-texts-past-the-first-row": f"5,1\n,1,{KEY}\n,1,{KEY}\n".encode(),
        "good-tektronix": b"Record Length,2,,0.0,0.5\n,,,1e-9,0.25\n",
        "bad-ragged": b"1 2 3\n4 5 6\n7 8\n",
    },
    "text_texts": {
        "good-hex": f"# texts\n{KEY}\n0x{KEY.upper()}\n".encode(),
        "good-columns": b"0,255,17,4\n100,3,200,9\n",
        "bad-short": f"{KEY}\n{KEY}\n{KEY[2:]}\n".encode(),
    },
    "text_index": {
        "good-dpa": f"01{KEY[2:]} {KEY} 2c{KEY[2:]} 0 00000 t1.trc.bz2\n".encode(),
        "good-header": f"file,plaintext\nC:\\t2.trc,{KEY}\nC:\\t1.trc,{KEY}\n".encode(),
        "bad-twice": f"t1.trc,{KEY}\nt1.trc,{KEY}\n".encode(),
    },
    "file_name": {
        "good-labels": f"run/wave_n=1_k={KEY}_m={KEY}_c={KEY}.csv".encode(),
        "good-bare": f"C1_{KEY}-0x2c{KEY[2:]}.bin".encode(),
        "good-index": b"dpav4_rsm_index",
        "bad-plain": b"Board_Plaintexts_007.npy",
    },
    "text_key": {
        "good-line": f"\ufeff{KEY}\r\n".encode(),
        "good-lines": b"2b 7e 15 16\n28 ae d2 a6\n",
        "bad-two": f"{KEY}\n{KEY[::-1]}\n".encode(),
    },
    "text_scores": {
        "good-shape": b"2 3\n-1.5 -2.5 -inf\n-0.5 -1e3 -4.25\n",
        "good-labels": b"byte;guess_0;guess_1\nbyte 0;0,5;0,25\nbyte 1;0,125;0,75\n",
        "good-utf16": "0.5|0.25\n0.5|0.125|0.75\n".encode("utf-16"),
        "bad-marks": b"1,234.5;2\n0,5;0.5\n",
    },
    "text_subkeys": {
        "good-hex": b"2b7e1516\n",
        "good-list": b"10, 200, 3, 4000\n",
        "good-table": b"k0,k1,k2,k3\n10.0,200.0,3.0,4.0\n",
    },
    "hdf5_chunk": {
        "good-shuffle-gzip": b"\x41\x01\0" + zlib.compress(TABLE.tobytes()),
        "good-lzf": b"\0\3\0" + b"\2abc\x20\2",
        "good-fletcher": b"\0\2\0" + b"\1\2" + b"\2\1\2\1",
        "bad-fletcher": b"\0\2\0" + b"\1\3" + b"\2\1\2\1",
    },
    "mat_frames": {
        "good-4": mat({"key": BYTES[0]}, format="4"),
        "good-5": mat({"meta": {"key": BYTES[0], "name": "me", "z": 1j}}),
        "good-compressed": mat({"cells": np.array([1, "a"], object)}, do_compression=True),
        "bad-cut": mat({})[:-8],
    },
    "option": {
        "good-range": b"samples 10:200",
        "good-indices": b"subkeys 0, 2,8:12",
        "good-points": b"at 40,20,20",
        "good-bins": b"bins 16",
        "good-size": b"memory 1.5e-1GiB",
        "good-choice": b"search off",
        "bad-many": b"lra-degree 1,2,3,4,1",
        "bad-huge": b"seed 18446744073709551616",
    },
    "columns": {"good-both": b"metadata/masks:0:1", "good-open": b"a:b::", "bad-one": b"masks:2"},
    "zarr": {
        "good-raw": zarr_2(None, bytes, order="F"),
        "good-stopped": zarr_2("zlib", zlib.compress, shape=[9, 4]),
        "good-gzip": zarr_2("gzip", gzip.compress),
        "good-blosc": zarr_2("blosc", blosc_frame),
        "good-zstd": zarr_2("zstd", zstd_frame),
        "good-shards": zarr_3(SHARDED, SHARD, SHARD[:-16] + b"\xff" * 16),
        "good-project": zarr_3([LITTLE], bytes(16), bytes(16), group=PROJECT),
        "bad-checksum": zarr_3([LITTLE, "crc32c"], bytes(20), bytes(20)),
        "bad-huge": zarr_2("zstd", zstd_frame, chunks=[2, 1 << 28]),
    },
    "compressed": {
        "good-gzip": gzip.compress(npy(TABLE)) * 2,
        "good-bzip2": bz2.compress(npy(TABLE)) * 2,
        "bad-bomb": bz2.compress(bytes(1 << 17)),
    },
    "password_model": {
        "good-no-change": bytes(5),
        "good-costs": b"\2\x10\0\0\xff" + b"\3\4\0\0\xff",
        "bad-version-1": b"\0\x10\0\0\3",
        "bad-version-3": b"\0\x10\0\0\1",
        "bad-blocks": b"\0\x1f\0\0\x80",
        "bad-table": b"\1\0\0\0\1",
    },
    "banned": {
        "good-lines": '\ufeffdragon\r\n\r\n"a""b";;\rpässword'.encode(),
        "bad-counts": b"50 dragon\n20 monkey\n",
        "bad-utf16": "dragon\n".encode("utf-16"),
    },
    "password": {
        "good-date": b"Two,12th of May 1990T23:59:59.123+01:00",
        "good-walk": "1qaz@WSXqetuoadgjlшщзъonetwoone".encode(),
        "bad-latin1": b"caf\xe9",
    },
    "hex": {
        "good-plain": KEY.encode(),
        "good-c": b"{0x2b, 0x7, '\\x15'}",
        "bad-odd": b"2b7",
    },
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in seeds.items():
        (folder / name).write_bytes(content)
