"""Each point of a curve is what a separate run on that many traces gives."""

import pytest

from attacks import KEY, leaky_set, save_set
from support import assert_refused, run, run_json


def arguments(tmp_path, traces, noise):
    files = save_set(tmp_path, *leaky_set(traces, 4, noise))
    return ["attack", *files, "--key", KEY.hex(), "--subkeys", "0:4"]


# The second set's points lie on both sides of the pilot that fixes MIA's bins.
@pytest.mark.parametrize(
    ("traces", "noise", "options"),
    [
        (120, 3, ["--with", "cpa,mia,lra,joint"]),
        (10_000, 40, ["--with", "cpa,mia"]),
        (90, 1, ["--with", "cpa", "--order", "2"]),
    ],
)
def test_points_equal_separate_runs(tmp_path, traces, noise, options):
    command = [*arguments(tmp_path, traces + 5, noise), *options, "--search", "off"]
    curved = run_json(*command, "--traces", "5:", "--curve", 3)["results"]
    for point in range(3):
        count = traces * (point + 1) // 3
        separate = run_json(*command, "--traces", f"5:{5 + count}")["results"]
        for ours, theirs in zip(curved, separate, strict=True):
            assert ours["curve"][point] == {"traces": count, **theirs["rank"]}


def test_disclosure_is_where_the_key_comes_first_for_good(tmp_path):
    command = [*arguments(tmp_path, 200, 2), "--with", "cpa", "--curve", 20]
    result = run_json(*command)["results"][0]
    last_miss = max(point["traces"] for point in result["curve"] if point["log2_upper"] > 0)
    assert result["traces_to_disclosure"] == last_miss + 10
    assert f"disclosed from {last_miss + 10} traces" in run(*command).stdout
    assert run_json(*command, "--traces", "0:7")["results"][0]["traces_to_disclosure"] is None


def test_a_curve_needs_a_key(tmp_path):
    files = save_set(tmp_path, *leaky_set(30))
    assert_refused("attack", *files, "--curve", 5, naming=["traces.npy", "curve", "key"])
    assert_refused("attack", *files, "--curve", 5000, naming=["5000", "256"], status=2)


def test_a_report_adds_a_curve_but_no_distinguishers(tmp_path):
    command = arguments(tmp_path, 200, 1)
    page = ["--report", tmp_path / "report.html"]

    def names(*options):
        return [result["distinguisher"] for result in run_json(*command, *options)["results"]]

    assert names(*page) == names()
    assert len(run_json(*command, *page)["results"][0]["curve"]) == 10
    assert "mia" in names(*page, "--save-curve", tmp_path / "curve.npy")
