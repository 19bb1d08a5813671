"""Deals imported results into runs: one for each day of a suite, and more where a case repeats."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from benchmark_ops.compat.importing.dates import FILE_TIME
from benchmark_ops.compat.importing.entries import FINGERPRINT, Entry, Given
from benchmark_ops.compat.importing.hardware import on_hardware
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Case, ProfiledResult, Result, Summary
from benchmark_ops.storage.runs import latest_keys, path_name, read_records
from benchmark_ops.storage.store import Store

_RUN_PREFIX = "imported-"
_Slot = tuple[str, str | None, str]  # a run has one result for a case, hardware and version


@dataclass
class _Run:
    id: str
    started: datetime
    results: dict[_Slot, ProfiledResult]
    stored: Summary | None = None


class ImportedRuns:
    """One suite's imported runs. Nothing here writes."""

    def __init__(self, store: Store, suite: str) -> None:
        self._suite = suite
        keys = {key.split("/")[2]: key for key in latest_keys(store, f"summaries/{suite}")}
        imported = [key for name, key in keys.items() if name.startswith(_RUN_PREFIX)]
        self._measured_here = {name for name in keys if not name.startswith(_RUN_PREFIX)}
        self._days: dict[date, list[_Run]] = defaultdict(list)
        self._known: dict[str, tuple[_Run, _Slot]] = {}
        self._first_free: dict[tuple[date, _Slot], int] = defaultdict(int)
        for summary in read_records(store, imported, Summary):
            run = _Run(summary.run_id, summary.started, {}, summary)
            self._days[date.fromisoformat(run.id.removeprefix(_RUN_PREFIX)[:10])].append(run)
            for result in summary.results:
                self._put(run, result)

    def add(self, entries: list[Entry], given: Given) -> list[Entry]:
        """Add the entries. Return those that were new, or of which more is known now."""
        entries = [entry for entry in entries if not self._was_measured_here(entry)]
        dated = [(entry.started, entry) for entry in entries if entry.started]
        batch_days: dict[str, date] = {}
        added = []
        for started, entry in sorted(dated, key=lambda pair: pair[0]):
            day = started.date()
            if entry.old.run:  # a tool's batch stays together past midnight
                day = batch_days.setdefault(entry.old.run, day)
            entry = self._apart_from_other_values(entry)
            if entry.fingerprint not in self._known:
                self._put(self._run_for(entry.result, day, started), entry.result)
                added.append(entry)
            elif self._revise(entry, given):
                added.append(entry)
        for entry in entries:
            if (
                not entry.started
                and entry.fingerprint in self._known
                and self._revise(entry, given)
            ):
                added.append(entry)
        undated = [entry for entry in entries if entry.fingerprint not in self._known]
        if undated:
            raise _no_date(undated)
        return added

    def _was_measured_here(self, entry: Entry) -> bool:
        return path_name(entry.old.run or "") in self._measured_here

    def summaries(self) -> list[tuple[Summary, bool]]:
        """Return each run's latest summary, and whether the store lacks it."""
        return [self._summary(run) for runs in self._days.values() for run in runs]

    def _summary(self, run: _Run) -> tuple[Summary, bool]:
        results = tuple(run.results.values())
        if run.stored and run.stored.results == results:
            return run.stored, False
        summary = Summary(
            run_id=run.id,
            suite=self._suite,
            revision=run.stored.revision + 1 if run.stored else 1,
            started=run.started,
            ad_hoc=False,
            labels={FINGERPRINT: "true"},
            results=results,
            is_partial=True,
        )
        return summary, True

    def _run_for(self, result: ProfiledResult, day: date, started: datetime) -> _Run:
        """Return the day's first run that has room for the result, which may be a new one."""
        runs = self._days[day]
        slot = _slot(result)
        index = self._first_free[day, slot]
        while index < len(runs) and slot in runs[index].results:
            index += 1
        self._first_free[day, slot] = index
        if index == len(runs):
            if runs:  # a trend needs an order, so runs of one moment are a microsecond apart
                in_order = runs[0].started + timedelta(microseconds=index)
                if runs[0].started <= started <= in_order:
                    started = in_order
            runs.append(_Run(f"{_RUN_PREFIX}{day}-{index + 1:04}", started, {}))
        return runs[index]

    def _apart_from_other_values(self, entry: Entry) -> Entry:
        """A table's rows of one case and date are one result, unless their values disagree."""
        if not entry.old.origin or not entry.old.origin.may_grow:
            return entry
        fingerprint, repeats = entry.fingerprint, 0
        while fingerprint in self._known:
            run, slot = self._known[fingerprint]
            if _agree(run.results[slot], entry.result):
                break
            repeats += 1
            fingerprint = f"{entry.fingerprint}-{repeats}"
        labels = entry.result.labels | {FINGERPRINT: fingerprint}
        return entry._replace(result=entry.result.model_copy(update={"labels": labels}))

    def _revise(self, entry: Entry, given: Given) -> bool:
        """Give a known result what it lacked, or is now told. Return whether there was any."""
        run, slot = self._known[entry.fingerprint]
        result = _revised(run.results[slot], entry, given)
        if result == run.results[slot]:
            return False
        del run.results[slot]
        if _slot(result) in run.results:
            run = self._run_for(result, run.started.date(), run.started)
        self._put(run, result)
        return True

    def _put(self, run: _Run, result: ProfiledResult) -> None:
        run.results[_slot(result)] = result
        self._known[result.labels[FINGERPRINT]] = run, _slot(result)


def _agree(stored: Result, new: Result) -> bool:
    return all(stored.metrics.get(name, metric) == metric for name, metric in new.metrics.items())


def _revised(stored: ProfiledResult, entry: Entry, given: Given) -> ProfiledResult:
    result, origin = stored, entry.old.origin
    if not stored.hardware or (origin and given.hardware):
        result = on_hardware(result, entry.result.hardware, entry.old.suite)
    if not origin:
        return result
    update: dict[str, object] = {"metrics": entry.result.metrics | stored.metrics}
    was_unjoined = stored.id == entry.old.result.id
    if was_unjoined or given.benchmark or given.environment:
        update |= {key: getattr(entry.result, key) for key in Case.model_fields}
    return result.model_copy(update=update)


def _slot(result: ProfiledResult) -> _Slot:
    return result.id, result.hardware, result.version


def _no_date(entries: list[Entry]) -> BadInput:
    files, *others = dict.fromkeys(str(entry.file) for entry in entries)
    if others:
        files += f" and {len(others)} more"
    return BadInput(
        f"{files}: no date is recorded; give --date YYYY-MM-DD, or "
        f"--date {FILE_TIME} for each file's modification time"
    )
