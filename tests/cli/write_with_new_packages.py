"""Usage: write_with_new_packages.py SET.npz FOLDER

Saves a set in many ways with zarr and h5py. They need a newer NumPy than the other tests have, so
this runs in an environment of its own."""

import os
import shutil
import sys
import warnings

import h5py
import numcodecs
import numpy as np
import zarr
from zarr.codecs import (
    BloscCodec,
    BytesCodec,
    Crc32cCodec,
    GzipCodec,
    ShardingCodec,
    TransposeCodec,
)

warnings.simplefilter("ignore")
ARRAYS = dict(np.load(sys.argv[1]))
TRACES = ARRAYS["traces"]
os.chdir(sys.argv[2])

TWO = {"zarr_format": 2}
TRANSPOSED = {"filters": [TransposeCodec(order=(1, 0))]}
BIG = {"serializer": BytesCodec(endian="big")}
LAYOUTS = {
    "3-default": {},
    "3-raw": {"compressors": None},
    "3-gzip-crc": {"compressors": [GzipCodec(), Crc32cCodec()]},
    "3-blosc": {"compressors": BloscCodec(cname="zstd", shuffle="bitshuffle")},
    "3-transposed-big": TRANSPOSED | BIG | {"compressors": None},
    "3-dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "3-old-keys": {"chunk_key_encoding": {"name": "v2"}},
    "3-shards": {"shards": (64, 32)},
    "3-shards-transposed": TRANSPOSED | {"shards": (128, 32), "compressors": None},
    "3-index-first": {
        "chunks": (64, 32),
        "compressors": None,
        "serializer": ShardingCodec(chunk_shape=(32, 8), index_location="start"),
    },
    "2-default": TWO,
    "2-raw-fortran": TWO | {"compressors": None, "order": "F"},
    "2-blosc-big": TWO | {"compressors": numcodecs.Blosc(), "dtype": ">i2"},
    "2-zlib-slashes": TWO
    | {"compressors": numcodecs.Zlib(), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "2-gzip": TWO | {"compressors": numcodecs.GZip()},
}


def array(store, values=TRACES, **options):
    usual = {"shape": values.shape, "chunks": (64, 16), "dtype": values.dtype}
    made = zarr.create_array(store, **usual | options)
    made[: len(values)] = values
    return made


def group(store, rows, prefix="", **options):
    for name, values in ARRAYS.items():
        shape = {"shape": (rows, values.shape[1]), "chunks": (64, values.shape[1])}
        array(store, values, name=prefix + name, **shape | options)
    return zarr.open_group(store)


for name, options in LAYOUTS.items():
    array(f"layouts/{name}", **options)
array("layouts/3-axis", TRACES[:, None], chunks=(64, 1, 16))
with zarr.storage.ZipStore("layouts/rewritten.zip", mode="w") as store:
    array(store, TRACES + 1, name="traces", shards=(64, 32))[:] = TRACES
shutil.make_archive("layouts/deflated", "zip", "layouts", "3-shards")
for kind in "uint8", "float16", "float64":
    array(f"types/{kind}", TRACES.astype(kind))

# ChipWhisperer's padding is not always zeros: here it is the last 30 traces.
project = group("project", 256, compressors=None)
project.attrs.update(len=len(TRACES) - 30, size=256, gain=float("nan"), key=1 << 127)
shutil.make_archive("project", "zip", "project")
group("scarr.zarr", len(TRACES), prefix="0/0/", **TWO)
group("stopped", 1000)
group("stopped-shards", 1000, shards=(1024, 80), chunks=(64, 16))
array("beside/traces.zarr")
array("beside/plaintexts.zarr", ARRAYS["plaintexts"])

holed = TRACES.copy()
holed[64:128, :16] = -3
array("holed", holed, fill_value=-3, **TRANSPOSED | BIG)
array("unwritten", TRACES[:0], shape=TRACES.shape)
array("delta", filters=[numcodecs.Delta("<i2")], **TWO)
array("lzma", compressors=numcodecs.LZMA(), **TWO)
array("complex", TRACES.astype("complex64"))
array("cube", TRACES.reshape(2, -1, TRACES.shape[1]), chunks=(1, 64, 16))
array("wide", np.tile(TRACES, (1, 100)), chunks=(len(TRACES), 4000))

with h5py.File("new-chunks.h5", "w", libver="latest") as file:
    file.create_dataset("traces", data=TRACES, compression="gzip")
with h5py.File("new-record.h5", "w", libver="latest") as file:
    file["traces"] = TRACES
    file["metadata"] = ARRAYS["plaintexts"].view([("plaintext", "u1", 16)])[:, 0]
