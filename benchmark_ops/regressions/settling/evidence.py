"""What more trials have shown about one suspect, and what becomes of it."""

from dataclasses import dataclass, field
from typing import Any

from benchmark_ops.records import Change, Comparison, Control, Judgement, Record
from benchmark_ops.regressions.references import first_reference
from benchmark_ops.regressions.suspects import Suspect, scatter_of


class Settlement(Record):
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
    def by_history(self) -> Judgement:
        assert self.suspect.judgement
        return self.suspect.judgement

    @property
    def paired_verdict(self) -> str | None:
        return self.comparison.verdict if self.comparison else None

    @property
    def builds_differ(self) -> bool:
        return self.paired_verdict in ("regression", "improvement", "different")

    @property
    def has_same_build(self) -> bool:
        return self.build is not None and self.comparison is None

    @property
    def why_pairing_cannot_tell(self) -> str:
        if self.paired_verdict == "inconclusive":
            return "its pairs of trials were too noisy"
        return f"it could not be paired with the reference build: {self.not_paired}"

    def take_build(self, run_id: str) -> None:
        self.build = run_id, dict(self.suspect.builds)[run_id]

    def add_comparison(self, run_id: str, comparison: Comparison) -> None:
        """A build that no longer runs gives way to the next."""
        if comparison.verdict in ("failed", "skipped"):
            self.not_paired = self.not_paired or comparison.cause
        else:
            self.comparison = comparison
            self.take_build(run_id)

    def _oldest_build(self) -> str:
        run_id, _ = self.build or self.suspect.builds[0]
        return run_id

    def new_level(
        self, fields: dict[str, Any], software: tuple[float, float], judgement: Judgement
    ) -> Settlement:
        """Return a change of the software, with which tonight's build becomes the reference."""
        change = self.suspect.change.model_copy(update=fields | {"software": software})
        if scatter_of(change):  # the nights that were judged the same may have missed it
            change = change.model_copy(update={"last_good_run": self._oldest_build()})
        reference = first_reference(change.found_in, software[1])
        update = {"software_value": software[1], "reference": reference}
        return Settlement(change=change, judgement=judgement.model_copy(update=update))
