"""Why a case has no numbers."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmark_ops.records import Status
from benchmark_ops.redaction import scrub
from benchmark_ops.worker.frameworks import FRAMEWORKS

# The words of CUDA, Python and the C libraries. Every framework's own are looked for as well,
# since a command may use any of them.
_GPU_MEMORY_ERRORS = ["CUDA_ERROR_OUT_OF_MEMORY", "_STATUS_ALLOC_FAILED"]
_HOST_MEMORY_ERRORS = [r"MemoryError\b", "std::bad_alloc", "Cannot allocate m"]
for _framework in FRAMEWORKS.values():
    _GPU_MEMORY_ERRORS += _framework.GPU_MEMORY_ERRORS
    _HOST_MEMORY_ERRORS += _framework.HOST_MEMORY_ERRORS

_LONGEST_CAUSE = 1000  # the log has the whole of a longer one
_SHELL_SIGNAL_BASE = 128  # a shell reports its child's signal as this plus the signal's number
_SIGNAL_NAMES = {known.value: known.name for known in signal.Signals}


class CaseFailed(Exception):
    """`is_expected` marks a skip that the benchmark's authors meant, which no check fails for."""

    def __init__(self, status: Status, cause: str, is_expected: bool = False) -> None:
        super().__init__(cause)
        self.status: Status = status
        self.is_expected = is_expected

    def reworded(self, cause: str) -> "CaseFailed":
        return CaseFailed(self.status, cause, self.is_expected)

    def in_part(self, part: str) -> "CaseFailed":
        """Return the same failure, saying in whose part it came."""
        return self.reworded(f"{part}: {self}")


def check_reply(reply: dict[str, Any], sender: str = "") -> dict[str, Any]:
    if "unsupported" in reply:
        raise CaseFailed("skipped", reply["unsupported"])
    if "error" in reply:
        words = scrub(reply["error"], {}).split()
        raise from_message(sender + " ".join(words)[:_LONGEST_CAUSE], reply["error"])
    return reply


def from_message(cause: str, evidence: str = "") -> CaseFailed:
    """Return the failure that a message tells of. `evidence` is the end of the output."""
    # CUDA's message is followed by lines of advice, so it need not be in the cause.
    if any(re.search(pattern, cause + evidence) for pattern in _GPU_MEMORY_ERRORS):
        return CaseFailed("gpu_out_of_memory", cause)
    if any(re.search(pattern, cause) for pattern in _HOST_MEMORY_ERRORS):
        return CaseFailed("out_of_memory", cause)
    return CaseFailed("failed", cause)


def from_exit(exit_code: int, last_lines: list[str], kernel_killed: bool) -> CaseFailed:
    """Return the failure of a process that ended so. A negative code is a signal's."""
    number = -exit_code if exit_code < 0 else exit_code - _SHELL_SIGNAL_BASE
    if kernel_killed and number == signal.SIGKILL:
        return CaseFailed("out_of_memory", "killed by the kernel for using too much memory")
    name = _SIGNAL_NAMES.get(number)
    if exit_code < 0:
        cause = f"killed by {name or number}"
    elif name:
        cause = f"exit status {exit_code} ({name})"
    else:
        cause = f"exit status {exit_code}"
    if last_lines:
        cause += f": {last_lines[-1]}"
    return from_message(cause, "\n".join(last_lines))


@contextmanager
def named(what: str) -> Iterator[None]:
    """Says in whose part a failure came."""
    try:
        yield
    except CaseFailed as failure:
        raise failure.in_part(what) from None
