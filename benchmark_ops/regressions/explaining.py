"""Makes a change of what is known about a case's last good and first bad runs."""

import functools
from typing import Any

from benchmark_ops.digests import short_digest
from benchmark_ops.records import Change, Difference, ProfiledResult, Request, Summary, Verdict
from benchmark_ops.regressions.differences import (
    PINNED,
    definition_edits,
    differences,
    file_edits,
    has_own_code,
    moved_kernels,
)
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.storage.runs import intact_record


class Explainer:
    def __init__(self, past: History, tonight: Summary) -> None:
        self._past, self._tonight = past, tonight
        self._request = functools.cache(self._read_request)
        self._file_edits = functools.cache(self._find_file_edits)

    def change(
        self, verdict: Verdict, case: ProfiledResult, good_run: str, bad_run: Night, **more: Any
    ) -> Change:
        """`case` is tonight's result, or the last that there was."""
        good = self._past.result(good_run, case.id)
        is_tonight = bad_run.run_id == self._tonight.run_id
        bad = case if is_tonight else self._past.result(bad_run.run_id, case.id)
        found = differences(good, bad)
        before, after = self._request(good_run), self._request(bad_run.run_id)
        if before and after and verdict != "missing":
            found += definition_edits(before, after, case.benchmark)
            if has_own_code(after, case.benchmark):
                found += self._file_edits(good_run, bad_run.run_id, case.environment)
        return with_finding(
            Change(
                id=short_digest(
                    [self._tonight.suite, self._tonight.run_id, case.id, more.get("metric")]
                ),
                finding="",
                verdict=verdict,
                case_id=case.id,
                **case.model_dump(
                    include={"benchmark", "environment", "params", "spellings", "owner"}
                ),
                found_in=self._tonight.run_id,
                last_good_run=good_run,
                first_bad_run=bad_run.run_id,
                first_bad_started=bad_run.started,
                differences=tuple(found),
                flags=bad.flags,
                kernels=() if more.get("unit") == "B" else tuple(moved_kernels(good, bad)),
                **more,
            )
        )

    def _find_file_edits(self, good_run: str, bad_run: str, environment: str) -> list[Difference]:
        return file_edits(self._past.run(good_run), self._past.run(bad_run), environment)

    def _read_request(self, run_id: str) -> Request | None:
        run = self._past.run(run_id)  # an imported one has no request
        return intact_record(run.store, f"{run.folder}/request.json", Request)


def with_finding(change: Change) -> Change:
    """Changes share a finding if the same things changed before them, or else their benchmark."""
    shared = [each.model_dump() for each in change.differences if each.kind in (*PINNED, "driver")]
    cause: object = shared or change.benchmark
    if change.verdict in ("new_failure", "missing"):
        cause = shared or change.explanation
    elif change.verdict == "machine":
        cause = None
    elif change.evidence == "history" and change.pairs:  # the pins were tried, and are not it
        cause = change.benchmark
    finding = short_digest(
        [change.found_in, change.verdict, change.evidence, change.first_bad_run, cause]
    )
    return change.model_copy(update={"finding": finding})
