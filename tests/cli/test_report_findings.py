"""What a report says was found: the grade, the gate, the search, the map and the traces."""

import re
import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose

from attacks import KEY, leaky_set
from pages import report
from support import run_json

SET = ["traces.npy", "--plaintexts", "texts.npy"]
CPA = ["attack", *SET, "--with", "cpa", "--curve", 1]
KEYED = [*CPA, "--key", KEY.hex()]


def save(leaking, traces=200, noise=1.0):
    """Subkey i leaks at sample i, if it is among the first so many."""
    values, texts = leaky_set(traces, noise=noise)
    values[:, leaking:] = np.random.default_rng(2).normal(size=(traces, 16 - leaking))
    np.save("traces.npy", values)
    np.save("texts.npy", texts)
    np.save("groups.npy", np.arange(traces, dtype=np.uint8) % 2)
    return values


def lines_of(figure):
    """The heights of each line's points. They rise downwards."""
    paths = [path.get("d") for path in figure if path.get("stroke-dasharray")]
    steps = [np.array(re.findall(r"-?[\d.]+(?:e-\d+)?", path), float) for path in paths]
    return [each[1::2].cumsum()[1:] for each in steps]


@pytest.mark.parametrize(
    ("leaking", "command", "status", "grades"),
    [
        (16, KEYED, 0, ["BROKEN"]),
        (14, [*KEYED, "--search", "off"], 0, ["BROKEN"]),
        (2, [*KEYED, "--require-bits", 64, "--search", "off"], 3, ["LEAK FOUND", "GATE FAILED"]),
        (0, [*KEYED, "--search", "off"], 0, ["NO LEAK FOUND"]),
        (16, ["attack", *SET, "--search", "off", "--with", "cpa"], 0, ["NO VERDICT"]),
        (16, [*CPA, "--search", "off", "--key", bytes(16).hex()], 0, ["NO VERDICT"]),
        (2, ["snr", *SET, "--key", KEY.hex()], 0, ["LEAK FOUND"]),
        (
            0,
            ["ttest", "traces.npy", "--groups", "groups.npy", "--fail-on-leak"],
            0,
            ["NO LEAK FOUND", "GATE PASSED"],
        ),
    ],
)
def test_the_grade_and_the_gate(leaking, command, status, grades):
    save(leaking)
    page, done = report(*command, status=status)
    assert page.grades == grades
    outcome = f"The {grades[-1].lower()}."
    assert (outcome in done.stdout) == (outcome in page.text) == grades[-1].startswith("GATE")
    assert ("does not mean safe" in page.verdict) == (grades[0] == "NO LEAK FOUND")
    if status:
        reasons = run_json(*command, status=status)["gate"]["reasons"]
        assert reasons
        assert all(reason in page.verdict for reason in reasons)


@pytest.mark.parametrize("leaking", [0, 2])
def test_a_lucky_first_place_is_not_found(leaking):
    save(leaking)
    command = [*CPA, "--search", "off"]
    lucky = min(
        run_json(*KEYED, "--search", "off")["results"][0]["subkeys"],
        key=lambda each: each["margin"],
    )
    index = lucky["index"]
    command += ["--key", (KEY[:index] + bytes([lucky["best"]]) + KEY[index + 1 :]).hex()]
    page, done = report(*command)
    assert page.row(str(index))[0] == "1?"
    assert page.row("cpa")[2] == f"{leaking} of 16"
    assert re.search(rf"^ +{index} .* 1\? ", done.stdout, re.M)
    subkeys = run_json(*command)["results"][0]["subkeys"]
    assert [each["index"] for each in subkeys if each["found"]] == list(range(leaking))
    page, done = report(*command, "--subkeys", index)
    assert page.grades == ["NO VERDICT"]
    assert "may be luck" in page.verdict
    assert "is recovered" not in done.stdout + page.text


def test_a_lucky_high_place_is_no_leak():
    save(0)
    command = [*CPA, "--search", "off", "--subkeys", 0]
    run_json(*command, "--key", KEY.hex(), "--save-scores", "scores.npy")
    third = np.argsort(np.load("scores.npy")[0, 0])[-3]
    page, _ = report(*command, "--key", bytes([third] * 16).hex())
    assert page.row("0")[0] == "3"
    assert page.grades == ["NO VERDICT"]
    assert page.row("Found") == ["no leak"]


def test_many_narrow_first_places_are_no_luck():
    save(16, traces=40, noise=2)
    subkeys = run_json(*KEYED, "--search", "off")["results"][0]["subkeys"]
    first = [each for each in subkeys if each["rank"] == 1]
    assert 4 <= sum(each["margin"] < 9 for each in first) <= len(first) < 16
    assert [each for each in subkeys if each["found"]] == first


def test_the_map_has_a_dot_at_each_leak_and_no_other():
    save(5)
    figure = report(*KEYED, "--search", "off")[0].figure("Where each value leaks")
    ticks = {text.text: float(text.get("x")) for text in figure.iterfind("{*}text")}
    dots = [float(dot.get("cx")) for dot in figure.iterfind(".//{*}circle")]
    assert_allclose(dots, np.interp(range(5), [0, 10], [ticks["0"], ticks["10"]]), atol=1)
    assert "".join(figure.itertext()).count("not found") == 11


def test_the_overlay_shows_jitter_and_its_removal():
    random = np.random.default_rng(3)
    values, texts = leaky_set(60, samples=150, noise=0.2)
    values += 60 * random.normal(size=150)
    late = random.integers(20, size=60)
    traces = np.array([trace[at : at + 130] for trace, at in zip(values, late, strict=True)])
    np.save("traces.npy", traces)
    np.save("texts.npy", texts)
    page, _ = report(*KEYED, "--align", "30:100", "--search", "off")
    assert "after align 30:100" in page.row("Found")[0]
    before, after = (lines_of(page.figure(name)) for name in ("As recorded", "After the stages"))
    for line, row in zip(before, [0, 19, 39, 59], strict=True):
        assert np.corrcoef(line, traces[row])[0, 1] < -0.999
    assert np.corrcoef([line[30:90] for line in after]).min() > 0.99
    assert np.corrcoef(before).min() < 0.5


def test_the_fields_stay_text():
    save(16)
    fields = {"device": "<b>UID</b> " + "0123456789abcdef", "setup": "a\nb &amp;", "operator": "é"}
    page, _ = report("info", *SET, *(f"--{name}={text}" for name, text in fields.items()))
    assert [page.row(name)[0] for name in ("Device", "Set-up", "Operator")] == [*fields.values()]
    assert report("info", *SET)[0].row("Device") == ["not stated"]


def test_info_shows_the_traces_and_their_spectrum():
    random = np.random.default_rng(4)
    phases = np.arange(512) / 8 + random.random((40, 1))
    traces = 100 + 3 * np.sin(2 * np.pi * phases) + random.normal(size=phases.shape)
    traces[5, 7] = np.nan
    key = np.array([0xC3, 0xA5, 0x96], np.uint8)
    np.savez("set.npz", traces=traces, plaintexts=np.zeros((40, 3), np.uint8), key=key)
    page, done = report("info", "set.npz")
    window = np.hanning(513)[:-1]
    finite = np.delete(traces, 5, 0)
    pieces = np.fft.rfft((finite - finite.mean(1, keepdims=True)) * window)[:, 1:]
    levels = 10 * np.log10((abs(pieces) ** 2).mean(0) / (window**2).sum())
    assert f"is {levels.max():.1f} dB, at a period of 8 samples" in page.text
    [line] = lines_of(page.figure("The traces' spectrum"))
    assert np.corrcoef(line, levels)[0, 1] < -0.999
    assert len(lines_of(page.figure("Close-up, as recorded"))) == 4
    assert "non-finite traces" in page.verdict
    assert "c3a596" in done.stdout
    assert "c3a596" not in page.source
    assert not {"--report", "report.html"} & set(shlex.split(done.stdout.splitlines()[-1]))


@pytest.mark.parametrize("traces", [np.ones((1, 1)), np.ones((3, 9)), np.full((2, 300), np.nan)])
def test_info_has_a_page_for_traces_without_a_spectrum(traces):
    np.save("traces.npy", traces)
    assert "Not drawn" in report("info", "traces.npy")[0].text
