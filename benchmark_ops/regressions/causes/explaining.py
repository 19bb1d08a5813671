"""Makes a change of what is known about a case's last good and first bad runs."""

import functools
from typing import Any

from benchmark_ops.digests import short_digest
from benchmark_ops.records import (
    CallProfile,
    Change,
    Difference,
    ProfiledResult,
    Request,
    Summary,
    Verdict,
)
from benchmark_ops.regressions.causes.differences import (
    PINNED,
    definition_edits,
    differences,
    file_edits,
    has_own_code,
    moved_kernels,
)
from benchmark_ops.regressions.causes.functions import moved_functions
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.storage.runs import calls_key, intact_record

_CACHED_RESULTS = 64  # a case's metrics are explained one after another
_CASE_FIELDS = {"benchmark", "environment", "params", "spellings", "owner"}


class Explainer:
    def __init__(self, history: History, tonight: Summary) -> None:
        self._history, self._tonight = history, tonight
        self._result = functools.lru_cache(_CACHED_RESULTS)(history.result)
        self._request = functools.cache(self._read_request)
        self._file_edits = functools.cache(self._find_file_edits)

    def change(
        self, verdict: Verdict, case: ProfiledResult, good_run: str, bad_run: Night, **fields: Any
    ) -> Change:
        """Return a change with `fields`, and with what differs between the two runs.

        `case` is tonight's result, or the last that there was.
        """
        draft = draft_change(self._tonight, verdict, case, good_run, bad_run, **fields)
        return self.explained(draft, case)

    def explained(self, change: Change, case: ProfiledResult) -> Change:
        """Return the change with what differs between its last good and first bad runs."""
        good_run, bad_run = change.last_good_run, change.first_bad_run
        good = self._result(good_run, case.id)
        bad = case if bad_run == self._tonight.run_id else self._result(bad_run, case.id)
        found = differences(good, bad)
        if change.verdict != "missing":
            found += self._edits(good, bad, good_run, bad_run)
        facts: dict[str, Any] = {"differences": tuple(found), "flags": bad.flags}
        # Times say nothing of memory.
        if change.unit != "B" and good.profile and bad.profile:
            facts["kernels"] = tuple(moved_kernels(good.profile.kernels, bad.profile.kernels))
            if not change.flame and change.verdict != "machine":  # pairing has better profiles
                has_other_packages = any(difference.kind == "package" for difference in found)
                profiles = self._calls_of(good_run, good), self._calls_of(bad_run, bad)
                facts |= moved_functions(*profiles, change, has_other_packages)
        return with_finding(change.model_copy(update=facts))

    def _calls_of(self, run_id: str, result: ProfiledResult) -> CallProfile | None:
        if not result.profile or not result.profile.functions:
            return None
        return intact_record(self._history.run(run_id).store, calls_key(result), CallProfile)

    def _edits(
        self, good: ProfiledResult, bad: ProfiledResult, good_run: str, bad_run: str
    ) -> list[Difference]:
        """Return the edits to the benchmark's definition, and to its files."""
        before, after = self._request(good_run), self._request(bad_run)
        if not before or not after:
            return []
        edits = definition_edits(before, after, (good.benchmark, bad.benchmark))
        if has_own_code(after, bad.benchmark):
            edits += self._file_edits(good_run, bad_run, bad.environment)
        return edits

    def _find_file_edits(self, good_run: str, bad_run: str, environment: str) -> list[Difference]:
        return file_edits(self._history.run(good_run), self._history.run(bad_run), environment)

    def _read_request(self, run_id: str) -> Request | None:
        run = self._history.run(run_id)  # an imported one has no request
        return intact_record(run.store, f"{run.folder}/request.json", Request)


def draft_change(
    tonight: Summary,
    verdict: Verdict,
    case: ProfiledResult,
    good_run: str,
    bad_run: Night,
    **fields: Any,
) -> Change:
    """Return a change with `fields` that is yet to be explained."""
    return Change(
        id=short_digest([tonight.suite, tonight.run_id, case.id, fields.get("metric")]),
        finding="",
        verdict=verdict,
        case_id=case.id,
        **case.model_dump(include=_CASE_FIELDS),
        found_in=tonight.run_id,
        last_good_run=good_run,
        first_bad_run=bad_run.run_id,
        first_bad_started=bad_run.started,
        **fields,
    )


def with_finding(change: Change) -> Change:
    """Return the change with the id that it shares with all those of the same likely cause."""
    cause = _likely_cause(change)
    finding = short_digest(
        [change.found_in, change.verdict, change.evidence, change.first_bad_run, cause]
    )
    return change.model_copy(update={"finding": finding})


def _likely_cause(change: Change) -> object:
    if change.verdict == "machine" or (change.verdict == "recovered" and not change.evidence):
        return None
    if change.verdict == "new_series":
        return change.explanation
    build_differences = [
        difference.model_dump()
        for difference in change.differences
        if difference.kind in (*PINNED, "driver")
    ]
    if change.verdict in ("new_failure", "missing"):
        return build_differences or change.explanation
    if change.evidence == "history" and change.pairs:  # the pins were tried, and are not it
        return change.benchmark
    return build_differences or change.benchmark
