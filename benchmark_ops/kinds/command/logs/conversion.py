"""Brings hits that name their own units, such as 900 us and 1.8 ms, into one unit."""

from benchmark_ops.kinds.command.logs.hits import NoValue
from benchmark_ops.kinds.command.logs.numbers import quoted
from benchmark_ops.kinds.command.logs.printed_units import (
    printed_factor,
    read_unit,
    split_multiplier,
)
from benchmark_ops.metrics.units import factor
from benchmark_ops.schema.log_metrics import LogMetric

_MOST_REMEMBERED = 1000  # any word may follow a number


class Conversion:
    """Hits become the rule's unit. Without one, they must all be in the same unit."""

    def __init__(self, rule: LogMetric) -> None:
        # With `scale`, the user converts, and the rule's unit is that of the outcome.
        self._is_scaled = rule.scale != 1
        self._target = None if self._is_scaled else rule.unit
        self.factors: dict[str | None, float] = {}  # for the units so far, as they were printed
        self.units: list[str | None] = []  # the known ones among them, or None for any other

    def factor_from(self, printed: str | None) -> float:
        """Return what to multiply a hit by. Raise `NoValue` if it does not fit the earlier ones."""
        if printed in self.factors:
            return self.factors[printed]
        multiplier, unit = 1.0, printed or ""
        if not self._is_scaled:
            multiplier, unit = split_multiplier(unit)
        self._add(unit if read_unit(unit).is_known else None)
        if printed and self._target:
            multiplier = _to_target(printed, self._target)
        if len(self.factors) < _MOST_REMEMBERED:
            self.factors[printed] = multiplier
        return multiplier

    def _add(self, unit: str | None) -> None:
        if unit in self.units:
            return
        for earlier in self.units:
            if factor(earlier, unit) == 1 or (self._target and _are_alike(earlier, unit)):
                continue
            fix = "make it match only one of them"
            if _are_alike(earlier, unit):
                fix = "give it a `unit` to convert them to, and no `scale`"
            raise NoValue(f"its hits are in {_named(earlier)} and in {_named(unit)}: {fix}")
        self.units.append(unit)


def _to_target(printed: str, target: str) -> float:
    conversion = printed_factor(printed, target)
    if conversion is not None:
        return conversion
    given, wanted = read_unit(printed), read_unit(target)
    if (given.above, given.below) == (wanted.below, wanted.above):
        raise NoValue(f"a hit is in {quoted(printed)}, the inverse of its `unit`, {target}")
    cause = f"a hit is in {quoted(printed)}, which cannot be converted to its `unit`, {target}"
    raise NoValue(f"{cause}: correct the `unit`, or match the number alone")


def _named(unit: str | None) -> str:
    return quoted(unit) if unit else "no known unit"


def _are_alike(first: str | None, second: str | None) -> bool:
    """Return whether two units measure the same thing, as img/s and tokens/s do not."""
    if not (first and second):
        return False
    one, other = read_unit(first), read_unit(second)
    if one.above != other.above:
        return False
    return bool(one.above) or one.size != other.size or factor(first, second) is not None
