"""Completes a file's results with what it does not say: their date, hardware and params."""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.compat.base import OldResult, old_provenance
from benchmark_ops.compat.benchmarker.old_results import time_in
from benchmark_ops.compat.documents import has_broken_unicode
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Params, ProfiledResult, Result
from benchmark_ops.redaction import (
    in_each_text,
    is_credential,
    is_secret,
    withhold,
    withhold_labels,
)
from benchmark_ops.runtime.machine.gpus import visible_gpus
from benchmark_ops.runtime.machine.hardware import describe_hardware
from benchmark_ops.schema.yaml_file import scalar
from benchmark_ops.suite.cases import make_case
from benchmark_ops.suite.selection import key_values

FINGERPRINT, MEASURED = "imported", "measured"  # the labels of an imported result
THIS_MACHINE, FILE_TIME = "this", "modified"
_TIME_IN_NAME = re.compile(r"(?<!\d)\d\d\.\d\d\.\d\d_\d\d\.\d\d\.\d\d")


class Given(NamedTuple):
    """What the command line says."""

    date: str | None = None
    hardware: str | None = None
    params: Params = {}


class Entry(NamedTuple):
    file: Path
    suite: str
    run: str | None
    started: datetime | None
    result: ProfiledResult

    @property
    def fingerprint(self) -> str:
        return self.result.labels[FINGERPRINT]


def params_in(settings: list[str]) -> Params:
    """Return the params that --set gives."""
    params: Params = {}
    for key, value in key_values(settings, "--set").items():
        if is_secret(key) or is_credential(key, value):
            raise BadInput(f"--set: {key} is named like a secret, and params are stored")
        params[key] = scalar(value)
    return params


def entries_of(file: Path, results: list[OldResult], given: Given) -> list[Entry]:
    identities = list(map(_identity, results))
    # Without a date, two nights' equal figures differ only in the company that they keep.
    company = _digest(sorted(identities))
    entries = []
    for old, identity in zip(results, identities, strict=True):
        started = _in_utc(old.started or _time_in_name(file) or date_of(given.date, file), file)
        labels = {FINGERPRINT: identity if old.started else _digest([identity, company])}
        if started:
            labels[MEASURED] = started.isoformat()
        result = _without_secrets(old.result, given.params, labels, file)
        kind = old.hardware or _hardware(given.hardware, result)
        if has_broken_unicode(f"{kind}{old.run}"):
            raise BadInput(f"{file}: its hardware or its run's id has broken Unicode")
        entries.append(
            Entry(file, old.suite, old.run, started, on_hardware(result, kind, old.suite))
        )
    return entries


def date_of(given: str | None, file: Path) -> datetime | None:
    if given == FILE_TIME:
        return datetime.fromtimestamp(file.stat().st_mtime, UTC)
    try:
        return None if given is None else datetime.fromisoformat(given)
    except ValueError:
        forms = f"2021-05-06, 2021-05-06T02:00+09:00 or `{FILE_TIME}`"
        raise BadInput(f"--date is such as {forms}, not {given!r}") from None


def hardware_of(result: Result) -> str | None:
    if not result.provenance:
        return None
    return result.provenance.hardware.kind or None


def on_hardware(result: ProfiledResult, kind: str | None, tool: str) -> ProfiledResult:
    if not kind:
        return result
    provenance = result.provenance or old_provenance(tool, kind)
    hardware = provenance.hardware.model_copy(update={"kind": kind})
    return result.model_copy(
        update={"provenance": provenance.model_copy(update={"hardware": hardware})}
    )


def _identity(old: OldResult) -> str:
    """Return a digest of what was measured, without the file's name or spelling."""
    result = old.result
    values = {name: metric.value for name, metric in result.metrics.items()}
    when = old.started and old.started.isoformat()
    return _digest([old.suite, result.id, result.status, result.attempt, values, when, old.run])


def _digest(value: object) -> str:
    """Not `short_digest`: stored fingerprints have this length and this escaping."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _time_in_name(file: Path) -> datetime | None:
    """Return the time in the file's name. benchmarker's published files have it only there."""
    match = _TIME_IN_NAME.search(file.name)
    if not match:
        return None
    try:
        return time_in(match[0])
    except ValueError:
        return None


def _in_utc(time: datetime | None, file: Path) -> datetime | None:
    if not time:
        return None
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    # A run from the future would stay every series' latest.
    if not datetime(2000, 1, 1, tzinfo=UTC) <= time <= datetime.now(UTC) + timedelta(days=1):
        raise BadInput(f"{file}: its date, {time.date()}, is not between 2000 and today")
    return time.astimezone(UTC)


def _hardware(given: str | None, result: Result) -> str | None:
    if given != THIS_MACHINE:
        return given and re.sub(r"^([\d.]+) ?[x×] ", r"\1 × ", given.strip())
    is_on_gpu = str(result.params.get("device")).startswith("gpu")
    return _this_machine(result.gpus or int(is_on_gpu))


@cache
def _this_machine(gpus: int) -> str:
    cards = visible_gpus()[:gpus] if gpus else []
    if len(cards) < gpus:
        raise BadInput(
            f"--hardware {THIS_MACHINE}: some results used {gpus} GPUs, and this machine has "
            f"{len(cards)}; name their hardware instead"
        )
    return describe_hardware(cards).kind


def _without_secrets(
    result: Result, params: Params, labels: dict[str, str], file: Path
) -> ProfiledResult:
    """All its texts are withheld together, so a secret goes from wherever it is repeated."""
    data = result.model_dump(mode="json")
    data["params"] |= params
    texts: dict[str, str] = {}
    in_each_text(data, lambda name, text: texts.setdefault(f"{len(texts)}_{name}", text))
    safe = iter(withhold(texts).values())
    data = in_each_text(data, lambda _name, _text: next(safe))
    data["id"] = make_case(data["benchmark"], data["environment"], data["params"]).id
    data["labels"] = withhold_labels(data["labels"]) | labels
    try:  # as the store will, so that nothing fails once writing has begun
        text = json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        return ProfiledResult.model_validate_json(text)
    except ValueError:
        raise BadInput(f"{file}: it has broken Unicode, or NaN among its params") from None
