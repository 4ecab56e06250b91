"""The sources form layers: a folder includes and calls only the folders listed before it."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    "base",
    "kernels",
    "rank",
    "password",
    "io",
    "targets",
    "stages",
    "stats",
    "attacks",
    "jobs",
    "output",
]
FRONT_ENDS = ["cli", "python"]

NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'', re.S)
INCLUDE = re.compile(r'^#\s*include\s*[<"]([^>"]+)', re.M)
DEFINITION = re.compile(r"^(?!static)(?:\w[\w *]*[ *])?(lr_\w+)\([^;{]*\)\n\{", re.M)


def code_of(path):
    return NOT_CODE.sub(" ", path.read_text())


def names_in(path):
    return set(re.findall(r"\blr_\w+", code_of(path)))


class Tree:
    def __init__(self, root):
        self.root = root
        source = root / "src"
        self.layer = {path: path.relative_to(source).parts[0] for path in source.rglob("*.[ch]")}
        self.home = {
            name: layer
            for path, layer in self.layer.items()
            if path.suffix == ".c"
            for name in DEFINITION.findall(code_of(path))
        }
        self.public = sorted(root.glob("include/leakrank/*.h"))
        for header in self.public:
            self.layer[header] = self.layer_of_header(header)

    def layer_of_header(self, header):
        """The folder that defines most of its functions. A header of types alone belongs with the
        last of those that it includes."""
        homes = Counter(self.home[name] for name in names_in(header) if name in self.home)
        if homes:
            return max(sorted(homes, key=LAYERS.index), key=homes.get)
        included = [self.layer_of_header(path) for path in self.includes(header)]
        return max(included, key=LAYERS.index, default=LAYERS[0])

    def includes(self, path):
        """Those of the project's own files."""
        folders = [path.parent, self.root / "src", self.root / "include"]
        for name in INCLUDE.findall(path.read_text()):
            found = [(folder / name).resolve() for folder in folders if (folder / name).is_file()]
            yield from found[:1]

    def uses(self, path):
        """Each header and function of the library that a file names, with its layer."""
        headers = {str(p.relative_to(self.root)): self.layer.get(p) for p in self.includes(path)}
        # A public header only declares functions, and may do so for more than one layer.
        called = [] if path in self.public else names_in(path)
        return headers | {name: self.home[name] for name in called if name in self.home}

    def breaches(self, is_forbidden):
        return sorted(
            f"{path.relative_to(self.root)} ({layer}) uses {name} ({used})"
            for path, layer in self.layer.items()
            for name, used in self.uses(path).items()
            if used is None or is_forbidden(layer, used)
        )

    def upward_uses(self):
        return self.breaches(lambda layer, used: LAYERS.index(used) > LAYERS.index(layer))

    def private_includes(self):
        return sorted(
            f"{path.relative_to(self.root)} includes {included.relative_to(self.root)}"
            for folder in FRONT_ENDS
            for path in (self.root / folder).rglob("*.[ch]")
            for included in self.includes(path)
            if included not in self.public and not included.is_relative_to(self.root / folder)
        )


def test_every_folder_is_a_layer():
    tree = Tree(ROOT)
    assert set(tree.layer.values()) == set(LAYERS)
    assert tree.layer[ROOT / "include/leakrank/attack.h"] == "jobs"


def test_no_folder_uses_one_below_it():
    assert Tree(ROOT).upward_uses() == []


def test_accumulators_and_distinguishers_know_no_stage():
    """To them, preprocessed traces are a source like any other."""
    found = Tree(ROOT).breaches(
        lambda layer, used: layer in ("stats", "attacks") and used == "stages"
    )
    assert found == []


def test_the_command_and_python_include_only_public_headers():
    assert Tree(ROOT).private_includes() == []


def test_each_kind_of_breach_is_noticed(tmp_path):
    files = {
        "include/leakrank/job.h": "int lr_job(void);\n",
        "src/jobs/job.h": "",
        "src/jobs/job.c": '#include "base/low.h"\nint lr_job(void)\n{\n}\n',
        "src/base/low.h": "/* lr_job() calls this. */\n",
        "src/base/private.c": '#include "jobs/job.h"\n',
        "src/base/relative.c": '#include "../jobs/job.h"\n',
        "src/base/public.c": "#include <leakrank/job.h>\n",
        "src/base/call.c": "static int (*hook)(void) = lr_job;\n",
        "cli/main.c": '#include <leakrank/job.h>\n#include "jobs/job.h"\n',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    tree = Tree(tmp_path.resolve())
    assert tree.upward_uses() == [
        "src/base/call.c (base) uses lr_job (jobs)",
        "src/base/private.c (base) uses src/jobs/job.h (jobs)",
        "src/base/public.c (base) uses include/leakrank/job.h (jobs)",
        "src/base/relative.c (base) uses src/jobs/job.h (jobs)",
    ]
    assert tree.private_includes() == ["cli/main.c includes src/jobs/job.h"]
