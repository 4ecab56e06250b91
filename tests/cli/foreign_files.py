"""Files of formats that are refused, by the words that must name them."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile

from instrument_files import zipped


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table traces (wave blob)")
    content = connection.serialize()
    connection.close()
    return content


def tar(form):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=form) as archive:
        archive.addfile(tarfile.TarInfo("traces.npy"))
    return stream.getvalue()


OCTAVE = b"# name: traces\n# type: matrix\n# rows: 2\n# columns: 2\n 1 2\n 3 4\n"
FOREIGN = {
    "run.db": (database(), "SQLite"),
    "run.bin": (database(), "SQLite"),
    "set.7z": (b"7z\xbc\xaf\x27\x1c\0\4" + bytes(24), "7z"),
    "set.h5": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
    "two.mat": (b"# Created by Octave 8.4.0\n" + OCTAVE * 2, "Octave"),
    "bare.mat": (OCTAVE * 2, "Octave"),
    "set.npy.xz": (lzma.compress(b"1"), "xz"),
    "set.tar": (tar(tarfile.GNU_FORMAT), "tar"),
    "set.tgz": (gzip.compress(tar(tarfile.PAX_FORMAT)), "tar"),
    "set.p": (pickle.dumps([1]), "pickle"),
    "set.xlsx": (zipped({"xl/workbook.xml": b"<a/>"}), "Excel"),
    "set.gz.bz2": (bz2.compress(gzip.compress(b"1")), "compressed twice"),
}
