"""Sums of the stacks that a Python profile sampled."""

import statistics
from collections import defaultdict

from benchmark_ops.records import CallProfile, Function, FunctionTime
from benchmark_ops.worker.channel import Message

Stack = tuple[str, ...]

_SMALLEST_SHARE = 0.001  # of the whole time, for a branch that is stored apart
_TOP_FUNCTIONS = 10
_SMALLEST_LISTED = 0.01
_COMPREHENSIONS = ("<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>")


def profile_of(processes: list[Message]) -> CallProfile | None:
    """Return the sum of what some processes sampled, or None if that holds no time."""
    functions: dict[str, Function] = {}
    seconds: dict[Stack, float] = defaultdict(float)
    for process in processes:
        functions |= {name: Function(**facts) for name, facts in process["functions"].items()}
        for names, own in process["stacks"]:
            if names:
                seconds[_without_recursion(names)] += own
    return _profile(functions, _without_small_leaves(seconds))


def typical(profiles: list[CallProfile]) -> CallProfile | None:
    """Return each stack's median share, so that a stall in one pass is blamed on no function."""
    totals = [sum(seconds for _, seconds in profile.stacks) for profile in profiles]
    functions: dict[str, Function] = {}
    shares: dict[Stack, list[float]] = defaultdict(lambda: [0.0] * len(profiles))
    for number, profile in enumerate(profiles):
        functions |= profile.functions
        for stack, seconds in profile.stacks:
            shares[stack][number] = seconds / totals[number]
    usual = statistics.median(totals)
    return _profile(functions, {stack: usual * statistics.median(s) for stack, s in shares.items()})


def charged_to(stack: Stack, functions: dict[str, Function], with_packages: bool = False) -> str:
    """Return the function that a stack's time counts for: the innermost one of the user's own."""
    counted = ("own", "package") if with_packages else ("own",)
    for name in reversed(stack):
        if functions[name].origin in counted and not name.endswith(_COMPREHENSIONS):
            return name
    return stack[0]


def top_functions(profile: CallProfile) -> tuple[FunctionTime, ...]:
    seconds: dict[str, float] = defaultdict(float)
    for stack, own in profile.stacks:
        seconds[charged_to(stack, profile.functions)] += own
    total = sum(seconds.values())
    return tuple(
        FunctionTime(name=name, seconds=seconds[name], share=seconds[name] / total)
        for name in sorted(seconds, key=seconds.__getitem__, reverse=True)[:_TOP_FUNCTIONS]
        if seconds[name] >= _SMALLEST_LISTED * total
    )


def _profile(functions: dict[str, Function], seconds: dict[Stack, float]) -> CallProfile | None:
    stacks = tuple((stack, own) for stack, own in sorted(seconds.items()) if own > 0)
    used = {name: functions[name] for stack, _ in stacks for name in stack}
    return CallProfile(functions=used, stacks=stacks) if stacks else None


def _without_recursion(names: list[str]) -> Stack:
    stack: list[str] = []
    for name in names:
        if name in stack:
            del stack[stack.index(name) :]
        stack.append(name)
    return tuple(stack)


def _without_small_leaves(seconds: dict[Stack, float]) -> dict[Stack, float]:
    """Give the time of each small branch to the function that it grows from."""
    smallest = _SMALLEST_SHARE * sum(seconds.values())
    below = inclusive_seconds(seconds)
    kept: dict[Stack, float] = defaultdict(float)
    for stack, own in seconds.items():
        end = len(stack)
        while end and below[stack[:end]] < smallest:
            end -= 1
        if end:
            kept[stack[:end]] += own
    return kept


def inclusive_seconds(seconds: dict[Stack, float]) -> dict[Stack, float]:
    """Return the time of each stack and of each of its beginnings, with all that they call."""
    below: dict[Stack, float] = defaultdict(float)
    for stack, own in seconds.items():
        for end in range(1, len(stack) + 1):
            below[stack[:end]] += own
    return below
