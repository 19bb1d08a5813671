"""Brings hits that name their own units, such as 900 us and 1.8 ms, into one unit."""

from benchmark_ops.kinds.command.logs.hits import NoValue
from benchmark_ops.kinds.command.logs.numbers import quoted
from benchmark_ops.metrics.units import factor, parse
from benchmark_ops.schema.log_metrics import LogMetric


class Conversion:
    """Hits become the rule's unit. Where they cannot, they must all be in the same one."""

    def __init__(self, rule: LogMetric) -> None:
        # With `scale`, the user converts, and the rule's unit is that of the outcome.
        self._target = rule.unit if rule.scale == 1 else None
        self.factors: dict[str | None, float] = {}  # for each unit so far

    def factor_from(self, unit: str | None) -> float:
        """Return what to multiply a hit by. Raise `NoValue` if it does not fit the earlier ones."""
        if unit not in self.factors:
            self._check(unit)
            self.factors[unit] = self._to_target(unit) or 1.0
        return self.factors[unit]

    def _to_target(self, unit: str | None) -> float | None:
        if not (unit and self._target):
            return None
        # A log says 900 us where the rule says ms/step.
        return factor(unit, self._target) or factor(unit, self._target.partition("/")[0])

    def _check(self, unit: str | None) -> None:
        if unit and self._target and _are_inverse(unit, self._target):
            raise NoValue(f"a hit is in {quoted(unit)}, the inverse of its `unit`, {self._target}")
        for earlier in self.factors:
            if factor(earlier, unit) == 1 or (self._to_target(earlier) and self._to_target(unit)):
                continue
            fix = "make it match only one of them"
            if factor(earlier, unit):
                fix = "give it a `unit` to convert them to, and no `scale`"
            raise NoValue(f"its hits are in {_named(earlier)} and in {_named(unit)}: {fix}")


def _named(unit: str | None) -> str:
    return quoted(unit) if unit else "no known unit"


def _are_inverse(first: str, second: str) -> bool:
    """Return whether one is a rate and the other a time for each, as it/s and s/it are."""
    bases = parse(first).base, parse(second).base
    has_time_each = any(base.startswith("s/") for base in bases)
    return bases[0] != bases[1] and has_time_each and any(base.endswith("/s") for base in bases)
