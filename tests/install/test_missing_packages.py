"""A build that lacks packages stops before it compiles, and names them all."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from installing import CHECKOUT, shell


def asked_for(*options, **environment):
    command = ["cmake", "-S", CHECKOUT, "-B", "out", "-G", "Ninja", *options]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 1
    (packages,) = re.findall("sudo apt-get install (.*)", done.stderr)
    return set(packages.split())


def test_just_the_missing_libraries_are_named():
    folders = shell("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":")
    Path("modules").mkdir()
    for file in (file for folder in folders for file in Path(folder).glob("*.pc")):
        if file.stem not in ["matio", "popt"]:
            shutil.copy(file, "modules")
    Path("csv.h").write_text("#error absent\n")
    hidden = {"PKG_CONFIG_LIBDIR": f"{Path.cwd()}/modules", "CFLAGS": f"-I{Path.cwd()}"}
    assert asked_for(**hidden) == {"libmatio-dev", "libpopt-dev", "libcsv-dev"}


def test_a_bare_system_is_told_of_every_package():
    options = ["-DLEAKRANK_BUILD_PYTHON=/absent", "-DPKG_CONFIG_EXECUTABLE=/absent"]
    listed = re.findall(r"^build (\S+)", (CHECKOUT / "packages.txt").read_text(), re.M)
    assert asked_for(*options, CC="/absent") == set(listed) - {"cmake", "ninja-build"}
