"""The suite keys of a `command` benchmark."""

import re
from typing import TYPE_CHECKING

from pydantic import Field

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Params, Result
from benchmark_ops.schema.common_keys import SETTINGS
from benchmark_ops.schema.fields import Pattern, Text

if TYPE_CHECKING:
    from benchmark_ops.runtime.case_setup import CaseSetup
    from benchmark_ops.runtime.runner import Runner

_PYTHON = re.compile(r"\bpython[\d.]*\b|\.py\b|\bpytest\b")


class CommandBenchmark(Benchmark):
    KEY = "command"
    READS_OUTPUT = True
    GETS_PARAMS_AS_TEXT = True

    command: Text
    """A shell script. It gets its params as environment variables."""
    json_output: list[Pattern] = Field(default_factory=list)
    """Patterns whose first match in standard output is a JSON object. Its numbers are metrics."""

    def settable_params(self) -> Params:
        return dict.fromkeys(_variables_read(self.command)) | super().settable_params()

    def open(self, setup: "CaseSetup") -> "Runner":
        from benchmark_ops.kinds.command.runner import CommandRunner

        return CommandRunner(self, setup)

    def wants_call_profile(self, result: Result) -> bool:
        return bool(_PYTHON.search(self.command)) and self.may_run_once_more(result)


def _variables_read(script: str) -> set[str]:
    """Return the variables that the script reads and never sets.

    Those in upper case are left out: such as PATH, they are the system's.
    """
    read = re.findall(r"\$\{?([a-z][a-z0-9_]*)\b", script)
    assigned = re.findall(r"(?:^|[;&|({\n]|\b(?:then|else|do|export|local)\b)\s*(\w+)=", script)
    looped = " ".join(re.findall(r"\b(?:for|read)\s+([-\w ]+)", script)).split()
    return set(read) - {*assigned, *looped, *SETTINGS}
