"""The two periods of the ready query `periods`, as conditions on `started`."""

from datetime import date, timedelta
from typing import NamedTuple

from benchmark_ops.errors import BadInput

DAYS = 30


class Periods(NamedTuple):
    in_period: str
    in_other_period: str


def latest_periods(days: int = DAYS) -> Periods:
    """Return the last days, and as many before them."""

    def ago(count: int) -> str:
        return f"TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL {count} DAY)"

    before = f"started >= {ago(2 * days)} AND started < {ago(days)}"
    return Periods(f"started >= {ago(days)}", before)


def given_periods(period: str, against: str | None) -> Periods:
    """Without `against`, the other is as long, and comes just before."""
    first, end = _days_in(period, "--period")
    if against:
        return Periods(_between(first, end), _between(*_days_in(against, "--against")))
    earliest = date.fromordinal(max(1, first.toordinal() - (end - first).days))
    return Periods(_between(first, end), _between(earliest, first))


def _days_in(text: str, option: str) -> tuple[date, date]:
    """Return the first day, and the day after the last."""
    start, dots, stop = text.partition("..")
    try:
        first, last = (date.fromisoformat(day.strip()) for day in (start, stop if dots else start))
        end = last + timedelta(days=1)
    except (ValueError, OverflowError):
        raise BadInput(
            f"{option} takes a day, or two like 2027-01-01..2027-01-31: {text!r}"
        ) from None
    if last < first:
        raise BadInput(f"{option} ends before it begins: {text}")
    return first, end


def _between(first: date, end: date) -> str:
    return f"started >= TIMESTAMP '{first} 00:00:00+00' AND started < TIMESTAMP '{end} 00:00:00+00'"
