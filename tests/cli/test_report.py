"""--report, and the data behind its plots."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aes import SBOX, WEIGHT
from attacks import KEY, leaky_set
from pages import report
from support import assert_refused, run, run_json

DOCS = Path(__file__).resolve().parents[2] / "docs"
SET = ["traces.npy", "--plaintexts", "texts.npy"]
ATTACK = ["attack", *SET, "--with", "cpa,mia"]
KEYED = [*ATTACK, "--key", KEY.hex()]
COMMANDS = [
    KEYED,
    ATTACK,
    [*KEYED, "--order", "2", "--subkeys", "3", "--curve", "2"],
    ["ttest", "traces.npy", "--groups", "groups.npy", "--order", "3"],
    ["snr", *SET, "--key", KEY.hex()],
    ["compare", *SET, "--key", KEY.hex(), "--with", "cpa", "--at", "10,20", "--experiments", "3"],
    ["compare", "--scenario", "hw", "--at", "5,10", "--experiments", "10"],
]
HOSTILE = "<img src=x onerror=alert(1)>&amp;\"'<script>.npy"


@pytest.fixture(autouse=True)
def arrays():
    traces, texts = leaky_set(100)
    np.save("traces.npy", traces)
    np.save("texts.npy", texts)
    np.save("groups.npy", np.arange(100, dtype=np.uint8) % 2)
    return traces, texts


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
def test_the_summarys_verdict_comes_first_and_nothing_is_fetched(command):
    page, done = report(*command)
    assert done.stdout.splitlines()[0] in page.verdict
    assert "not a proof of security" in page.verdict
    assert page.figures
    assert not page.tags & {"script", "link", "img", "a", "iframe", "image", "use"}
    assert not re.search(r"url\(|@import|\bsrc=|href=", page.source)
    assert page.row("Version")[0] == run("--version").stdout.strip()
    for name in command:
        assert not name.endswith(".npy") or sha256(name) in page.text


def test_the_tables_and_saved_curve_hold_the_results():
    page, _ = report(*KEYED, "--save-curve", "curve.csv")
    results = run_json(*KEYED, "--curve", 10)["results"]
    saved = np.genfromtxt("curve.csv", delimiter=",", names=True)
    assert_array_equal(saved["traces"], range(10, 101, 10))
    for result in results:
        name = result["distinguisher"]
        bits, *_, disclosure = page.row(name)
        assert 0 <= result["rank"]["log2_best_case"] - float(bits) < 0.1
        assert disclosure == str(result["traces_to_disclosure"] or "not reached")
        for bound in ("log2_best_case", "log2_lower", "log2_upper"):
            assert_allclose(saved[f"{name}_{bound}"], [point[bound] for point in result["curve"]])
    for i in range(16):
        assert page.row(str(i))[:2] == [str(result["subkeys"][i]["rank"]) for result in results]


def test_warnings_and_dropped_traces_are_shown(arrays):
    traces, texts = arrays
    traces[7] = 0
    np.savez("set.npz", traces=traces, plaintexts=texts, key=np.frombuffer(KEY, np.uint8))
    page, done = report("attack", "set.npz", "--with", "cpa", "--key", "00" + KEY.hex()[2:])
    assert re.search("WARNING: (.*)", done.stdout)[1] in page.verdict
    assert re.search("warning: (.*)", done.stderr)[1] in page.verdict
    assert "99 used and 1 dropped" in page.row("Traces")[0]
    assert "trace 7" in page.text


def test_only_one_known_key_implies_a_curve(arrays):
    traces, texts = arrays
    keys = np.tile(np.frombuffer(KEY, np.uint8), (100, 1))
    keys[60:] ^= 1
    np.savez("set.npz", traces=traces, plaintexts=texts, key=keys)
    command = ["attack", "set.npz", "--with", "cpa"]
    assert "numbers" not in report(*command)[0].row("Rank")[0]
    assert "at 10 numbers" in report(*command, "--traces", ":60")[0].row("Rank")[0]
    assert "at 3 numbers" in report(*KEYED, "--curve", 3)[0].row("Rank")[0]


@pytest.mark.parametrize("given", [[], ["--key", KEY.hex(" ")], [f"--key={KEY.hex(':')}"]])
def test_the_key_is_withheld_unless_asked_for(given):
    name = f"k={KEY.hex().upper()}.npy"
    shutil.copy("traces.npy", name)
    command = ["attack", name, *ATTACK[2:], *given]
    page, _ = report(*command)
    assert KEY.hex()[:8] not in re.sub("[ :]", "", page.source.lower())
    assert "2b" not in page.row("0")
    page, _ = report(*command, "--report-key")
    assert f"Best key: {KEY.hex()}" in page.text
    assert page.row("0")[0] == "2b"


def test_a_key_file_is_named_but_has_no_digest():
    Path("key.txt").write_text(KEY.hex())
    page, _ = report(*ATTACK, "--key", "key.txt")
    assert "--key key.txt" in page.text
    assert sha256("key.txt") not in page.text


def test_the_command_on_the_page_repeats_the_run():
    shutil.copy("traces.npy", HOSTILE)
    page, done = report("attack", HOSTILE, *KEYED[2:], "--report-key")
    assert not page.tags & {"img", "script"}
    [command] = re.findall("leakrank (attack .*)", page.text)
    assert run(*shlex.split(command)).stdout == done.stdout


def test_the_digest_line_on_the_page_gives_the_digest():
    shutil.copy("traces.npy", "a\\b.npy")  # sha256sum marks such a name with a backslash
    page, _ = report("attack", "a\\b.npy", *KEYED[2:])
    [line] = re.findall(r"sha256sum FILES .*\| sha256sum", page.text)
    digest = subprocess.check_output(line.replace("FILES", "a*b.npy texts.npy"), shell=True)
    assert digest[:64].decode() in page.text


def test_a_pipe_has_the_digest_of_what_came_through():
    with subprocess.Popen(["cat", "traces.npy"], stdout=subprocess.PIPE) as cat:
        page, _ = report("attack", "/dev/stdin", *KEYED[2:], stdin=cat.stdout)
    assert sha256("traces.npy") in page.text


def test_thousands_of_files_are_summarised():
    traces, texts = leaky_set(2000, samples=2)
    np.save("texts.npy", texts)
    names = [f"t{i}.bin" for i in range(2000)]
    for name, trace in zip(names, traces, strict=True):
        trace.tofile(name)
    page, _ = report("attack", *names, "--raw", "f64", *ATTACK[2:], "--subkeys", "0")
    lines = "".join(sorted(sha256(name) + "\n" for name in [*names, "texts.npy"]))
    assert hashlib.sha256(lines.encode()).hexdigest() in page.text
    assert "t4.bin [1995 more files] --raw f64 --plaintexts texts.npy" in page.text
    assert len(page.source) < 50_000


def test_one_sample_in_a_million_stays_visible():
    traces = np.random.default_rng(1).integers(-20, 20, (24, 1_000_000), dtype=np.int8)
    traces[::2, 750_000] += 100
    np.save("traces.npy", traces)
    np.save("groups.npy", np.arange(24, dtype=np.uint8) % 2)
    page, _ = report("ttest", "traces.npy", "--groups", "groups.npy")
    paths = [path.get("d") for path in page.figures[0] if path.get("stroke") == "#0072b2"]
    x, y = np.array(re.findall(r"-?[\d.]+", max(paths, key=len)), float).reshape(-1, 2).cumsum(0).T
    assert (x[y.argmin()] - x[0]) / (x[-1] - x[0]) == pytest.approx(0.75, abs=0.005)
    limits = [path.get("d") for path in page.figures[0] if path.get("stroke") == "#d55e00"]
    upper_limit = float(re.match(r"M\S+ ([\d.]+)", limits[1])[1])  # after the legend's
    assert np.ptp(x[y < upper_limit]) <= 1
    assert upper_limit - y.min() > 20
    assert len(page.source) < 100_000


@pytest.mark.parametrize(
    "output", ["set/traces.npy", "set/plaintexts.npy", "set/key.npy", "link.html", "key.txt"]
)
def test_the_report_replaces_no_input(output):
    os.mkdir("set")
    shutil.copy("traces.npy", "set")
    shutil.copy("texts.npy", "set/plaintexts.npy")
    np.save("set/key.npy", np.frombuffer(KEY, np.uint8))
    Path("key.txt").write_text(KEY.hex())
    os.symlink("set/plaintexts.npy", "link.html")
    before = sha256(output)
    assert_refused("attack", "set", "--key", "key.txt", "--report", output, naming=["overwrite"])
    assert sha256(output) == before


def test_bad_usage():
    assert_refused(*KEYED, "--report-key", naming=["needs --report"], status=2)
    both = ["--save-data", "a.npy", "--save-scores", "./a.npy"]
    assert_refused(*KEYED, *both, naming=["two outputs"], status=2)
    assert_refused(*KEYED, "--report", "absent/report.html", naming=["cannot be written"])


def test_a_failed_gate_still_has_its_report():
    page, _ = report(*KEYED, "--require-bits", 100, status=3)
    assert "The key is recovered" in page.verdict


def test_an_attacks_data_equals_numpy(arrays):
    traces, texts = arrays
    for name in ("data.csv", "data.npy"):
        run(*KEYED, "--samples", "2:9", "--subkeys", "3", "--save-data", name)
    saved = np.genfromtxt("data.csv", delimiter=",", names=True)
    assert_array_equal(saved.tolist(), np.load("data.npy"))
    predicted = WEIGHT[SBOX[texts[:, 3] ^ np.arange(256)[:, None]]]
    rho = abs(np.corrcoef(predicted, traces[:, 2:9].T)[:256, 256:])
    assert_array_equal(saved["sample"], range(2, 9))
    assert_allclose(saved["mean"], traces[:, 2:9].mean(0), atol=1e-6)
    assert_allclose(saved["cpa3_true"], rho[KEY[3]], atol=1e-6)
    assert_allclose(saved["cpa3_others"], np.delete(rho, KEY[3], 0).max(0), atol=1e-6)


def test_a_comparisons_data_equals_its_json():
    results = run_json(*COMMANDS[-1], "--with", "cpa,mia", "--save-data", "data.csv")["results"]
    saved = np.genfromtxt("data.csv", delimiter=",", names=True)
    for name, result in zip(["cpa", "mia_bins_auto"], results, strict=True):
        for measure in ("success_rate", "low", "high", "guessing_entropy"):
            assert_allclose(saved[f"{name}_{measure}"], [at[measure] for at in result["points"]])


def test_the_manuals_plot_is_the_rank_against_traces():
    title = "{http://www.w3.org/2000/svg}title"
    shown = ElementTree.parse(DOCS / "demo-rank.svg").findtext(title)
    assert shown == report(*KEYED)[0].figures[0].findtext(title)


def test_chromium_shows_and_prints_the_page(tmp_path):
    # Ubuntu's is a snap, which cannot read this folder.
    found = map(shutil.which, ["chromium", "google-chrome"])
    browser = next((path for path in found if path and not path.startswith("/snap/")), None)
    if not browser or not shutil.which("pdftotext"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium and pdftotext")
    shutil.copy("traces.npy", HOSTILE)
    _, done = report("attack", HOSTILE, *KEYED[2:])
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    command = [browser, *flags.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--no-pdf-header-footer"]
    command += ["--print-to-pdf=report.pdf", (tmp_path / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    sheets = subprocess.check_output(["pdftotext", "report.pdf", "-"], text=True).split("\f")
    assert done.stdout.splitlines()[0] in sheets[0]
    assert "Bits left" in sheets[0]
    for words in ("Subkey 15", "Mean trace", "Signature", HOSTILE, sha256(HOSTILE)):
        assert words in "".join(sheets)
