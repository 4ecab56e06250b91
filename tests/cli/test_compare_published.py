"""`compare` against the MIA paper's experiments, as repeated in numpy."""

import json
import math
import os
import random
from collections import defaultdict

import pytest

from support import SANITIZED, run_json

SCENARIOS = {
    "3.1": "two-level",
    "3.2": "bitslice",
    "4": "psi",
    "4-claim": "psi",
    "4-even": "psi-even",
}
OFFERED = {"bit": 1, "coding": "01", "origin": "floor"}
VARIANTS = {
    "ML": ("ml",),
    "CPA_abs": ("cpa",),
    **{f"LRA_{size}": ("lra", "--lra-degree", i + 1) for i, size in enumerate([9, 37, 93, 163])},
}
COSTLY = {"LRA_37": 200, "LRA_93": 40, "LRA_163": 20}  # and the experiments that they get
# Set this to check every reference; all but the costly get as many experiments as they had.
THOROUGH = bool(os.environ.get("LEAKRANK_THOROUGH"))


def curve_of(reference):
    """The options that repeat a reference, or None for a variant that leakrank does not offer."""
    parameters = reference["parameters"]
    bins = f"width:{parameters['width']}" if "width" in parameters else "distinct"
    variant = {**VARIANTS, "MIA": ("mia", "--bins", bins)}.get(reference["distinguisher"])
    if not variant or any(parameters.get(name, value) != value for name, value in OFFERED.items()):
        return None
    noise = parameters.get("sigma", parameters.get("alpha"))
    return "--scenario", SCENARIOS[reference["scenario"]], "--noise", noise, "--with", *variant


def is_quick(reference):
    return reference["traces"] == 40 and reference["distinguisher"] not in COSTLY


def rates(*options, at, experiments):
    at = ",".join(map(str, at))
    (result,) = run_json("compare", *options, "--at", at, "--experiments", experiments)["results"]
    return {point["traces"]: point["success_rate"] for point in result["points"]}


def agrees(rate, experiments, expected, its_experiments):
    variance = expected * (1 - expected) * (1 / experiments + 1 / its_experiments)
    return abs(rate - expected) <= 4 * math.sqrt(variance) + 0.005


def test_rates_agree_with_the_references(data):
    curves = defaultdict(list)
    for reference in json.loads((data / "success_rates.json").read_text()):
        if curve_of(reference) and (THOROUGH or is_quick(reference)):
            curves[curve_of(reference)].append(reference)
    assert len(curves) > 50
    if not THOROUGH:
        curves = dict(random.Random(1).sample(list(curves.items()), 10 if SANITIZED else 40))
    misses = []
    for options, references in curves.items():
        experiments = max(r["experiments"] for r in references) if THOROUGH else 600
        experiments = COSTLY.get(references[0]["distinguisher"], experiments)
        found = rates(*options, at=[r["traces"] for r in references], experiments=experiments)
        misses += [
            (options, r["traces"], r["rate"], found[r["traces"]])
            for r in references
            if not agrees(found[r["traces"]], experiments, r["rate"], r["experiments"])
        ]
    print(f"{sum(map(len, curves.values()))} references were checked")
    assert not misses


@pytest.mark.parametrize(("width", "published"), [(5, 0.9), (1, 0.3)])
def test_the_papers_claim_at_40_traces(width, published):
    options = "--scenario", "psi", "--noise", 2, "--with", "mia", "--bins", f"width:{width}"
    assert rates(*options, at=[40], experiments=1500)[40] == pytest.approx(published, abs=0.04)


@pytest.mark.parametrize(
    ("scenario", "noise", "traces"), [("two-level", 4, 21), ("bitslice", 2, 40), ("psi", 2, 37)]
)
def test_automatic_bins_reach_90_percent(scenario, noise, traces):
    options = "--scenario", scenario, "--noise", noise, "--with", "mia", "--bins", "auto"
    assert rates(*options, at=[traces], experiments=500)[traces] >= 0.9
