"""Stores that released versions wrote. Every later version must read them whole."""

import json
import tarfile
from pathlib import Path

import pytest

from benchmark_ops import records
from benchmark_ops.records import Decision
from benchmark_ops.records.runs import Snapshot
from benchmark_ops.regressions.culprits.searches import SearchPlan, SearchState
from benchmark_ops.regressions.records import ConfirmationResult, Detection
from benchmark_ops.storage.parquet import read_table, table_key
from benchmark_ops.storage.results import Bundle
from benchmark_ops.storage.rows import rows_of
from benchmark_ops.storage.runs import Run, read_record
from benchmark_ops.storage.store import open_store
from benchmark_ops.suite.cases import own_id
from benchmark_ops.suite.selection import select
from tests.project import command

STORES = Path(__file__).parent / "stores"
KINDS = {
    **{"request": records.Request, "plan": records.Plan, "pins": records.Pin},
    **{"results": records.Result, "samples": records.Samples, "telemetry": records.Telemetry},
    **{"capture": records.Capture, "profile": records.Profile, "summaries": records.Summary},
    **{"detections": Detection, "confirmations": ConfirmationResult, "decisions": Decision},
    **{"comparisons": records.Comparisons, "datasets": records.Staging, "formats": records.Stored},
    **{"files": Snapshot, "drafts": records.Summary, "bundles": Bundle},
    **{"renamings": records.Renaming, "comparison_times": records.ComparisonTime},
    "searches": SearchPlan,
}
SPEEDS = {"0.1.0": [100, 100], "0.2.0": [100] * 9 + [80], "0.3.0": [100] * 3 + [80]}


def unpack(project, version):
    with tarfile.open(STORES / f"{version}.tar.gz") as archive:
        archive.extractall(project.store, filter="data")
    return open_store(str(project.store))


def holds(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


@pytest.mark.parametrize("version", SPEEDS)
def test_every_field_of_every_file_is_read(project, version):
    store = unpack(project, version)
    keys = [key for key in store.keys("") if key.endswith(".json")]
    assert len(keys) > 20
    for key in keys:
        kind = next(KINDS[part] for part in key.removesuffix(".json").split("/") if part in KINDS)
        if key.startswith("searches/"):
            kind = SearchState
        read = read_record(store, key, kind).model_dump(mode="json")
        if kind is Decision:
            read["accepted"] = read["changes"]
        assert holds(read, json.loads(store.read(key))), key
    assert Run(store, "demo", "night-1").suite.benchmarks[0].name == "speed"


def test_an_accept_of_0_2_0_is_among_the_decisions(project):
    unpack(project, "0.2.0")
    [accept] = project.query("SELECT kind, decided_by, reason FROM decisions")
    assert accept == {"kind": "accept", "decided_by": "root", "reason": "example"}


@pytest.mark.slow
@pytest.mark.parametrize("version", SPEEDS)
def test_it_is_queried_reported_added_to_and_pruned(project, version):
    store = unpack(project, version)
    sql = "SELECT value FROM metrics WHERE name = 'speed' ORDER BY started"
    assert [row["value"] for row in project.query(sql)] == SPEEDS[version]
    project.write(command("new", "true"))
    assert "missing" in [change["verdict"] for change in project.summary()["changes"]]
    before = store.keys("")
    assert "logs" in project.call("prune", "--suite", "demo", "--older-than", "0").stdout
    assert store.keys("") == before
    project.call("prune", "--suite", "demo", "--older-than", "0d", "--yes")
    dropped = set(before) - set(store.keys(""))
    assert {Path(key).name for key in dropped if "/bundles/" not in key} == {"log.txt"}
    project.call("report", "--run-id", "night-1")
    assert [row["value"] for row in project.query(sql)] == SPEEDS[version]


@pytest.mark.slow
def test_prune_keeps_what_is_recent(project):
    project.write(command("a", "true"))
    project.run()
    printed = project.call("prune", "--suite", "demo", "--older-than", "1", "--yes").stdout
    assert "nothing to drop" in printed


@pytest.mark.slow
def test_a_store_that_a_newer_format_has_touched_is_refused(project):
    store = unpack(project, "0.2.0")
    store.create("formats/2.json", b'{"format": 2}')
    before = store.keys("")
    project.write(command("a", "true"))
    for arguments in (["run", project.file], ["query", "trend"], ["prune", "--yes"]):
        assert "has format 2" in project.call(*arguments, exit_status=2).stderr
    assert store.keys("") == before


@pytest.mark.parametrize("version", SPEEDS)
def test_its_cases_and_series_have_the_ids_that_they_get_today(project, version):
    store = unpack(project, version)
    run = Run(store, "demo", "night-1")
    cases = select(run.suite, records.Options(), "suite.yaml").cases
    ids = [case.id for case in cases if not run.suite.benchmark_of(case).NEEDS_LISTING]
    ids += [own_id(case) for case in run.plan.cases if run.suite.benchmark_of(case).NEEDS_LISTING]
    assert ids == [case.id for case in run.plan.cases]
    [file] = store.local_files([table_key("metrics", run.summary())])
    stored = read_table(file, ["series"])["series"].to_pylist()
    assert [row["series"] for row in rows_of(run.summary())["metrics"]] == stored
