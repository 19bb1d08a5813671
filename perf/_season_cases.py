"""The cases of each kind of season, and the suite that measures them."""

import os
from pathlib import Path
from typing import NamedTuple

from perf._nights import Json


class Case(NamedTuple):
    name: str
    metric: str  # the one whose true ratio is known
    benchmark: Json  # its keys in a suite
    padded: str | None = None  # the function below `torch` that the library makes longer


def _callable(unit: str) -> Case:
    params = {"case": unit, "unit": unit}
    return Case(unit, "step_time", {"python": "library.calls.step", "params": params})


def _command(unit: str, count: int, prints_time: bool = False) -> Case:
    name = f"run_{unit}"
    script = f'from library.calls import command; command("{name}", "{unit}", {count})'
    benchmark: Json = {"command": f"python -S -c '{script}'"}
    if not prints_time:
        return Case(name, "wall_time", benchmark)
    benchmark["metrics"] = {"time": {"pattern": r"took (\S+) s", "unit": "s", "better": "lower"}}
    return Case(name, "time", benchmark)


def _operator(name: str, padded: str, **inputs: object) -> Case:
    benchmark = {"operators": name, "inputs": [inputs], "params": _THREADS}
    return Case(name, "forward_time", benchmark, padded)


_THREADS = {"threads": int(os.environ.get("THREADS", 1))}
_MODEL = {"mode": "infer", "batch_size": 1, "shape": [3, 64, 64], **_THREADS}
_UNITS = "loop objects sorting hashing regex parsing numpy_in_cache numpy_streaming"

CASES = {
    "callables": [_callable(unit) for unit in _UNITS.split()],
    "commands": [
        _command("loop", 100_000),
        _command("objects", 22_000),
        _command("sorting", 65_000),
        _command("hashing", 50_000),
        _command("regex", 20_000, prints_time=True),
    ],
    "operators": [
        _operator("exp", "exp", data=[1024, 1024]),
        _operator("tanh", "tanh", data=[512, 1024]),
        _operator("broadcast_add", "add", lhs=[1024, 1024], rhs=[1024, 1024]),
        _operator("sum", "sum", data=[2048, 1024], axis=0),
        _operator("argmax", "argmax", data=[512, 512], axis=1),
        _operator("sort", "sort", data=[64, 512], axis=1),
        _operator("softmax", "nn.functional.softmax", data=[512, 1024], axis=1),
        _operator("dot", "matmul", lhs=[384, 384], rhs=[384, 384]),
    ],
    "model": [
        Case(
            "resnet18", "throughput", {"model": "resnet18", "params": _MODEL}, "nn.Module.__call__"
        )
    ],
}


def suite_of(cases: list[Case], repository: Path) -> Json:
    """Return a suite that pins the repository's latest commit, at the default settings."""
    from tests.project import supplied

    environment = {"repositories": {"project": {"url": str(repository), "branch": "main"}}}
    if cases[0].padded:
        environment |= supplied("pytorch")["pytorch"]
    return {
        "name": "season",
        "environments": {"default": environment},
        "benchmarks": [{"name": case.name, **case.benchmark} for case in cases],
    }
