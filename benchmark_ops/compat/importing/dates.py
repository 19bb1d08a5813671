"""When an imported result was measured."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmark_ops.compat.benchmarker.old_results import time_in
from benchmark_ops.errors import BadInput

FILE_TIME = "modified"
_TIME_IN_NAME = re.compile(r"(?<!\d)\d\d\.\d\d\.\d\d_\d\d\.\d\d\.\d\d")


def date_of(given: str | None, file: Path) -> datetime | None:
    """Return what --date says of the file."""
    if given == FILE_TIME:
        return datetime.fromtimestamp(file.stat().st_mtime, UTC)
    try:
        return None if given is None else datetime.fromisoformat(given)
    except ValueError:
        forms = f"2021-05-06, 2021-05-06T02:00+09:00 or `{FILE_TIME}`"
        raise BadInput(f"--date is such as {forms}, not {given!r}") from None


def time_in_name(file: Path) -> datetime | None:
    """Return the time in the file's name. benchmarker's published files have it only there."""
    match = _TIME_IN_NAME.search(file.name)
    if not match:
        return None
    try:
        return time_in(match[0])
    except ValueError:
        return None


def checked_date(time: datetime, where: str | Path) -> datetime:
    """Return it in UTC."""
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    # A run from the future would stay every series' latest.
    if not datetime(2000, 1, 1, tzinfo=UTC) <= time <= datetime.now(UTC) + timedelta(days=1):
        raise BadInput(f"{where}: its date, {time.date()}, is not between 2000 and today")
    return time.astimezone(UTC)
