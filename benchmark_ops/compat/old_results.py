"""What each tool's reader gives `import`."""

from datetime import datetime
from typing import NamedTuple

from benchmark_ops.records import Hardware, Provenance, Result

DEEPEST = 32  # levels of nesting


class OldResult(NamedTuple):
    """One result, named as the tool's own command names it, so that the two share a series."""

    suite: str
    result: Result
    started: datetime | None = None  # without a zone if the tool wrote none
    run: str | None = None  # the tool's own id for the batch that it was part of
    hardware: str | None = None  # as `Hardware.kind`, if the file tells


def old_provenance(tool: str, kind: str, packages: dict[str, str] | None = None) -> Provenance:
    """For a machine of which only the kind is known."""
    hardware = Hardware(kind=kind, cpu="", system="")
    return Provenance(
        tool=tool, python="", packages=packages or {}, hardware=hardware, variables={}, settings={}
    )
