"""Completes a file's results with what it does not say: their date, hardware and params."""

import hashlib
import json
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.compat.base import OldResult, old_provenance
from benchmark_ops.compat.documents import has_broken_unicode
from benchmark_ops.compat.importing.dates import checked_date, date_of, time_in_name
from benchmark_ops.compat.importing.hardware import hardware_for, on_hardware
from benchmark_ops.compat.importing.joining import Names
from benchmark_ops.compat.importing.live_suite import LiveSuite
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Commit, Params, ProfiledResult, Result
from benchmark_ops.redaction import (
    in_each_text,
    is_credential,
    is_secret,
    withhold,
    withhold_labels,
)
from benchmark_ops.schema.yaml_file import scalar
from benchmark_ops.suite.cases import make_case
from benchmark_ops.suite.selection import key_values

FINGERPRINT, MEASURED = "imported", "measured"  # the labels of an imported result
_REPOSITORY = "repository"  # the files do not name theirs


class Given(NamedTuple):
    """What the command line says."""

    date: str | None = None
    hardware: str | None = None
    params: Params = {}
    suite: str | None = None
    benchmark: str | None = None
    environment: str | None = None
    commit: str | None = None


class Entry(NamedTuple):
    file: Path
    suite: str
    started: datetime | None
    result: ProfiledResult
    old: OldResult  # as its file has it
    is_joined: bool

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


def entries_of(
    file: Path, results: list[OldResult], names: list[Names], given: Given, live: LiveSuite | None
) -> list[Entry]:
    identities = list(map(_identity, results))
    # Without a date, two nights' equal figures differ only in the company that they keep.
    company = _digest(sorted(identities))
    entries = []
    for old, identity, own in zip(results, identities, names, strict=True):
        started = old.started or time_in_name(file) or date_of(given.date, file)
        labels = {FINGERPRINT: identity if old.started else _digest([identity, company])}
        if started:
            started = checked_date(started, file)
            labels[MEASURED] = started.isoformat()
        named = _named(old, own, given.commit)
        result = _without_secrets(named, given.params, labels, file)
        kind = hardware_for(old, given.hardware, _gpus_of(result, live))
        if has_broken_unicode(f"{kind}{old.run}"):
            raise BadInput(f"{file}: its hardware or its run's id has broken Unicode")
        suite = live.name if live else old.suite
        placed = on_hardware(result, kind, old.suite)
        entries.append(Entry(file, suite, started, placed, old, own.is_joined))
    return entries


def _named(old: OldResult, names: Names, given_commit: str | None) -> Result:
    """Return the result with its benchmark, its environment and its commit."""
    provenance = old.result.provenance
    commit = (old.origin and old.origin.commit) or given_commit
    if commit and not (provenance and provenance.commits):
        commits = {_REPOSITORY: Commit(url="", hash=commit)}
        provenance = provenance or old_provenance(old.suite, "")
        provenance = provenance.model_copy(update={"commits": commits})
    update = {"benchmark": names.benchmark, "environment": names.environment}
    return old.result.model_copy(update={**update, "provenance": provenance})


def _gpus_of(result: Result, live: LiveSuite | None) -> int:
    if live and live.suite and result.benchmark in live.suite.benchmarks_by_name:
        return result.gpus or live.suite.benchmark_of(result).resources.gpus
    return result.gpus or int(str(result.params.get("device")).startswith("gpu"))


def _identity(old: OldResult) -> str:
    """Return a digest of what was measured, without the file's name or spelling."""
    result, origin = old.result, old.origin
    values = {name: metric.value for name, metric in result.metrics.items()}
    when = old.started and old.started.isoformat()
    if not origin:
        return _digest([old.suite, result.id, result.status, result.attempt, values, when, old.run])
    place = [old.suite, result.id, origin.commit, origin.environment, old.hardware]
    if origin.may_grow:  # its values are looked at once the history is known
        assert old.started
        return _digest([*place, checked_date(old.started, "").isoformat()])
    return _digest([*place, result.status, values, when])


def _digest(value: object) -> str:
    """Not `short_digest`: stored fingerprints have this length and this escaping."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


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
