"""Setting a benchmark aside for a while."""

from datetime import date

from pydantic import Field

from benchmark_ops.suite.fields import Name, Section


class Quarantine(Section):
    """It is still measured, but neither its failures nor its changes are reported."""

    owner: Name
    reason: Name
    until: date = Field(strict=False)
    """The last day, as YYYY-MM-DD in UTC."""

    def note_on(self, day: date) -> str | None:
        return f"{self.reason} ({self.owner}, until {self.until})" if day <= self.until else None
