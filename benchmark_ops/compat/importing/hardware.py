"""The kind of machine that an imported result is from."""

import re
from functools import cache

from benchmark_ops.compat.base import OldResult, old_provenance
from benchmark_ops.errors import BadInput
from benchmark_ops.records import ProfiledResult
from benchmark_ops.runtime.machine.gpus import visible_gpus
from benchmark_ops.runtime.machine.hardware import describe_hardware, node_name

THIS_MACHINE = "this"


def hardware_for(old: OldResult, given: str | None, gpus: int) -> str | None:
    """A tool with an `origin` may spell a machine otherwise than we do, so --hardware prevails."""
    if given and (old.origin or not old.hardware):
        return _this_machine(gpus) if given == THIS_MACHINE else _spelled(given)
    if not old.origin or not old.hardware:
        return old.hardware
    if old.origin.host == node_name() and _may_be_here(old.hardware):
        return _this_machine(gpus)
    return _spelled(old.hardware)


def on_hardware(result: ProfiledResult, kind: str | None, tool: str) -> ProfiledResult:
    if not kind:
        return result
    provenance = result.provenance or old_provenance(tool, kind)
    hardware = provenance.hardware.model_copy(update={"kind": kind})
    return result.model_copy(
        update={"provenance": provenance.model_copy(update={"hardware": hardware})}
    )


def _spelled(name: str) -> str:
    return re.sub(r"^([\d.]+) ?[x×] ", r"\1 × ", name.strip())


def _may_be_here(hardware: str) -> bool:
    """Return false if it names another model. Tools count the host's cores, and we our own."""
    model = hardware.rpartition(" × ")[2]
    return model.startswith("a CPU") or _this_machine(0).endswith(model)


@cache
def _this_machine(gpus: int) -> str:
    cards = visible_gpus()[:gpus] if gpus else []
    if len(cards) < gpus:
        raise BadInput(
            f"--hardware {THIS_MACHINE}: some results used {gpus} GPUs, and this machine has "
            f"{len(cards)}; name their hardware instead"
        )
    return describe_hardware(cards).kind
