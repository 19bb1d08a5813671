"""Completes a file's results with what it does not say: their date, hardware and params."""

import hashlib
import json
from datetime import datetime
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.compat.base import OldResult, old_provenance
from benchmark_ops.compat.documents import has_broken_unicode
from benchmark_ops.compat.importing.dates import checked_date, date_of, time_in_name
from benchmark_ops.compat.importing.hardware import hardware_for, on_hardware
from benchmark_ops.compat.importing.joining import Names
from benchmark_ops.compat.importing.live_suite import LiveSuite
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Commit, Params, ProfiledResult, Provenance, Result
from benchmark_ops.redaction import (
    in_each_text,
    is_credential,
    is_secret,
    withhold,
    withhold_labels,
    without_credentials,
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
    kept_ids = {case.id for case in live.renamed.values()} if live else set()
    entries = []
    for old, identity, own in zip(results, identities, names, strict=True):
        started = old.started or time_in_name(file) or date_of(given.date, file)
        labels = {FINGERPRINT: identity if old.started else _digest([identity, company])}
        if started:
            started = checked_date(started, file)
            labels[MEASURED] = started.isoformat()
        named = old.result.model_copy(
            update={"benchmark": own.benchmark, "environment": own.environment}
        )
        result = _without_secrets(named, given.params, labels, file)
        if live and result.id in live.renamed:
            result = result.model_copy(update={"id": live.renamed[result.id].id})
        kind = hardware_for(old, given.hardware, _gpus_of(result, live))
        commit = (old.origin and old.origin.commit) or given.commit
        if has_broken_unicode(f"{kind}{old.run}{commit}"):
            raise BadInput(f"{file}: its hardware, its commit or its run's id has broken Unicode")
        suite = live.name if live else old.suite
        placed = _placed(result, old.suite, kind, commit)
        is_joined = own.is_joined or result.id in kept_ids
        entries.append(Entry(file, suite, started, placed, old, is_joined))
    return entries


def _placed(
    result: ProfiledResult, tool: str, hardware: str | None, commit: str | None
) -> ProfiledResult:
    """Return the result with its hardware, and with the commit unless it has its own."""
    if not commit or (result.provenance and result.provenance.commits):
        return on_hardware(result, hardware, tool)
    provenance = _provenance_at(tool, hardware or "", commit)
    if result.provenance:
        own = result.provenance.model_copy(update={"commits": provenance.commits})
        return on_hardware(result.model_copy(update={"provenance": own}), hardware, tool)
    return result.model_copy(update={"provenance": provenance})


@lru_cache(maxsize=100)  # a file's thousands of results share one
def _provenance_at(tool: str, hardware: str, commit: str) -> Provenance:
    commits = {_REPOSITORY: Commit(url="", hash=without_credentials(commit))}
    return old_provenance(tool, hardware).model_copy(update={"commits": commits})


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
    # Only the day, since one session may save its results twice, a moment apart.
    return _digest([*place, result.status, values, when and when[:10]])


def _digest(value: object) -> str:
    """Not `short_digest`: stored fingerprints have this length and this escaping."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


@lru_cache(maxsize=100_000)  # the same names and units come in every file
def _is_harmless(name: str, text: str) -> bool:
    alone = {f"0_{name}": text}
    return withhold(alone) == alone


def _without_secrets(
    result: Result, params: Params, labels: dict[str, str], file: Path
) -> ProfiledResult:
    """All its texts are withheld together, so a secret goes from wherever it is repeated."""
    data = result.model_dump(mode="json", exclude_unset=True)
    data["params"] |= params
    texts: list[tuple[str, str]] = []

    def note(name: str, text: str) -> str:
        texts.append((name, text))
        return text

    in_each_text(data, note)
    if not all(starmap(_is_harmless, texts)):
        numbered = {f"{number}_{name}": text for number, (name, text) in enumerate(texts)}
        safe = iter(withhold(numbered).values())
        data = in_each_text(data, lambda _name, _text: next(safe))
    data["id"] = make_case(data["benchmark"], data["environment"], data["params"]).id
    data["labels"] = withhold_labels(data.get("labels", {})) | labels
    try:  # as the store will, so that nothing fails once writing has begun
        text = json.dumps(data, allow_nan=False, ensure_ascii=False).encode()
        return ProfiledResult.model_validate_json(text)
    except ValueError:
        raise BadInput(f"{file}: it has broken Unicode, or NaN among its params") from None
