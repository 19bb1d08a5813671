"""What differs between the last good run of a case and the first bad one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from benchmark_ops.kinds.registry import KINDS
from benchmark_ops.records import (
    Commit,
    Difference,
    Kernel,
    MovedKernel,
    ProfiledResult,
    Provenance,
    Request,
)
from benchmark_ops.redaction import (
    comparable_variables,
    in_each_text,
    shortened,
    without_credentials,
)
from benchmark_ops.regressions.causes.edits import edited_files, snapshot_of, used_files
from benchmark_ops.storage.runs import Run

# What a rebuild brings back.
PINNED = ("package", "commit", "build", "image", "python", "variable")
# These name tonight's card, which is no setting.
CARD_VARIABLES = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
_ABOUT_PEOPLE = ("owner", "labels", "quarantine", "matrix", "spellings", "environment")
_NO_EDITS = (*_ABOUT_PEOPLE, "name", "formerly", "price_per_hour")
# These keep a change small enough to store with every later night, and to read.
_MOST_KERNELS = 5
_MOST_FILES = 20
_LONGEST_TEXT = 500
# A kernel that moved by less than this share of the largest move explains little.
_SMALLEST_KERNEL_SHARE = 0.1


def differences(good: ProfiledResult, bad: ProfiledResult) -> list[Difference]:
    """Return what differs in the software, the settings and the machine."""
    if not good.provenance or not bad.provenance or not good.provenance.python:
        return []  # one did not start, or was imported
    found = build_differences(good.provenance, bad.provenance)
    found += between("code", good.spellings, bad.spellings)
    return found + between("hardware", {"node": good.node}, {"node": bad.node})


def build_differences(good: Provenance, bad: Provenance) -> list[Difference]:
    good_variables, bad_variables = comparable_variables(good, bad)
    before = _facts(good, good_variables)
    after = _facts(bad, bad_variables)
    found = []
    for kind in before:
        found += between(kind, before[kind], after[kind])
    has_other_packages = any(difference.kind == "package" for difference in found)
    if good.lock and bad.lock and not has_other_packages:
        found += between("package", {"a rebuilt wheel": good.lock}, {"a rebuilt wheel": bad.lock})
    return found


def definition_edits(good: Request, bad: Request, names: tuple[str, str]) -> list[Difference]:
    """Return the edits to the benchmark in its suite. `names` are its name in each run."""
    return between("code", _definition(good, names[0]), _definition(bad, names[1]))


def file_edits(good: Run, bad: Run, environment: str) -> list[Difference]:
    """Return the edits to those files in the suite's folder that the environment's trials use."""
    before, after = snapshot_of(good), snapshot_of(bad)
    if not before or not after:
        return []
    used = used_files(good, bad, environment)
    old, new = before.digests, after.digests
    return [
        Difference(kind="code", name=path, before=old.get(path), after=new.get(path))
        for path in edited_files(before, after, used)[:_MOST_FILES]
    ]


def has_own_code(request: Request, benchmark: str) -> bool:
    keys = _definition(request, benchmark)
    return any(key in keys and not kind.IS_BUILT_IN for key, kind in KINDS.items())


def moved_kernels(good: Sequence[Kernel], bad: Sequence[Kernel]) -> list[MovedKernel]:
    """Return the kernels whose time in a step moved most, the largest move first."""
    before = {kernel.name: kernel.seconds for kernel in good}
    after = {kernel.name: kernel.seconds for kernel in bad}
    if not before or not after:
        return []
    moves = {name: abs(after.get(name, 0) - before.get(name, 0)) for name in before | after}
    names = sorted(moves, key=lambda name: -moves[name])[:_MOST_KERNELS]
    smallest_move = _SMALLEST_KERNEL_SHARE * max(moves.values())
    return [
        MovedKernel(name=name, before=before.get(name), after=after.get(name))
        for name in names
        if moves[name] > smallest_move
    ]


def _facts(provenance: Provenance, variables: dict[str, str]) -> dict[str, Mapping[str, Any]]:
    """Return what could differ, by the kind of difference and then by name."""
    machine = provenance.hardware.model_dump(include={"cpu", "cpus", "system"})
    return {
        "variable": {name: text for name, text in variables.items() if name not in CARD_VARIABLES},
        "commit": {name: commit.hash for name, commit in provenance.commits.items()},
        "build": _ways_of_building(provenance.commits),
        "package": provenance.packages,
        "image": {"image": provenance.image},
        "python": {"Python": provenance.python},
        "driver": {"driver": provenance.hardware.driver},
        "setting": provenance.settings,
        "hardware": machine,
        "tool": {"benchmark-ops": provenance.tool},
    }


def _ways_of_building(commits: dict[str, Commit]) -> dict[str, Any]:
    return {
        f"{name}.{key}": value
        for name, commit in commits.items()
        for key, value in commit.way_of_building.items()
    }


def _definition(request: Request, name: str) -> dict[str, Any]:
    benchmarks: Any = request.suite["benchmarks"]
    for benchmark in benchmarks:
        if benchmark["name"] == name:
            own = {key: value for key, value in benchmark.items() if key not in _NO_EDITS}
            # An earlier version may have stored a secret that tonight's has withheld.
            return dict(in_each_text(own, lambda _, text: without_credentials(text)))
    return {}


def between(kind: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
    """Return a difference of this kind for each name whose value is not the same."""
    return [
        Difference(
            kind=kind, name=name, before=_text(before.get(name)), after=_text(after.get(name))
        )
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]


def _text(value: Any) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str):
        value = json.dumps(value)
    return shortened(value, _LONGEST_TEXT)
