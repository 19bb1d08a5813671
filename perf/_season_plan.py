"""What happens on each night of a season. A seed gives the same first nights at any length."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

from perf._neighbours import HABITS

STALL_PERIOD = 5  # one call in so many stalls
UNLUCKY_PERIOD = 3  # one process in so many is slow, at random
CALM_PERIOD = 4  # one night in so many changes no case
CHANCE_OF_CHANGE = 0.3  # on a night when a case may change; one case-night in six does
CREEP = 1.01
LOWEST_LEVEL = 0.8  # PyTorch's padding can give no less
HIGHEST_LEVEL = 1.8  # past it a case only gets faster, and so stays quick
WEIGHTS = {"4%": 26, "slower": 32, "stall": 8, "some trials": 7, "faster": 13, "revert": 14}


class Cost(NamedTuple):
    """The parts of a case's mean time, as multiples of its time at the first commit."""

    steady: float = 1.0
    stall: float = 0.0
    unlucky: float = 0.0

    @property
    def level(self) -> float:
        return sum(self)

    def times(self, factor: float) -> "Cost":
        return Cost(*(part * factor for part in self))


class Night(NamedTuple):
    number: int  # from 1
    costs: dict[str, Cost]
    changes: dict[str, str]  # by case: a key of WEIGHTS, or "creep"
    neighbours: list[str]


def plan_nights(seed: str, cases: list[str], can_stall: bool) -> Iterator[Night]:
    """Yield a season's nights without end. If there are several cases, one of them creeps."""
    generator = random.Random(seed)
    creeping = None
    if len(cases) > 1:
        creeping = generator.choice(cases)
    costs = dict.fromkeys(cases, Cost())
    earlier_costs = dict(costs)  # what a revert restores
    night = Night(1, dict(costs), {}, _habits(generator, generator.random() < 0.5))
    yield night

    calm_is_busy = generator.random() < 0.5
    for number, is_calm in enumerate(_calm_nights(generator), start=2):
        changes = {}
        if is_calm:
            calm_is_busy = not calm_is_busy  # so that a short season has both sorts
            is_busy = calm_is_busy
        else:
            is_busy = generator.random() < 0.5
            for case in cases:
                cost, earlier = costs[case], earlier_costs[case]
                if case == creeping:
                    changes[case] = "creep"
                    costs[case] = cost.times(CREEP)
                elif case not in night.changes and generator.random() < CHANCE_OF_CHANGE:
                    changes[case] = _choose_change(generator, cost, earlier, can_stall)
                    costs[case] = _changed(generator, changes[case], cost, earlier)
                    earlier_costs[case] = costs[case] if changes[case] == "revert" else cost
        night = Night(number, dict(costs), changes, _habits(generator, is_busy))
        yield night


def _calm_nights(generator: random.Random) -> Iterator[bool]:
    while True:
        calm = generator.randrange(CALM_PERIOD)
        yield from (night == calm for night in range(CALM_PERIOD))


def _habits(generator: random.Random, is_busy: bool) -> list[str]:
    if not is_busy:
        return []
    return generator.choices(HABITS, k=generator.randint(1, 3))


def _choose_change(generator: random.Random, cost: Cost, earlier: Cost, can_stall: bool) -> str:
    if cost.unlucky:  # a team fixes that before it looks for 4%
        return "revert"
    weights = dict(WEIGHTS)
    if cost.level > HIGHEST_LEVEL:
        weights = {name: WEIGHTS[name] for name in ("faster", "revert")}
    if cost.stall or not can_stall:
        weights["stall"] = 0
    if cost.steady * 0.95 < LOWEST_LEVEL:
        weights["faster"] = 0
    if earlier.level >= cost.level:  # only a slowdown is reverted
        weights["revert"] = 0
    return generator.choices(list(weights), list(weights.values()))[0]


def _changed(generator: random.Random, change: str, cost: Cost, earlier: Cost) -> Cost:
    match change:
        case "4%":
            return cost.times(1.04)
        case "slower":  # evenly on a log scale, since small regressions are the common ones
            return cost.times(1 + math.exp(generator.uniform(math.log(0.05), math.log(0.5))))
        case "stall":
            return cost._replace(stall=cost.level * generator.uniform(0.1, 0.3))
        case "some trials":
            return cost._replace(unlucky=cost.level * generator.uniform(0.1, 0.3))
        case "faster":
            return cost.times(generator.uniform(max(0.75, LOWEST_LEVEL / cost.steady), 0.95))
    return earlier
