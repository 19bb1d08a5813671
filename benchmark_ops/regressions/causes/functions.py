"""Which Python functions' time moved between two profiles."""

import statistics
from collections import defaultdict
from typing import Any

from benchmark_ops.metrics.meanings import meaning_of
from benchmark_ops.records import CallProfile, Change, Comparison, FlameBox, MovedFunction
from benchmark_ops.runtime.call_stacks import Stack, charged_to, inclusive_seconds

_WHOLE_TIMES = ("step_time", "wall_time", "cpu_time")  # these time all that a profile covers
_MOST_FUNCTIONS = 5
_SMALLEST_MOVE = 0.2  # of the largest; a smaller one may be an error in the machine's speed
_SAMPLING_ERROR = 0.015  # of the whole time
_SMALLEST_YARDSTICK = 0.005  # of the whole time, for a function that shows the machine's speed
_SMALLEST_BOX = 0.01
_MOST_BOXES = 80

Seconds = dict[Stack, float]


def moved_functions(
    good: CallProfile | None,
    bad: CallProfile | None,
    change: Change | Comparison,
    has_other_packages: bool,
) -> dict[str, Any]:
    """Return the `functions` and the `flame` of a change in a time or a speed, or else nothing."""
    slowdown = _slowdown_of(change)
    if not good or not bad or not slowdown:
        return {}
    before, after = dict(good.stacks), dict(bad.stacks)
    is_whole = change.metric in _WHOLE_TIMES
    machine = _machine_slowdown(before, after, slowdown, is_whole)
    after = {stack: seconds / machine for stack, seconds in after.items()}
    flame = _flame(before, after)
    if not is_whole:
        before, after = _without_imports(before), _without_imports(after)

    functions = good.functions | bad.functions
    sums: dict[str, list[float]] = defaultdict(lambda: [0, 0])
    heaviest: dict[str, Stack] = {}
    for side, seconds in enumerate([before, after]):
        for stack in sorted(seconds, key=seconds.__getitem__):
            name = charged_to(stack, functions, has_other_packages)
            sums[name][side] += seconds[stack]
            heaviest[name] = stack
    sign = 1 if slowdown > 1 else -1
    moves = {name: sign * (new - old) for name, (old, new) in sums.items()}
    largest = max(moves.values(), default=0)
    smallest = max(_SAMPLING_ERROR * sum(before.values()), _SMALLEST_MOVE * largest)
    moved = []
    for name in sorted(moves, key=moves.__getitem__, reverse=True)[:_MOST_FUNCTIONS]:
        if moves[name] > smallest:
            old, new = sums[name]
            entry = next((f for f in heaviest[name] if functions[f].origin == "package"), name)
            inside = entry if functions[name].origin == "package" and entry != name else None
            place = functions[name].place
            moved.append(
                MovedFunction(name=name, before=old, after=new, place=place, inside=inside)
            )
    return {"functions": tuple(moved), "flame": flame}


def _slowdown_of(change: Change | Comparison) -> float | None:
    if not change.metric or not change.ratio or change.ratio < 0:
        return None
    by_quantity: dict[Any, float] = {"time": change.ratio, "speed": 1 / change.ratio}
    return by_quantity.get(meaning_of(change.metric, change.unit).quantity)


def _machine_slowdown(before: Seconds, after: Seconds, slowdown: float, is_whole: bool) -> float:
    """Return how much slower the machine was for the second profile, given the code's slowdown."""
    apparent = sum(after.values()) / sum(before.values())
    if is_whole:
        return apparent / slowdown
    # The metric times only a part. So the whole slowed by no more, and most functions not at all.
    smallest = _SMALLEST_YARDSTICK * sum(before.values())
    ratios = [after[s] / before[s] for s in before.keys() & after.keys() if before[s] > smallest]
    least, most = sorted([apparent / slowdown, apparent])
    if len(ratios) < 3:
        return apparent / slowdown
    return min(max(statistics.median(ratios), least), most)


def _without_imports(seconds: Seconds) -> Seconds:
    """Return what is left without imports, which a program seldom counts in the times it prints."""
    return {
        stack: own
        for stack, own in seconds.items()
        if not any(name.endswith(".<module>") for name in stack[1:])
    }


def _flame(before: Seconds, after: Seconds) -> tuple[FlameBox, ...]:
    old, new = inclusive_seconds(before), inclusive_seconds(after)
    sizes = {stack: max(old.get(stack, 0), new.get(stack, 0)) for stack in old | new}
    smallest = _SMALLEST_BOX * max(sum(before.values()), sum(after.values()))
    # A box is never larger than the one that holds it, so none is kept without that one.
    largest = sorted(sizes, key=lambda stack: (-sizes[stack], len(stack)))[:_MOST_BOXES]
    return tuple(
        FlameBox(
            depth=len(stack) - 1, name=stack[-1], before=old.get(stack, 0), after=new.get(stack, 0)
        )
        for stack in sorted(largest)
        if sizes[stack] >= smallest
    )
