"""A software AES, measured with a ChipWhisperer-Lite (coastalwhite/intro-power-analysis)."""

import numpy as np
import pytest

from attacks import INSTRUCTION_SETS, assert_matches_oracle, attack
from support import SANITIZED

KEY = "4834636b33726d346e2d6c3333743432"
# Under the sanitizers the whole key takes most of a minute, and two subkeys run the same code.
SUBKEYS, PART = (2, ["--subkeys", "0,1"]) if SANITIZED else (16, [])


@pytest.fixture
def files(data):
    folder = data / "traces" / "cwlite-aes"
    return [folder / "traces.npy", "--plaintexts", folder / "textins.npy"]


def test_both_distinguishers_recover_the_key(tmp_path, files):
    cpa, mia = attack(tmp_path, *files, *PART, "--key", KEY).results
    for result in cpa, mia:
        assert result["best_key"] == KEY[: 2 * SUBKEYS]
        assert result["rank"] == {"log2_lower": 0, "log2_upper": 0, "log2_best_case": 0}
    assert cpa["subkeys"][0]["score"] == pytest.approx(-0.905, abs=5e-4)
    assert cpa["subkeys"][0]["sample"] == 1317


def test_twenty_traces_leave_a_narrow_interval(tmp_path, files):
    outcome = attack(tmp_path, *files, *PART, "--key", KEY, "--traces", "0:20")
    assert outcome.report["traces"] == 20
    for result in outcome.results:
        rank = result["rank"]
        assert 1 < rank["log2_lower"] <= rank["log2_upper"] < 128
        assert rank["log2_upper"] - rank["log2_lower"] <= 1


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_samples_are_counted_in_the_whole_trace(tmp_path, files, isa):
    outcome = attack(tmp_path, *files, "--samples", "1300:1400", "--subkeys", "0", isa=isa)
    assert outcome.results[0]["subkeys"][0]["sample"] == 1317


def test_scores_around_the_peak_equal_numpys(tmp_path, files):
    assert_matches_oracle(tmp_path, np.load(files[0])[:, 1314:1321], np.load(files[2]))
