import json
import re
import signal

import pytest

from tests.faults.nights import IS_FULL, NIGHTS, TALLY, Night, draws, only_in_full
from tests.project import supplied

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


def cut(file, draw):
    content = file.read_bytes()
    file.write_bytes(content[: draw.choice([0, draw.randrange(len(content)), len(content) - 1])])
    TALLY["truncated files"] += 1


def one_of_each_kind(store, *patterns):
    """The latest, since that is the one that is read."""
    files = sorted(file for it in patterns for file in store.glob(it) if file.is_file())
    ids = r"[0-9a-f]{8,}|\d+"
    return list({re.sub(ids, "", str(it.relative_to(store))): it for it in files}.values())


def batches(files):
    """Each alone; or in the short form, together all that are not each other's copy."""
    if IS_FULL:
        return [[file] for file in files]
    copies = [it for it in files if it.suffix == ".spare" or "summaries" in it.parts]
    return [[file for file in files if file not in copies], copies]


def test_a_finished_run_loses_nothing_to_a_truncated_file(night):
    before, store, draw = night.resume("untouched"), night.project.store, draws("finished")
    night.keep("finished")
    files = one_of_each_kind(store, "*/demo/tonight/**/*", "tables/*/demo/*", "formats/*")
    assert len(files) >= 18
    for batch in batches(files):
        night.go_back("finished")
        for file in batch:
            cut(file, draw)
        after = night.resume(batch)
        assert (_measured(after), after["started"]) == (_measured(before), before["started"])
        assert night.project.lines("ran") == []


def test_a_truncated_result_that_no_summary_holds_is_measured_again(night):
    night.run(point=("profile", 1, signal.SIGKILL))
    cut(min(night.project.store.glob("runs/demo/tonight/results/*/*")), draws("result"))
    results = night.resume("a result", attempts=2)["results"]
    assert sorted(result["attempt"] for result in results) == [1, 1, 2]


def test_a_truncated_file_of_an_earlier_run_stops_neither_the_verdict_nor_the_report(night):
    store, draw = night.project.store, draws("earlier")
    files = one_of_each_kind(store, "*/demo/good/**/*", "tables/*/demo/*")
    for batch in batches(files):
        night.go_back()
        for file in batch:
            cut(file, draw)
        night.resume(batch)
        assert len(night.rows("SELECT value FROM metrics WHERE name = 'speed'")) == 3 * (NIGHTS + 1)
    for file in store.glob("tables/*/demo/*"):
        cut(file, draw)
    ending = night.begin("report", "--output", night.project.root / "page.html")()
    assert ending.status == 0, ending.errors


def test_publish_mends_what_it_can_and_names_the_rest(night):
    store, draw = night.project.store, draws("publish")
    table = min(store.glob("tables/metrics/demo/*"))
    whole = table.read_bytes()
    # A made-up night has no results to be summarized from, as an imported one has none.
    for file in (
        table,
        *(store / f"summaries/demo/{it}/000001.json" for it in ("good", "night-1")),
    ):
        cut(file, draw)
    ending = night.begin("publish")()
    assert ending.status == 1
    assert ending.errors.endswith("beyond mending: summaries/demo/night-1/000001.json\n")
    assert table.read_bytes() == whole
    assert night.rows("SELECT revision FROM runs WHERE run_id = 'good'") == [(2,)]


@only_in_full
def test_an_address_keeps_its_starting_point_in_a_spare(night):
    night.project.variables["BENCHMARK_OPS_NOTIFY"] = "nowhere://"
    night.run()
    [file] = night.project.store.glob("messages/demo/*/joined.json")
    whole = file.read_bytes()
    cut(file, draws("news"))
    assert (night.run().status, file.read_bytes()) == (3, whole)


@only_in_full
@pytest.mark.parametrize("name", ["trace.json.gz", "capture.json", "profile.json"])
def test_a_truncated_trace_or_kernel_table_is_made_again(project, name):
    code = "import torch\ndef add():\n    x = torch.rand(99)\n    return lambda: x + x"
    (project.folder / "net.py").write_text(code)
    benchmark = {"name": "add", "python": "net.add", "environment": "pytorch", "trials": 1}
    project.write(benchmark | {"budget": 1}, environments=supplied("pytorch"))
    night, step = Night(project), "summarize" if name == "profile.json" else "profile"
    night.run(point=(step, 1, signal.SIGKILL))
    [file] = project.store.rglob(name)
    cut(file, draws(name))
    [result] = json.loads(night.run().out)["results"]
    assert "aten::add" in [kernel["name"] for kernel in result["profile"]["kernels"]]


def _measured(summary):
    """A confirmation that was lost is made again, and takes another time."""
    return [result | {"confirm_seconds": 0} for result in summary["results"]]
