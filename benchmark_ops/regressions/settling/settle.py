"""Settles a suspect: by pairs if its builds differ, and else by repeats if it has departed."""

from benchmark_ops.regressions.settling.by_pairs import change_of_build, judgement_of_builds
from benchmark_ops.regressions.settling.by_repeats import Repeats
from benchmark_ops.regressions.settling.evidence import Settlement, SuspectEvidence


def needs_repeats(evidence: SuspectEvidence) -> bool:
    """Return whether a departure is left that the builds' difference does not explain."""
    departure = evidence.suspect.departure
    if not departure or evidence.builds_differ:
        return False
    return Repeats(evidence, departure).need_more


def settle(evidence: SuspectEvidence) -> Settlement:
    """Return what the evidence so far comes to. A change is yet to be explained."""
    if not evidence.suspect.judgement:
        return Settlement(unsettled="an earlier version found it, and the next run judges it")
    if evidence.builds_differ:
        return change_of_build(evidence)
    judgement, departure = judgement_of_builds(evidence), evidence.suspect.departure
    if not departure:
        return Settlement(judgement=judgement)
    return Repeats(evidence, departure).settle(judgement)
