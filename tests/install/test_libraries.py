"""The installed headers and shared libraries, as a C programmer meets them."""

import hashlib
import os
import re
import shlex
from pathlib import Path

import pytest
from installing import BUILD, CHECKOUT, shell

# The headers that each library implements.
RANK_HEADERS = ["base", "words", "source", "target", "rank", "prepared", "enumerate"]
HEADERS = {
    "leakrank": ["*"],
    "leakrank-rank": RANK_HEADERS,
    "leakrank-password": [*RANK_HEADERS, "password"],
}
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def library(prefix, name):
    return next(prefix.rglob(f"lib{name}.so"))


def build_with_pkg_config(prefix, example, package):
    folder = library(prefix, package).parent
    environment = os.environ | {"PKG_CONFIG_LIBDIR": str(folder / "pkgconfig")}
    flags = shlex.split(shell("pkg-config", "--cflags", "--libs", package, env=environment))
    source = prefix / f"share/doc/leakrank/examples/{example}.c"
    shell("cc", "-std=c11", *STRICT, source, *flags, f"-Wl,-rpath,{folder}", "-o", example)
    return Path(example).resolve()


def check_attack(program, job):
    found = re.search(r"cpa: best key (\w+), rank 2\^(\S+) to 2\^(\S+)", shell(program, job.path))
    assert found[1] == job.key
    bounds = job.rank["log2_lower"], job.rank["log2_upper"]
    assert (float(found[2]), float(found[3])) == pytest.approx(bounds, abs=1e-5)


def check_rank(program):
    assert shell(program) == "rank 2^2.000000 to 2^2.000000\n"
    loaded = set(re.findall(r"(lib[\w-]+)\.so\S* =>", shell("ldd", program)))
    assert {"libleakrank-rank"} == loaded - {"libc", "libm", "libpthread"}


@pytest.mark.parametrize("name", HEADERS)
def test_exports_are_exactly_what_the_headers_declare(prefix, name):
    include = prefix / "include"
    headers = [path for stem in HEADERS[name] for path in include.glob(f"leakrank/{stem}.h")]
    source = "".join(f'#include "{path}"\n' for path in headers)
    # The compiler lists every function that is declared.
    shell("gcc", "-I", include, "-fsyntax-only", "-aux-info", "list", "-xc", "-", input=source)
    declared = set(re.findall(r"extern [^(]*?(\w+) \(", Path("list").read_text()))
    assert "lr_rank" in declared
    symbols = shell("nm", "-D", "--defined-only", "-j", library(prefix, name))
    assert set(symbols.split()) == {word for word in declared if word.startswith("lr_")}


@pytest.mark.parametrize("name", HEADERS)
def test_soname_has_the_minor_version(prefix, name):
    version = re.search(r"\d+\.\d+", shell(prefix / "bin/leakrank", "--version"))[0]
    assert f"soname: [lib{name}.so.{version}]" in shell("readelf", "-d", library(prefix, name))


def test_each_header_stands_alone(prefix):
    include = prefix / "include"
    shell("cc", "-std=c11", *STRICT, "-fsyntax-only", "-I", include, *include.glob("leakrank/*.h"))


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("attack", "08def2e2e570e924"),
        ("password", "ba25a442346b0af7"),
        ("rank", "24a74f1af3ce3fd6"),
    ],
)
def test_the_examples_are_those_of_the_first_release(prefix, name, digest):
    """So the tests below show that programs written for 0.1 still compile and run."""
    source = prefix / f"share/doc/leakrank/examples/{name}.c"
    assert hashlib.sha256(source.read_bytes()).hexdigest().startswith(digest)


def test_examples_with_pkg_config(prefix, job):
    check_attack(build_with_pkg_config(prefix, "attack", "leakrank"), job)
    check_rank(build_with_pkg_config(prefix, "rank", "leakrank-rank"))


def test_examples_with_find_package(prefix, job):
    examples = prefix / "share/doc/leakrank/examples"
    shell("cmake", "-S", examples, "-B", ".", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", ".")
    check_attack("./attack", job)
    check_rank("./rank")


def test_a_project_that_asks_for_the_first_release_finds_this_one(prefix):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(a C)\nfind_package(leakrank 0.1 REQUIRED)\n"
    )
    shell("cmake", "-S", ".", "-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert str(prefix) in re.search("leakrank_DIR.*", Path("out/CMakeCache.txt").read_text())[0]


def test_the_example_runs_in_the_build_tree(job):
    check_attack(BUILD / "examples/attack", job)


def test_the_example_with_the_static_library(job):
    archives = [BUILD / "src/libleakrank.a", BUILD / "src/libleakrank_rank.a"]
    packages = "libzip", "libdeflate", "liblzf", "zlib", "blosc", "libzstd", "jansson"
    formats = shell("pkg-config", "--libs", *packages).split()
    source = CHECKOUT / "examples/attack.c"
    shell("cc", "-I", CHECKOUT / "include", source, *archives, *formats, "-lcsv", "-lbz2", "-lm")
    check_attack("./a.out", job)


def test_a_library_loaded_by_a_relative_path_works_from_another_folder(prefix, job):
    folder = library(prefix, "leakrank").parent
    Path("leave.c").write_text(
        "#include <unistd.h>\n"
        '__attribute__((constructor)) static void leave(void) { chdir("/"); }\n'
    )
    source = prefix / "share/doc/leakrank/examples/attack.c"
    Path("here").symlink_to(folder)
    link = ["-Lhere", "-lleakrank", "-Wl,-rpath,here"]
    shell("cc", "-I", prefix / "include", source, "leave.c", *link)
    check_attack("./a.out", job)


def test_the_password_example_and_the_command_find_the_installed_model(prefix):
    program = build_with_pkg_config(prefix, "password", "leakrank-password")
    package = next(prefix.rglob("leakrank-password.pc"))
    model = shell("pkg-config", "--variable=model", package).strip()
    assert shell(program, model, input="letmein\n").startswith("score 0 of 4\n")
    assert "score 0 of 4" in shell(prefix / "bin/leakrank", "password", "check", input="letmein")
    assert not re.search("hdf5|blas", shell("ldd", program))
