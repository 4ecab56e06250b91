"""The result classes, from the library's tree. include/leakrank/tree.h describes it."""

from collections.abc import Callable
from typing import Any, TypeVar

from . import results
from .results import Node, Writer

Record = TypeVar("Record")


def _record(kind: type[Record], node: Node, **given: object) -> Record:
    """Each field that is not given is the node's member of that name, or of that name after `_`.

    It is None if there is neither.
    """
    names: Any = getattr(kind, "_fields", None) or vars(kind)["__dataclass_fields__"]
    found = {name: node[name] if name in node else node.get("_" + name) for name in names}
    return kind(**(found | given))


def _optional(build: Callable[[Node], Record], node: Node | None) -> Record | None:
    return None if node is None else build(node)


def _bounds(node: Node) -> results.RankBounds:
    return _record(results.RankBounds, node)


def _findings(node: Node | None) -> results.Findings:
    return results.Findings(node["count"], node["first"]) if node else results.Findings(0, [])


def _key(digits: str | None) -> bytes | None:
    return None if digits is None else bytes.fromhex(digits)


def _warnings(tree: Node) -> list[str]:
    return [note["text"] for note in tree["_notes"] if note["is_warning"]]


def _preprocessing(node: Node) -> results.Preprocessing:
    """A simulated scenario has none of these members."""
    aligned = node.get("alignment", {})
    return results.Preprocessing(
        dead=_findings(node.get("dead_traces")),
        wild=_findings(node.get("wild_traces")),
        outlying=_findings(node.get("outlying_traces")),
        unmatched=_findings(aligned.get("unmatched_traces")),
        constant=_findings(node.get("constant_traces")),
        saturated=_findings(node.get("saturated_samples")),
        swollen=_findings(node.get("swollen_samples")),
        median_match=aligned.get("median_match"),
        shifts=(aligned["least_shift"], aligned["greatest_shift"]) if aligned else None,
        pairs=node["pairs"] if "pair_distance" in node else 0,
        pair_distance=node.get("pair_distance"),
        account=node.get("_account", ""),
        typical=node.get("_inliers", 0),
        alignment_undone=aligned.get("undone", False),
        dropped=node.get("dropped", 0),
        repeated_texts=node.get("repeated_texts", 0),
        reference_trace=aligned.get("reference_trace"),
        clock_period=node.get("clock", {}).get("period"),
        denoised_components=node.get("denoised_components", 0),
        smooth=node.get("smooth", 1),
    )


def _report(kind: type[Record], tree: Node, writer: Writer, **given: object) -> Record:
    tried = [_record(results.Candidate, node) for node in tree["search"]["tried"]]
    return _record(
        kind,
        tree,
        _writer=writer,
        input_warnings=_warnings(tree),
        verdict=_record(results.Verdict, tree["_verdict"]),
        preprocessing=_preprocessing(tree),
        search=_record(results.Search, tree["search"], tried=tried),
        gate=_optional(lambda node: _record(results.Gate, node), tree.get("gate")),
        **given,
    )


def _distinguisher(node: Node) -> results.DistinguisherResult:
    waveform = node.get("waveform", {}).get("samples")
    return _record(
        results.DistinguisherResult,
        node,
        _tables=(node["_scores"], node["_statistics"], node["_samples"], node["_weights"]),
        rank=_optional(_bounds, node.get("rank")),
        subkeys=[
            _record(results.Subkey, each, second_sample=each.get("second_sample", each["sample"]))
            for each in node["subkeys"]
        ],
        best_key=_key(node["best_key"]),
        recovered=node.get("recovered", False),
        curve=[results.CurvePoint(each["traces"], _bounds(each)) for each in node.get("curve", [])],
        waveform=tuple(waveform) if waveform else None,
    )


def _predictions(tree: Node) -> results.Predictions | None:
    return _optional(lambda node: _record(results.Predictions, node), tree.get("predictions"))


def attack(tree: Node, writer: Writer) -> results.AttackResult:
    ranked = tree.get("verdict", {})
    return _report(
        results.AttackResult,
        tree,
        writer,
        results=[_distinguisher(node) for node in tree["results"]],
        strongest=ranked.get("distinguisher"),
        contradicted_subkeys=ranked.get("contradicted_subkeys", []),
        found_nothing=ranked.get("found_nothing", False),
        profile_preprocessing=_optional(_preprocessing, tree.get("profile_preprocessing")),
        predictions=_predictions(tree),
    )


def ttest(tree: Node, writer: Writer) -> results.TTestResult:
    return _report(
        results.TTestResult,
        tree,
        writer,
        orders=[_record(results.TTestOrder, node) for node in tree["orders"]],
        pairs=_optional(lambda node: _record(results.TTestPairs, node), tree.get("pairs")),
        leaks=tree["leaks_at_any_order"],
        group_sizes=tuple(tree["group_sizes"]),
    )


def _subkey_snr(node: Node) -> results.SubkeySnr:
    peaks = [peak["sample"] for peak in node["peaks"]]
    seconds = [peak.get("second_sample", peak["sample"]) for peak in node["peaks"]]
    return _record(
        results.SubkeySnr,
        node,
        stands_out=node["leaks"],
        peaks=peaks,
        second_sample=seconds[0],
        second_peaks=seconds,
    )


def snr(tree: Node, writer: Writer) -> results.SnrResult:
    return _report(results.SnrResult, tree, writer, subkeys=list(map(_subkey_snr, tree["subkeys"])))


def _point(node: Node) -> results.ComparePoint:
    key = node.get("full_key")
    success = _record(results.Success, key, rate=key["success_rate"]) if key else None
    return _record(
        results.ComparePoint, node, key_success=success, key_rank=_optional(_bounds, key)
    )


def compare(tree: Node, writer: Writer) -> results.Comparison:
    curves = [
        _record(results.CompareCurve, node, points=list(map(_point, node["points"])))
        for node in tree["results"]
    ]
    return _report(results.Comparison, tree, writer, results=curves, predictions=_predictions(tree))


def info(tree: Node, writer: Writer) -> results.SetInfo:
    faults = {
        name: _findings(node)
        for name, node in tree.items()
        if name.endswith(("_traces", "_samples"))
    }
    texts = {
        role: _optional(lambda node: _record(results.Texts, node), tree[role])
        for role in ("plaintexts", "ciphertexts", "keys")
    }
    return _record(
        results.SetInfo,
        tree,
        _writer=writer,
        input_warnings=_warnings(tree),
        key=_key(tree["key"]),
        clock=_optional(lambda node: _record(results.Clock, node), tree["clock"]),
        **faults,
        **texts,
    )


def convert(tree: Node, writer: Writer) -> results.Conversion:
    return _record(
        results.Conversion,
        tree,
        _writer=writer,
        input_warnings=_warnings(tree),
        preprocessing=_preprocessing(tree),
    )


def enumeration(tree: Node, writer: Writer) -> results.Enumeration:
    return _record(
        results.Enumeration, tree, _writer=writer, input_warnings=[], key=_key(tree["key"])
    )
