"""The two interfaces that a tool's folder fills: its command, and its importer.

flags.py         `Flags`, with a field for each flag, and `to_suite`
command.py       a `Tool`, whose `ToolRun` joins the flags to the result files
result_files.py  our results in the tool's own layout
old_results.py   `results_in`, and an `IMPORTER` that names it

A format that is only imported needs only the last, under any name that ends in `_results`.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from benchmark_ops.errors import StepFailed
from benchmark_ops.records import Hardware, Options, Provenance, Result, Summary
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.storage.runs import Run

DEEPEST = 32  # levels of nesting in a result file
LARGEST_MIB = 128


@dataclass(frozen=True, kw_only=True)
class CommonFlags:
    """The flags that we add to every tool's."""

    store: str | None = None
    warehouse: str | None = None


class Translation(NamedTuple):
    """A tool's flags in our terms."""

    suite: dict[str, Any]
    where: Callable[[Place], str]  # names the flag, or file and line, behind a place in the suite
    options: Options = Options()


class ToolRun(Protocol):
    """One run of a suite for a tool. The methods are called in this order.

    A subclass must have `to_suite`, and one of the two methods that write.
    """

    def running(self) -> AbstractContextManager[None]:
        """Return a context that surrounds all the calls below, and sees their errors."""
        return nullcontext()

    def to_suite(self) -> Translation:
        """Return the suite that does what the flags ask."""

    def prepare(self) -> None:
        """Do what should wait until the suite is known to be sound, such as a download."""
        return

    def write_shard(self, run: Run, shard: int) -> None:
        """Write the result files of a shard as soon as it is measured."""
        return

    def write_results(self, run: Run, summary: Summary) -> None:
        """Write the result files of the finished run. A bad verdict comes after this."""
        return

    def check_outcome(self, summary: Summary) -> None:
        """Raise `StepFailed` if the verdict was good, but the tool's user got nothing."""
        return


class Tool(Protocol):
    """A tool's `command` module."""

    Flags: type[CommonFlags]

    def runs_of(self, flags: Any) -> Generator[ToolRun, None, None]:
        """Yield the runs that the flags ask for. Each has ended before the next is asked for."""


class Origin(NamedTuple):
    """Of a result from a tool that we have no command for, and so no suite of its own."""

    kind: str | None = None  # the suite key that runs such benchmarks; else it names its benchmark
    commit: str | None = None
    environment: str | None = None  # the tool's own name for it
    host: str | None = None
    program: str | None = None  # the name of its file
    has_environment: bool = False  # its result names one of the suite's
    may_grow: bool = False  # a later file may have it with more metrics


class OldResult(NamedTuple):
    """One result, named as the tool's own command names it, so that the two share a series."""

    suite: str
    result: Result
    started: datetime | None = None  # without a zone if the tool wrote none
    run: str | None = None  # the tool's own id for the batch that it was part of
    hardware: str | None = None  # as `Hardware.kind`, if the file tells
    origin: Origin | None = None


class Importer(NamedTuple):
    """Reads one format. Each function returns None for another format's file.

    Importers are asked in no set order, so each must claim only its own files.
    """

    title: str  # of the tool, for messages
    results_in: Callable[[Any, Path], list[OldResult] | None]  # from a file's parsed content
    # For a format that is not JSON: its files' suffixes, and the function that parses their text.
    suffixes: tuple[str, ...] = ()
    document_in: Callable[[str, Path], Any] | None = None


def old_provenance(tool: str, kind: str, packages: dict[str, str] | None = None) -> Provenance:
    """Return the provenance of a result from a machine of which only the kind is known."""
    hardware = Hardware(kind=kind, cpu="", system="")
    return Provenance(
        tool=tool, python="", packages=packages or {}, hardware=hardware, variables={}, settings={}
    )


def last_key(place: Place) -> str:
    """Return the innermost key of a place in a suite, passing over positions in lists."""
    keys = [step for step in place if isinstance(step, str)]
    return keys[-1]


def timed_results(summary: Summary) -> list[Result]:
    return [result for result in summary.results if result.status == "ok"]


def check_some_timed(summary: Summary) -> None:
    if not timed_results(summary):
        raise StepFailed(f"nothing was timed: {summary.results[0].cause}")
