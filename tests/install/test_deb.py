"""The .deb, unpacked."""

import os
import re
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, shell


@pytest.fixture
def deb():
    path = max(BUILD.glob("leakrank_*.deb"), key=os.path.getmtime)
    shell("dpkg", "-x", path, "root")
    return path


def test_deb_runs_the_main_job(deb, job):
    assert shell("root/usr/bin/leakrank", "attack", job.path) == job.summary
    share = Path("root/usr/share")
    assert (share / "doc/leakrank/copyright").read_text() == (CHECKOUT / "LICENSE").read_text()
    assert (share / "zsh/vendor-completions/_leakrank").is_file()
    assert "--plaintexts" in shell("man", "-M", (share / "man").resolve(), "leakrank")


def test_deb_rates_passwords_and_credits_its_lists(deb):
    assert "common password" in shell("root/usr/bin/leakrank", "password", "check", input="letmein")
    notice = Path("root/usr/share/doc/leakrank/copyright.passwords").read_text()
    for credit in [
        "ShareAlike 4.0",
        "Robyn Speer",
        "Daniel Wolf",
        "Faraglia",
        "Garbe",
        "Unicode, Inc",
    ]:
        assert credit in notice


def test_deb_depends_on_the_owner_of_each_library_that_it_loads(deb):
    depends = set(re.findall(r"(?:^|, )([^\s,]+)", shell("dpkg-deb", "-f", deb, "Depends")))
    assert "libopenblas0-pthread" in depends
    programs = [*Path("root/usr/bin").iterdir(), *Path("root/usr/libexec/leakrank").iterdir()]
    for file in [*programs, *Path("root/usr").rglob("*.so")]:
        loaded = dict(re.findall(r"(\S+) => (\S+)", shell("ldd", file)))
        for name in re.findall(r"Shared library: \[(.*)\]", shell("readelf", "-d", file)):
            if not name.startswith("ld-"):
                path = os.path.realpath(loaded[name]).removeprefix("/usr")
                assert shell("dpkg", "-S", f"*{path}").split(":")[0] in depends, name
