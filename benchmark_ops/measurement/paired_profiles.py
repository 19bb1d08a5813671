"""Profiles both builds of a case that has changed, one right after the other."""

import logging
import time
from typing import NamedTuple

from benchmark_ops.records import CallProfile, Capture, Case, Kernel
from benchmark_ops.runtime.call_stacks import typical
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.stepping import TRACED_STEPS
from benchmark_ops.runtime.traces import top_kernels

log = logging.getLogger(__name__)

_PASSES = 3  # their median leaves out one that was disturbed
_SECONDS_FOR_MORE_PASSES = 5
_WARMUP_STEPS = 10


class SideProfile(NamedTuple):
    calls: CallProfile | None = None
    kernels: tuple[Kernel, ...] = ()


def profile_both(sides: list[Runner], case: Case, with_kernels: bool) -> list[SideProfile]:
    """Return the baseline's and the candidate's. If a pass fails, the verdict still stands."""
    if sides[0].server:  # a profile would be of its client
        return []
    calls: list[CallProfile | None] = [None, None]
    kernels: list[tuple[Kernel, ...]] = [(), ()]
    try:
        calls = _calls_of(sides, case)
        if with_kernels:
            kernels = [_kernels_of(side) for side in sides]
    except (CaseFailed, ValueError) as error:
        log.warning("no profile of %s: %s", case.title, sides[1].setup.pool.scrub(str(error)))
    return list(map(SideProfile, calls, kernels))


def _calls_of(sides: list[Runner], case: Case) -> list[CallProfile | None]:
    passes: list[list[CallProfile]] = [[], []]
    started = time.monotonic()
    for number in range(_PASSES):
        profiles = [side.profile_calls(case) for side in sides]
        for profile, own in zip(profiles, passes, strict=True):
            if profile is None:
                return [None, None]
            own.append(profile)
        if number == 0 and time.monotonic() - started > _SECONDS_FOR_MORE_PASSES:
            break
    return list(map(typical, passes))


def _kernels_of(side: Runner) -> tuple[Kernel, ...]:
    file = side.context.scratch / "trace.json"
    categories = side.trace(None, _WARMUP_STEPS, file)
    if not categories:
        return ()
    return top_kernels(file.read_bytes(), Capture(steps=TRACED_STEPS, kernel_categories=categories))
