"""Whether the machine is as it was on the nights when a series was at its usual level."""

import math
import statistics
from collections.abc import Collection, Sequence
from typing import Literal

from benchmark_ops.records import Control, Record
from benchmark_ops.stats.robust import DEVIATION_PER_MAD

_BUSY_CORES = 0.25  # housekeeping takes less, and any real neighbour more
# A benchmark can feel the machine several times as much as the control does.
_SHARE_OF_SHIFT = 0.25
# A smaller shift than this many times the loop's noise could be the machine's, unseen.
_LOOP_NOISES = 3
_MEMORY_NOISES = 2
_SMALLEST_WITHOUT_CONTROL = 0.2  # for a history that was imported, or that 0.2.0 measured
_MANY_NODES = 4  # a series that has been at its level on so many does not depend on which


# How a series can feel the machine. One that waits feels other work, but not the processor's speed.
Exposure = Literal["computes", "waits", "relays"]


class UsualMachine(Record):
    control: Control | None
    compute_noise: float = 0
    memory_noise: float = 0
    is_other_node: bool = False
    exposure: Exposure = "computes"
    is_parallel: bool = False  # the series' threads work together

    def excuse(self, slowdown: float, tonight: Control | None, flags: Sequence[str]) -> str | None:
        """Return why a shift may be the machine's, or None if the machine is as it was.

        `slowdown` is a log ratio, and negative for a shift to the better.
        """
        if self.is_other_node:
            return "it ran on another node"
        if self.exposure == "relays":
            return None
        if flags and slowdown > 0:
            return f"the machine was flagged as {flags[0]}"
        if tonight is None:
            return None
        usual = self.control
        usual_load = usual.busy_cores if usual else 0
        direction = math.copysign(1, slowdown)
        is_full = is_busy(tonight) and tonight.idle_cores < _BUSY_CORES
        holds_up_threads = self.is_parallel and is_busy(tonight)
        has_other_load = direction * (tonight.busy_cores - usual_load) > _BUSY_CORES
        if is_full or holds_up_threads or has_other_load:
            return f"other work took {tonight.busy_cores:.1f} cores, and usually {usual_load:.1f}"
        if self.exposure == "waits":
            return None
        size = abs(slowdown)
        if usual is None:
            if size < _SMALLEST_WITHOUT_CONTROL:
                return "the earlier nights have no control to rule the machine out"
            return None
        compute = tonight.compute / usual.compute
        if direction * math.log(compute) > _SHARE_OF_SHIFT * size:
            return f"a fixed loop has moved by {compute - 1:+.0%} too"
        memory = tonight.memory / usual.memory
        least_move = max(_SHARE_OF_SHIFT * size, _MEMORY_NOISES * self.memory_noise)
        if direction * math.log(memory) > least_move:
            return f"a fixed pass over memory has moved by {memory - 1:+.0%} too"
        if self.is_parallel and tonight.handover and usual.handover:
            handover = tonight.handover / usual.handover
            if direction * math.log(handover) > _SHARE_OF_SHIFT * size:
                return f"handing data from core to core has moved by {handover - 1:+.0%} too"
        if size < _LOOP_NOISES * self.compute_noise:
            return f"the machine itself varies by {self.compute_noise:.0%} from night to night"
        return None


def usual_machine(
    controls: list[Control], nodes: Collection[str], node: str | None
) -> UsualMachine:
    """Return the machine of the nights that had these controls and nodes. `node` is tonight's."""
    is_other_node = bool(nodes) and node not in nodes and len(nodes) < _MANY_NODES
    if not controls:
        return UsualMachine(control=None, is_other_node=is_other_node)
    readings = {
        name: [getattr(control, name) for control in controls] for name in Control.model_fields
    }
    return UsualMachine(
        control=Control(**{name: statistics.median(values) for name, values in readings.items()}),
        compute_noise=_noise(readings["compute"]),
        memory_noise=_noise(readings["memory"]),
        is_other_node=is_other_node,
    )


def mean_control(controls: list[Control]) -> Control | None:
    if not controls:
        return None
    means = {
        name: statistics.fmean(getattr(control, name) for control in controls)
        for name in Control.model_fields
    }
    return Control(**means)


def is_busy(control: Control) -> bool:
    return control.busy_cores > _BUSY_CORES


def _noise(times: list[float]) -> float:
    usual = statistics.median(times)
    return DEVIATION_PER_MAD * statistics.median(abs(math.log(time / usual)) for time in times)
