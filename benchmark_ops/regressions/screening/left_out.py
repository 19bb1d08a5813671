"""The nights of a series that a decision takes out of its baseline."""

from collections import defaultdict

from benchmark_ops.records import Change
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.regressions.series import Series, plain_id


class LeftOutNights:
    """The nights after a false alert hand on its level and its build, so they go with it."""

    def __init__(self, history: History, nights: list[Night]) -> None:
        self._nights, self._decisions = nights, history.decisions
        self._by_series: dict[str, list[Change]] = defaultdict(list)
        for change in history.changes:
            self._by_series[plain_id(change.series or "")].append(change)

    def of(self, series: Series) -> list[int]:
        """Return their indices among the nights."""
        changes = self._by_series.get(plain_id(series.id), [])
        indices = []
        for position, change in enumerate(changes):
            for start, end in self._decisions.misjudged_times(change):
                # A later change that counts has set the baseline itself.
                later = [it for it in changes[position + 1 :] if not self._decisions.is_void(it)]
                limits = [it.first_bad_started for it in later if it.first_bad_started > start]
                for index, night in enumerate(self._nights):
                    is_before_later = all(night.started < limit for limit in limits)
                    if start <= night.started <= end and is_before_later:
                        indices.append(index)
        return indices
