"""One run's version of the suite's files, which a private copy holds in place of today's."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FileVersion:
    """Each path starts at the suite's folder."""

    # Where two runs differ: the file with this run's content, or None if it had no such file.
    differing: dict[str, Path | None]
    code: frozenset[str]  # the other code that the run listed, which is as it is today
    data: frozenset[str]  # and the other data
    outputs: frozenset[str]  # of either run

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(self.differing) | self.code | self.data
