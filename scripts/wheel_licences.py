"""Usage: wheel_licences.py UNPACKED_WHEEL LINKER_MAP...

Adds the licence of each library that auditwheel copied or that the linker took from an archive.
Fails at a library whose licence nobody has read.
"""

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# By Debian source package, the licence under which we pass its library on. Each allows that beside
# MIT code if its text comes along. The LGPL also asks that the library can be replaced.
LICENCES = {
    "bzip2": "bzip2-1.0.6",
    "c-blosc": "BSD-3-Clause",
    "gcc": "GPL-3.0-or-later WITH GCC-exception-3.1; libquadmath is LGPL-2.1-or-later",
    "glibc": "LGPL-2.1-or-later, with unlimited permission to link libc_nonshared.a",
    "hdf5": "BSD-3-Clause",
    "jansson": "MIT",
    "lapack": "BSD-3-Clause",
    "libaec": "BSD-2-Clause",
    "libcsv": "LGPL-2.1-or-later",
    "libdeflate": "MIT",
    "liblzf": "BSD-2-Clause",
    "libmatio": "BSD-2-Clause",
    "libzip": "BSD-3-Clause",
    "libzstd": "BSD-3-Clause",
    "lz4": "BSD-2-Clause",
    "nettle": "LGPL-3.0-or-later",
    "openblas": "BSD-3-Clause",
    "openssl": "Apache-2.0",
    "popt": "MIT",
    "snappy": "BSD-3-Clause",
    "utf8proc": "MIT AND Unicode-DFS-2015",
}

PREFACE = """\
leakrank's own code is under ../LICENSE, and its password model under leakrank/passwords.model.txt.
The wheel also holds the libraries below. Their notices are in this folder, and the texts that those
cite from /usr/share/common-licenses are in common-licenses/.

Each is the system's build of the source package named, which `apt-get source NAME=VERSION` fetches.
You may replace any file in leakrank.libs/ with your own build of that library. Whoever passes this
wheel on must offer with it the sources of those under the GPL or LGPL.
"""


def query(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def bundled(wheel: Path, maps: list[Path]) -> dict[str, str]:
    """Each library's name, and a pattern for the system's file that it came from."""
    copied = {
        f"leakrank.libs/{path.name}": "*/" + re.sub(r"-[0-9a-f]{8}\.", ".", path.name)
        for path in (wheel / "leakrank.libs").iterdir()
    }
    members = re.findall(r"^(/\S+\.a)\(", "".join(map(Path.read_text, maps)), re.M)
    archives = {Path(path).resolve() for path in members}
    linked = {f"{path.name}, linked in": str(path) for path in archives}
    # Debian's OpenBLAS holds LAPACK but not its notice, which LAPACKE's package has.
    return copied | linked | {"LAPACK, within OpenBLAS": "/usr/include/lapack.h"}


def main(wheel: Path, maps: list[Path]) -> None:
    folder = next(wheel.glob("*.dist-info")) / "licenses/bundled"
    folder.mkdir()
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    names = defaultdict(list)
    for name, pattern in bundled(wheel, maps).items():
        names[query("--search", pattern).split(": ")[0]].append(name)

    index = PREFACE
    for owner, held in sorted(names.items()):
        fields = "${Package} ${source:Package} ${source:Version}"
        package, source, version = query("--show", "--showformat", fields, owner).split()
        licence = LICENCES.get(re.sub(r"-\d+$", "", source))
        if not licence:
            sys.exit(f"{held[0]} comes from {source}: read its licence, and add it to {__file__}")
        shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")
        index += f"\n{source}={version}\n  licence: {licence}\n  notice: {package}.txt\n"
        index += "".join(f"  file: {name}\n" for name in sorted(held))
    (folder / "README.txt").write_text(index)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
