"""From cProfile's call graphs to stacks. A graph knows only each function's direct callers."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from benchmark_ops.records import CallProfile, Function, FunctionTime
from benchmark_ops.worker.channel import Message

Stack = tuple[str, ...]

_SMALLEST_SHARE = 0.001  # of the whole time, that is still split among callers or stored apart
_DEEPEST = 100
_TOP_FUNCTIONS = 10
_COMPREHENSIONS = ("<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>")


def profile_of(graphs: list[Message]) -> CallProfile | None:
    """Return the sum of some processes' graphs, or None if they hold no time."""
    functions: dict[str, Function] = {}
    seconds: dict[Stack, float] = defaultdict(float)
    for graph in graphs:
        functions |= {name: Function(**facts) for name, facts in graph["functions"].items()}
        for stack, own in _CallGraph(graph).stacks():
            shown = tuple(name for name in stack if name in graph["functions"])
            if shown:
                seconds[shown] += own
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
    )


def _profile(functions: dict[str, Function], seconds: dict[Stack, float]) -> CallProfile | None:
    stacks = tuple((stack, own) for stack, own in sorted(seconds.items()) if own > 0)
    used = {name: functions[name] for stack, _ in stacks for name in stack}
    return CallProfile(functions=used, stacks=stacks) if stacks else None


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


class _CallGraph:
    def __init__(self, graph: Message) -> None:
        self._own: dict[str, float] = graph["own"]
        self._smallest = _SMALLEST_SHARE * sum(self._own.values())
        # By callee and then by caller: its own time, and that with its callees'.
        self._own_for: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._total_for: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for caller, callee, own, total in graph["edges"]:
            self._own_for[callee][caller] += own
            self._total_for[callee][caller] += max(own, total)

    def stacks(self) -> Iterator[tuple[Stack, float]]:
        """Share each function's own time out among its callers, and theirs, up to a root."""
        waiting: list[tuple[Stack, float]] = [((name,), own) for name, own in self._own.items()]
        while waiting:
            stack, seconds = waiting.pop()
            callers = self._callers_of(stack)
            if not callers or not seconds:
                yield stack, seconds
                continue
            if seconds < self._smallest:
                callers = {max(callers, key=callers.__getitem__): 1}
            whole = sum(callers.values())
            for caller, weight in callers.items():
                waiting.append(((caller, *stack), seconds * weight / whole))

    def _callers_of(self, stack: Stack) -> dict[str, float]:
        if len(stack) >= _DEEPEST:
            return {}
        weights = self._own_for if len(stack) == 1 else self._total_for
        callers = weights[stack[0]].items()
        return {caller: weight for caller, weight in callers if weight > 0 and caller not in stack}
