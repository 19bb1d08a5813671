"""What pairing builds, and measuring again beside the control, say about one suspect."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from benchmark_ops.records import Change, Comparison, Control, Judgement, Record, Verdict
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.references import first_reference, with_last_good
from benchmark_ops.regressions.suspects import Departure, Suspect
from benchmark_ops.regressions.usual_machine import mean_control
from benchmark_ops.stats.intervals import mean_interval
from benchmark_ops.stats.repeats import Outcome, outcome_of

# The machine's part of a shift is mentioned if it is over 3%, which machines often move by, and
# over half of the builds' own difference.
SMALLEST_MACHINE_MOVE = 0.03
SMALLEST_MACHINE_SHARE = 0.5
# A change has crept if the builds that were judged the same already had this share of it.
CREPT_SHARE = 0.4


class Settlement(Record):
    """What became of a suspect."""

    change: Change | None = None
    unsettled: str | None = None  # why
    judgement: Judgement | None = None
    is_machine: bool = False  # the shift is real, and the machine's, but not worth telling

    @property
    def is_dismissal(self) -> bool:
        return not (self.change or self.unsettled or self.is_machine)


@dataclass
class SuspectEvidence:
    suspect: Suspect
    build: tuple[str, float] | None = None  # that of `suspect.builds` which served
    comparison: Comparison | None = None  # none with a `build` means that it is tonight's own
    not_paired: str | None = None  # why
    repeats: list[float] = field(default_factory=list)  # each trial's value
    controls: list[Control] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    failure: str | None = None

    @property
    def metric(self) -> str:
        return self.suspect.change.metric or ""

    @property
    def needs_repeats(self) -> bool:
        """Whether a departure is left that the builds' difference does not explain."""
        departure = self.suspect.departure
        if not departure or self.failure or self._builds_differ:
            return False
        if self._excuse(departure, "again"):  # more trials on such a machine would prove nothing
            return False
        return self._outcome(departure) == "again"

    def take_build(self, run_id: str) -> None:
        self.build = run_id, dict(self.suspect.builds)[run_id]

    def add_comparison(self, run_id: str, comparison: Comparison) -> None:
        """A build that no longer runs gives way to the next."""
        if comparison.verdict in ("failed", "skipped"):
            self.not_paired = self.not_paired or comparison.cause
        else:
            self.comparison = comparison
            self.take_build(run_id)

    def settle(self) -> Settlement:
        """Return what the evidence so far comes to. A change is yet to be explained."""
        if not self.suspect.judgement:
            return Settlement(unsettled="an earlier version found it, and the next run judges it")
        if self._builds_differ:
            return self._change_of_build()
        judgement = self._judgement_of_builds()
        departure = self.suspect.departure
        if not departure:
            return Settlement(judgement=judgement)
        outcome = self._outcome(departure)
        if outcome == "gone":
            return Settlement(judgement=judgement)
        excuse = self._excuse(departure, outcome)
        if outcome in ("steady", "intermittent"):
            return self._lasting_shift(departure, outcome, excuse, judgement)
        if excuse and not self.failure:
            return Settlement(judgement=judgement, is_machine=True)
        why = "its budget ended" if outcome == "again" else "the repeats were not clear"
        why = self.failure or why
        if judgement.method != "pairs":
            judgement = Judgement(limit=why, noise=judgement.noise)
        return Settlement(unsettled=why, judgement=judgement)

    # Pairing.

    @property
    def _builds_differ(self) -> bool:
        verdicts = ("regression", "improvement", "different")
        return self.comparison is not None and self.comparison.verdict in verdicts

    @property
    def _by_history(self) -> Judgement:
        assert self.suspect.judgement
        return self.suspect.judgement

    def _judgement_of_builds(self) -> Judgement:
        """Return the judgement for builds that were not shown to differ."""
        by_history, comparison = self._by_history, self.comparison
        if comparison and comparison.verdict == "same":
            return self._judged_against_build(self._software_value(), self._paired())
        if self.build and not comparison:
            return self._judged_against_build(self.build[1], {})
        if not by_history.limit:
            return by_history
        if comparison and comparison.low is not None and comparison.high is not None:
            resolution = max(abs(comparison.low - 1), abs(comparison.high - 1))
            if resolution < (by_history.resolution or math.inf):
                limit = "its pairs of trials were too noisy"
                update = {"method": "pairs", "resolution": resolution, "limit": limit}
                return by_history.model_copy(update=update)
        limit = f"{by_history.limit}, and {self._why_not_paired()}"
        return by_history.model_copy(update={"limit": limit})

    def _judged_against_build(self, software_value: float, fields: dict[str, Any]) -> Judgement:
        assert self.build
        run_id, value = self.build
        if self.suspect.change.before is None:  # a new series' curve begins at its own value
            assert self.suspect.change.after is not None
            tonight = self.suspect.change.after
            value = value * tonight / software_value if software_value else tonight
            software_value = tonight
        reference = first_reference(run_id, value)
        reference = with_last_good(reference, self.suspect.change.found_in, software_value)
        fields = fields | {"software_value": software_value, "reference": reference}
        return self._by_history.model_copy(update=fields)

    def _paired(self) -> dict[str, Any]:
        assert self.comparison
        return {"method": "pairs", "resolution": self.comparison.margin, "limit": None}

    def _why_not_paired(self) -> str:
        if self.comparison and self.comparison.verdict == "inconclusive":
            return "its pairs of trials were too noisy"
        return f"it could not be paired with the reference build: {self.not_paired}"

    def _software_value(self) -> float:
        comparison = self.comparison
        assert comparison and self.build and comparison.candidate_value is not None
        if comparison.ratio is None:  # the reference gives 0
            return comparison.candidate_value
        return self.build[1] * comparison.ratio

    def _change_of_build(self) -> Settlement:
        """Return the builds' own difference. What is left of tonight's shift is the machine's."""
        comparison, suspected = self.comparison, self.suspect.change
        assert comparison and self.build and suspected.after is not None
        run_id, old_value = self.build
        new_value, ratio = self._software_value(), comparison.ratio
        fields = comparison.model_dump(include={"verdict", "pairs", "ratio", "low", "high"})
        if comparison.verdict == "different":
            fields["verdict"] = "shift"
        fields |= {"before": comparison.baseline_value, "after": comparison.candidate_value}
        pairs = len(comparison.pairs)
        explanation = f"Confirmed beside the reference build, in {pairs} pairs of trials."
        if ratio and suspected.before:
            fields |= {"before": suspected.before, "after": suspected.before * ratio}
            machine_move = suspected.after / suspected.before / ratio - 1
            smallest_move = max(SMALLEST_MACHINE_MOVE, SMALLEST_MACHINE_SHARE * abs(ratio - 1))
            if abs(machine_move) > smallest_move:
                explanation += f" Apart from that, the machine has moved by {machine_move:+.0%}."
        last_good_value = dict(self.suspect.builds)[suspected.last_good_run]
        if run_id != self.suspect.builds[0][0]:
            fields["last_good_run"] = run_id
        elif (last_good_value - old_value) / (new_value - old_value or 1) >= CREPT_SHARE:
            fields |= {"shape": "drift", "last_good_run": run_id}
        fields |= {"evidence": "interleaved", "explanation": explanation, "level": suspected.after}
        if suspected.before is None:
            new_value = suspected.after
            old_value = new_value / ratio if ratio else 0
        return self._new_level(fields, (old_value, new_value), self._paired())

    def _new_level(
        self, fields: dict[str, Any], software: tuple[float, float], judged: dict[str, Any]
    ) -> Settlement:
        """Return a change of the software, with which tonight's build becomes the reference."""
        change = self.suspect.change.model_copy(update=fields | {"software": software})
        reference = first_reference(change.found_in, software[1])
        judged = judged | {"software_value": software[1], "reference": reference}
        return Settlement(change=change, judgement=self._by_history.model_copy(update=judged))

    # Measuring again.

    def _outcome(self, departure: Departure) -> Outcome:
        level, tonight = self.suspect.change.before, self.suspect.change.after
        assert level is not None and tonight is not None
        if self.comparison and self.comparison.verdict == "same":
            level *= self.comparison.ratio or 1
        shifts = departure.scale.distances(np.array(self.repeats), level)
        if tonight < level:
            shifts = -shifts
        threshold = departure.smallest if self._is_exact(departure) else departure.threshold
        return outcome_of(shifts, threshold, departure.usual_trials)

    def _is_exact(self, departure: Departure) -> bool:
        """Return whether it has never moved with the machine: no two trials ever differed."""
        return departure.may_be_exact and set(self.repeats) == {self.suspect.change.after}

    def _excuse(self, departure: Departure, outcome: Outcome) -> str | None:
        """Return why the shift may be the machine's, or None if it cannot be."""
        suspected = self.suspect.change
        assert suspected.before is not None
        if departure.machine is None or not self.repeats:
            return None
        is_exact = self._is_exact(departure)
        if departure.is_familiar and outcome == "steady" and not is_exact:
            return "it has been at this level before, and came back by itself"
        shift = departure.scale.distance(float(np.mean(self.repeats)), suspected.before)
        control = mean_control(self.controls)
        return departure.excuse(shift, suspected.better, is_exact, control, sorted(self.flags))

    def _lasting_shift(
        self, departure: Departure, outcome: Outcome, excuse: str | None, judgement: Judgement
    ) -> Settlement:
        fields = self._shift_fields(departure)
        trials = f"{len(self.repeats)} more trials"
        lasted = f"It lasted in {trials}" if outcome == "steady" else f"It came in some of {trials}"
        if excuse:
            if departure.is_machine_told or self.suspect.is_secondary:
                return Settlement(judgement=judgement, is_machine=True)
            fields |= {"verdict": "machine", "explanation": f"{lasted}, but {excuse}."}
            change = self.suspect.change.model_copy(update=fields)
            return Settlement(change=change, judgement=judgement)

        ruled_out = "the control shows that the machine is as it was"
        if departure.machine is None or self._is_exact(departure):
            ruled_out = "it has never moved with the machine"
        elif departure.machine.exposure != "computes":
            ruled_out = "its trials compute too little for the machine to explain it"
        elif departure.machine.control is None:
            ruled_out = "no other work kept the machine busy"
        fields["explanation"] = f"{lasted}, and {ruled_out}. {self._about_builds()}"
        fields["verdict"] = _verdict_by_direction(self.suspect.change)
        old_value = self.suspect.builds[0][1]
        distance = departure.scale.distance(fields["after"], fields["before"])
        software = old_value, departure.scale.moved(old_value, distance)
        return self._new_level(fields, software, {})

    def _about_builds(self) -> str:
        if self.comparison and self.comparison.verdict == "same":
            return "The reference build has moved as far, so no pin covers the cause."
        if self.build and not self.comparison:
            return "Its build is the same, so no pin covers the cause."
        return f"That is weaker evidence than pairing, but {self._why_not_paired()}."

    def _shift_fields(self, departure: Departure) -> dict[str, Any]:
        before = self.suspect.change.before
        assert before is not None
        after, low, high = mean_interval(self.repeats, None)
        fields = departure.model_dump(
            include={"last_good_run", "first_bad_run", "first_bad_started"}
        )
        fields |= {"before": before, "after": after, "level": after, "evidence": "history"}
        fields["repeats"] = tuple(self.repeats)
        if self.comparison and self.comparison.verdict == "same":
            fields["pairs"] = self.comparison.pairs
        if departure.first_bad_run != self.suspect.change.found_in:
            fields["shape"] = "step"
        if before:
            # The level, and tonight's machine, are each known only to the nights' noise.
            reach = math.hypot((high - low) / 2, 2 * (self._by_history.noise or 0) * after)
            fields["ratio"] = after / before
            fields["low"], fields["high"] = sorted(
                [(after - reach) / before, (after + reach) / before]
            )
        return fields


def _verdict_by_direction(change: Change) -> Verdict:
    if not change.better:
        return "shift"
    if is_worse(change):
        return "regression"
    return "improvement"
