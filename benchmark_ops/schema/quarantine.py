"""Setting a benchmark aside for a while."""

from datetime import date
from typing import Annotated

from pydantic import BeforeValidator

from benchmark_ops.redaction import shortened
from benchmark_ops.schema.fields import Name, Section


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        given = shortened(str(value), 60)
        raise ValueError(f"write the day as YYYY-MM-DD, not {given!r}") from None


class Quarantine(Section):
    """It is still measured, but neither its failures nor its changes are reported."""

    owner: Name
    reason: Name
    until: Annotated[date, BeforeValidator(_day)]
    """The last day, as YYYY-MM-DD in UTC."""

    def note_on(self, day: date) -> str | None:
        return f"{self.reason} ({self.owner}, until {self.until})" if day <= self.until else None
