"""What differs between the last good run of a case and the first bad one."""

import json
from collections.abc import Mapping
from typing import Any

from benchmark_ops.records import Difference, MovedKernel, ProfiledResult, Request
from benchmark_ops.redaction import comparable_variables, shortened
from benchmark_ops.regressions.edits import edited_files, snapshot_of
from benchmark_ops.storage.runs import Run

PINNED = ("package", "commit", "image", "python", "variable")  # what a rebuild brings back
# These name tonight's card, which is no setting.
CARD_VARIABLES = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")
_ABOUT_PEOPLE = ("owner", "labels", "quarantine", "matrix", "spellings", "environment")
_MOST_KERNELS = 5
_MOST_FILES = 20
_LONGEST_TEXT = 500


def differences(good: ProfiledResult, bad: ProfiledResult) -> list[Difference]:
    if not good.provenance or not bad.provenance or not good.provenance.python:
        return []  # one did not start, or was imported
    then, now = comparable_variables(good.provenance, bad.provenance)
    before, after = _facts(good, then), _facts(bad, now)
    found = [each for kind in before for each in _between(kind, before[kind], after[kind])]
    locks = good.provenance.lock, bad.provenance.lock
    if all(locks) and not any(each.kind == "package" for each in found):
        found += _between("package", {"a rebuilt wheel": locks[0]}, {"a rebuilt wheel": locks[1]})
    return found


def definition_edits(good: Request, bad: Request, benchmark: str) -> list[Difference]:
    """Return the edits to the benchmark in its suite."""
    return _between("code", _definition(good, benchmark), _definition(bad, benchmark))


def file_edits(good: Run, bad: Run, environment: str) -> list[Difference]:
    """Return the edits to those files in the suite's folder that the environment's trials use."""
    before, after = snapshot_of(good), snapshot_of(bad)
    if not before or not after:
        return []
    used = None
    pin = bad.pins(environment).latest
    if pin and pin.borrowed is not None:
        earlier = good.pins(environment).latest
        used = set(pin.borrowed)
        if earlier and earlier.borrowed:
            used.update(earlier.borrowed)
    old, new = before.digests, after.digests
    return [
        Difference(kind="code", name=path, before=old.get(path), after=new.get(path))
        for path in edited_files(before, after, used)[:_MOST_FILES]
    ]


def has_own_code(request: Request, benchmark: str) -> bool:
    return not _definition(request, benchmark).keys().isdisjoint({"command", "python"})


def moved_kernels(good: ProfiledResult, bad: ProfiledResult) -> list[MovedKernel]:
    before, after = (
        {kernel.name: kernel.seconds for kernel in (it.profile.kernels if it.profile else ())}
        for it in (good, bad)
    )
    if not before or not after:
        return []
    moved = {name: abs(after.get(name, 0) - before.get(name, 0)) for name in before | after}
    names = sorted(moved, key=moved.__getitem__, reverse=True)[:_MOST_KERNELS]
    return [
        MovedKernel(name=name, before=before.get(name), after=after.get(name))
        for name in names
        if moved[name] > 0.1 * moved[names[0]]
    ]


def _facts(result: ProfiledResult, variables: dict[str, str]) -> dict[str, Mapping[str, Any]]:
    it = result.provenance
    assert it
    return {
        "variable": {k: v for k, v in variables.items() if k not in CARD_VARIABLES},
        "commit": {name: commit.hash for name, commit in it.commits.items()},
        "package": it.packages,
        "image": {"image": it.image},
        "python": {"Python": it.python},
        "driver": {"driver": it.hardware.driver},
        "setting": it.settings,
        "code": result.spellings,
        "hardware": it.hardware.model_dump(include={"cpu", "cpus", "system"})
        | {"node": result.node},
        "tool": {"benchmark-ops": it.tool},
    }


def _definition(request: Request, benchmark: str) -> dict[str, Any]:
    benchmarks: Any = request.suite["benchmarks"]
    found: dict[str, Any] = next((it for it in benchmarks if it["name"] == benchmark), {})
    return {key: value for key, value in found.items() if key not in _ABOUT_PEOPLE}


def _between(kind: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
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
    return shortened(value if isinstance(value, str) else json.dumps(value), _LONGEST_TEXT)
