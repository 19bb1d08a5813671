"""What pairing a suspect with its reference build comes to."""

import math
from typing import Any

from benchmark_ops.records import Comparison, Judgement
from benchmark_ops.regressions.references import first_reference, with_last_good
from benchmark_ops.regressions.settling.evidence import Settlement, SuspectEvidence

# The machine's part of a shift is mentioned if it is over 3%, which machines often move by, and
# over half of the builds' own difference.
SMALLEST_MACHINE_MOVE = 0.03
SMALLEST_MACHINE_SHARE = 0.5
# A change has crept if the builds that were judged the same already had this share of it.
CREPT_SHARE = 0.4


def change_of_build(evidence: SuspectEvidence) -> Settlement:
    """Return the builds' own difference. What is left of tonight's shift is the machine's."""
    comparison, suspected = evidence.comparison, evidence.suspect.change
    assert comparison and suspected.after is not None
    fields = comparison.model_dump(include={"verdict", "pairs", "ratio", "low", "high"})
    if comparison.verdict == "different":
        fields["verdict"] = "shift"
    fields |= {"evidence": "interleaved", "level": suspected.after}
    fields |= {"before": comparison.baseline_value, "after": comparison.candidate_value}
    pairs, ratio = len(comparison.pairs), comparison.ratio
    fields["explanation"] = f"Confirmed beside the reference build, in {pairs} pairs of trials."
    if ratio and suspected.before:
        fields |= {"before": suspected.before, "after": suspected.before * ratio}
        machine_move = suspected.after / suspected.before / ratio - 1
        if abs(machine_move) > max(SMALLEST_MACHINE_MOVE, SMALLEST_MACHINE_SHARE * abs(ratio - 1)):
            fields["explanation"] += (
                f" Apart from that, the machine has moved by {machine_move:+.0%}."
            )
    fields |= {"functions": comparison.functions, "flame": comparison.flame}
    fields |= _onset(evidence)
    return evidence.new_level(fields, _software_values(evidence), _paired(evidence, comparison))


def judgement_of_builds(evidence: SuspectEvidence) -> Judgement:
    """Return the judgement for builds that were not shown to differ."""
    by_history, comparison = evidence.by_history, evidence.comparison
    if comparison and comparison.verdict == "same":
        return _with_last_good(evidence, _paired(evidence, comparison))
    if evidence.has_same_build:
        return _with_last_good(evidence, by_history)
    if not by_history.limit:
        return by_history
    if comparison and comparison.low is not None and comparison.high is not None:
        resolution = max(abs(comparison.low - 1), abs(comparison.high - 1))
        if resolution < (by_history.resolution or math.inf):
            limit = evidence.why_pairing_cannot_tell
            update = {"method": "pairs", "resolution": resolution, "limit": limit}
            return by_history.model_copy(update=update)
    limit = f"{by_history.limit}, and {evidence.why_pairing_cannot_tell}"
    return by_history.model_copy(update={"limit": limit})


def _paired(evidence: SuspectEvidence, comparison: Comparison) -> Judgement:
    update = {"method": "pairs", "resolution": comparison.margin, "limit": None}
    return evidence.by_history.model_copy(update=update)


def _with_last_good(evidence: SuspectEvidence, judgement: Judgement) -> Judgement:
    assert evidence.build
    old, new = _software_values(evidence)
    reference = first_reference(evidence.build[0], old)
    reference = with_last_good(reference, evidence.suspect.change.found_in, new)
    return judgement.model_copy(update={"software_value": new, "reference": reference})


def _software_values(evidence: SuspectEvidence) -> tuple[float, float]:
    """Return those of the build that served, and of tonight's."""
    comparison, suspected = evidence.comparison, evidence.suspect.change
    assert evidence.build and suspected.after is not None
    if comparison and not comparison.ratio:  # one side gives 0
        return comparison.baseline_value or 0, comparison.candidate_value or 0
    ratio = comparison.ratio if comparison and comparison.ratio else 1
    if suspected.before is None:  # a new series' curve begins at its own value
        return suspected.after / ratio, suspected.after
    _, old = evidence.build
    return old, old * ratio


def _onset(evidence: SuspectEvidence) -> dict[str, Any]:
    """Return the change's last good run and shape, if that run is not the last that was judged."""
    suspect = evidence.suspect
    assert evidence.build and evidence.comparison
    run_id, value = evidence.build
    if run_id != suspect.builds[0][0] or not suspect.has_changed:
        return {"last_good_run": run_id}
    crept = dict(suspect.builds)[suspect.change.last_good_run] - value
    whole = value * ((evidence.comparison.ratio or 1) - 1)
    if whole and crept / whole >= CREPT_SHARE:
        return {"shape": "drift", "last_good_run": run_id}
    return {}
