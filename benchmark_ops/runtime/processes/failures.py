"""Why a case has no numbers."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmark_ops.records import Status
from benchmark_ops.redaction import scrub

_GPU_MEMORY = re.compile(
    r"CUDA (error: )?out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaMalloc.*out of memory"
    r"|OOM when allocating.*GPU|RESOURCE_EXHAUSTED: Out of memory|_STATUS_ALLOC_FAILED"
    r"|failed to allocate memory \[Op|ResourceExhaustedError: .*Out of memory while trying"
)
_HOST_MEMORY = re.compile(
    r"MemoryError\b|std::bad_alloc|can't allocate memory|Cannot allocate m"
    r"|OOM when allocating|Failed to allocate CPU Memory"
)


class CaseFailed(Exception):
    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status: Status = status

    def in_part(self, part: str) -> "CaseFailed":
        """Return the same failure, saying in whose part it came."""
        return CaseFailed(self.status, f"{part}: {self}")


def check_reply(reply: dict[str, Any], sender: str = "") -> dict[str, Any]:
    if "unsupported" in reply:
        raise CaseFailed("skipped", reply["unsupported"])
    if "error" in reply:
        words = scrub(reply["error"], {}).split()
        raise from_message(sender + " ".join(words)[:1000], reply["error"])
    return reply


def from_message(cause: str, evidence: str = "") -> CaseFailed:
    """`evidence` is the end of the output, where a framework says that memory ran out."""
    if _GPU_MEMORY.search(cause + evidence):  # CUDA's message is followed by lines of advice
        return CaseFailed("gpu_out_of_memory", cause)
    return CaseFailed("out_of_memory" if _HOST_MEMORY.search(cause) else "failed", cause)


def from_exit(exit_code: int, last_lines: list[str], kernel_killed: bool) -> CaseFailed:
    # A shell reports its child's signal as 128 + the signal's number.
    number = -exit_code if exit_code < 0 else exit_code - 128
    if kernel_killed and number == signal.SIGKILL:
        return CaseFailed("out_of_memory", "killed by the kernel for using too much memory")
    name = {known.value: known.name for known in signal.Signals}.get(number)
    cause = f"killed by {name or number}" if exit_code < 0 else f"exit status {exit_code}"
    if exit_code > 0 and name:
        cause += f" ({name})"
    return from_message(": ".join([cause, *last_lines[-1:]]), "\n".join(last_lines))


@contextmanager
def named(what: str) -> Iterator[None]:
    """Says in whose part a failure came."""
    try:
        yield
    except CaseFailed as failure:
        raise failure.in_part(what) from None
