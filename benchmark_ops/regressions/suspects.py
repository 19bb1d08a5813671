"""A series that its history cannot clear, and so needs more trials tonight."""

import math
import statistics
from collections.abc import Sequence
from datetime import datetime

from pydantic import ConfigDict, Field

from benchmark_ops.records import Change, Control, Direction, Judgement, Record
from benchmark_ops.regressions.open_regressions import is_worse
from benchmark_ops.regressions.usual_machine import UsualMachine
from benchmark_ops.stats.baseline import Scale


class Departure(Record):
    """Tonight's value is far from the series' level. Distances are on `scale`."""

    scale: Scale
    smallest: float  # the distance of `smallest_change`
    threshold: float  # the least distance that the series' noise does not explain
    usual_trials: int  # at the level, before the first night that was this far out
    visits: int  # the calm nights on which it has been this far out, and come back
    is_timing: bool
    may_be_exact: bool  # it has always had the same value
    machine: UsualMachine | None  # none for a metric that no machine moves, such as a size
    is_machine_told: bool  # a shift like this one has lately been told as the machine's
    last_good_run: str
    first_bad_run: str
    first_bad_started: datetime

    def excuse(
        self,
        shift: float,
        better: Direction | None,
        is_exact: bool,
        control: Control | None,
        flags: Sequence[str],
    ) -> str | None:
        """Return why a shift may be the machine's, or None if it cannot be."""
        machine = self.machine
        if machine is None or (is_exact and not (machine.is_other_node and self.is_timing)):
            return None
        slowdowns = {"lower": [shift], "higher": [-shift], None: [shift, -shift]}[better]
        excuses = (machine.excuse(slowdown, control, flags) for slowdown in slowdowns)
        return next(filter(None, excuses), None)


class Suspect(Record):
    # 0.2.0 stored the history's values here too.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, extra="allow")

    change: Change  # as the history alone has it: `before` is the level, and `after` tonight's
    # Whether the case is not measured for this metric. The alias is its name in the store.
    is_secondary: bool = Field(alias="is_beside_the_point")
    # How its history judges it, if more trials find nothing. One that 0.2.0 stored has none.
    judgement: Judgement | None = None
    smallest_share: float = 0  # of `before`, that is worth telling
    # The builds to pair with, each a run and its software value. The first that can be rebuilt is.
    builds: tuple[tuple[str, float], ...] = ()
    departure: Departure | None = None
    has_changed: bool = True  # whether its build differs from that of `change.last_good_run`
    has_moved: bool = True  # if not, it is a suspect only since its build changed


def size_of(change: Change) -> float:
    """Return a size by which halving and doubling are equally large."""
    if change.before is None or change.after is None:
        return 0
    if change.before <= 0 or change.after <= 0:
        return 1  # it has no ratio, and counts as large
    return abs(math.log(change.after / change.before))


def scatter_of(change: Change) -> float:
    """Return how far its trials scattered, as a share, if it came in only some of them; else 0."""
    if not change.before or not change.after:
        return 0
    shares = [value / change.after for value in change.repeats]
    if change.evidence == "interleaved":
        shares = [new / old * change.before / change.after for old, new in change.pairs if old]
    if len(shares) < 2:
        return 0
    scatter = statistics.stdev(shares)
    return scatter if scatter > abs(1 - change.before / change.after) / 2 else 0


def worst_first(suspects: list[Suspect]) -> list[Suspect]:
    """Return first what has moved, then what got worse, then primary metrics, then large shifts."""

    def rank(suspect: Suspect) -> tuple[bool, bool, bool, float]:
        change = suspect.change
        return not suspect.has_moved, not is_worse(change), suspect.is_secondary, -size_of(change)

    return sorted(suspects, key=rank)
