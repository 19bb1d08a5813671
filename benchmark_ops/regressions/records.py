"""What `detect` and `confirm` leave in a run's folder."""

from functools import lru_cache

from benchmark_ops.digests import short_digest
from benchmark_ops.records import Change, Result, Stored
from benchmark_ops.regressions.screening.screen import Assessment
from benchmark_ops.regressions.settling.evidence import Settlement
from benchmark_ops.regressions.suspects import Suspect
from benchmark_ops.storage.runs import Attempts, Run


class Detection(Stored):
    results: str  # a digest of those that it looked at
    tested: int
    too_new: int
    suspects: tuple[Suspect, ...]  # the worst first
    chosen: dict[str, float]  # the cases to measure again, each with its seconds of the budget
    lost_cases: tuple[Change, ...]
    open_changes: tuple[Change, ...]
    # The ids of the changes that had been told, in the cases that it has a suspect or a loss for.
    known_changes: tuple[str, ...] = ()
    series_ids: dict[str, str] = {}  # as in a summary
    new_series: tuple[str, ...] = ()
    # Those that need no more trials: new series, and the machine's return to its usual speed.
    other_changes: tuple[Change, ...] = ()
    assessments: dict[str, dict[str, Assessment]] | None = None  # by case and metric

    @property
    def may_have_changes(self) -> bool:
        return bool(self.suspects or self.lost_cases or self.other_changes)


class ConfirmationResult(Stored):
    settlements: dict[str, Settlement] = {}  # by metric
    seconds: float = 0
    error: str | None = None


def digest_of(results: tuple[Result, ...]) -> str:
    return short_digest([(result.id, result.attempt, result.status) for result in results])


def detections(run: Run) -> Attempts[Detection]:
    return Attempts(run.store, f"{run.folder}/detections", Detection)


def detection_of(run: Run) -> Detection | None:
    """Return the run's latest detection, if it has one."""
    # It can be megabytes, and is asked for once a shard, so it is parsed only when it changes.
    return _parsed(run, tuple(run.store.sizes(f"{run.folder}/detections").items()))


@lru_cache(maxsize=1)
def _parsed(run: Run, _files: tuple[tuple[str, int], ...]) -> Detection | None:
    return detections(run).latest


def confirmations(run: Run, case_id: str) -> Attempts[ConfirmationResult]:
    return Attempts(run.store, f"{run.folder}/confirmations/{case_id}", ConfirmationResult)
