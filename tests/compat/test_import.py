import bz2
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.compat.importing import files
from benchmark_ops.compat.opperf import markdown, old_results
from benchmark_ops.compat.opperf.flags import Flags, to_suite
from benchmark_ops.compat.opperf.result_files import to_file
from benchmark_ops.compat.p3.old_results import results_in as p3_results_in
from benchmark_ops.errors import BadInput
from benchmark_ops.records import Options
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import select
from tests.compat.archive import Archive

DAY = "2020-03-04"
HEADINGS = {
    "name": "Operator",
    "inputs": "Inputs",
    "memory": "Max Mem Usage (Storage) (Bytes)",
    "forward": "Avg Forward Time (ms)",
    "backward": "Avg. Backward Time (ms)",
}


def table(order=tuple(HEADINGS), **cells):
    row = {"name": "abs", "inputs": "{'data': (8, 2)}", "memory": 0.064, "forward": 1.5}
    lines = [HEADINGS, dict.fromkeys(HEADINGS, ":---:"), row | {"backward": "---"} | cells]
    return "".join(f"| {' | '.join(str(line[key]) for key in order)} |\n" for line in lines)


def timing(speed, batch_size=8, **more):
    return {
        "framework": "pytorch",
        "problem": {"name": "vgg16"},
        "batch_size": batch_size,
        "samples_per_second": speed,
    } | more


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


@pytest.mark.slow
def test_imported_results_are_in_the_trend(project):
    for days, speed in ((3, 100.0), (2, 90.0)):
        time = datetime.now(UTC) - timedelta(days=days)
        (project.folder / f"pytorch_{time:%y.%m.%d_%H.%M.%S}.json").write_text(
            json.dumps(timing(speed))
        )
    (project.folder / "README.md").write_text("# Our results")
    assert "Results imported: 2" in project.call("import", project.folder).stdout
    rows = project.query("trend", "--metric", "throughput")
    assert [(row["value"], row["change"]) for row in rows] == [(100, None), (90, -0.1)]


def test_once_however_it_is_saved(archive):
    text = json.dumps(timing(5.0), indent=1)
    assert archive.add(archive.save("pytorch_20.03.04_10.00.00.json", text)) == 1
    before = archive.store.keys("")
    archive.save("renamed.JSON", "\ufeff" + text.replace("\n", "\r\n"))
    archive.save("packed.json.bz2", bz2.compress(json.dumps(timing(5), sort_keys=True).encode()))
    assert archive.add() == archive.add(date="2021-01-01") == 0
    assert archive.store.keys("") == before


def test_a_file_that_has_grown_adds_only_its_new_records(archive):
    records = [
        {
            "test": "simple",
            "command": f"sleep {n}",
            "test_uuid": f"test-{n}",
            "test_batch_uuid": "batch",
            "utc_begin": f"{DAY}T10:0{n}:00",
            "elapsed_sec": n + 0.5,
            "error": False,
        }
        for n in range(3)
    ]
    assert archive.add(archive.save("p3.json", records[:2])) == 2
    assert archive.add(archive.save("p3.json", records)) == 1
    assert [run.revision for run in archive.runs()] == [2]
    assert [row["value"] for row in archive.rows("wall_time")] == [0.5, 1.5, 2.5]


def test_printed_json_that_cannot_be_read_is_noted():
    record = {"test": "t", "command": "c", "test_uuid": "u", "test_batch_uuid": "b", "error": False}
    record |= {"output": '{"rate": 1,990.02}', "json_regex": ["^({.*})$"]}
    [old] = p3_results_in([record], Path("p3.json"))
    assert not old.result.metrics
    assert "gave no JSON object" in old.result.notes[0]


def test_a_day_is_one_run_until_a_case_repeats(archive):
    for size in range(1, 101):
        archive.save(f"{size}.json", timing(2.0, size, start_time="20.03.04_10.00.00"))
    archive.save("0.json", timing(3.0, 1, start_time="20.03.04_11.00.00"))
    assert archive.add() == 101
    assert [(len(run.results), run.started.hour) for run in archive.runs()] == [(100, 10), (1, 11)]


def test_equal_figures_of_two_nights_are_both_kept(archive):
    for day, other in ((DAY, 2), ("2020-03-05", 3)):
        file = archive.save("ops.md", table() + table(name="sin", forward=other))
        assert archive.add(file, date=day) == 2


def test_a_date_is_asked_for_and_hardware_can_follow(archive):
    archive.save("ops.md", table())
    with pytest.raises(BadInput, match=r"ops\.md.*--date"):
        archive.add()
    archive.add(date=DAY)
    assert archive.add(hardware="4 x Chip") == 1
    assert archive.add(hardware="Another") == 0
    assert [row["hardware"] for row in archive.rows("forward_time")] == ["4 × Chip"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.json", '{"a":\n [1,', r"cut\.json:2:5"),
        ("deep.json", "[" * 100_000, "limit of 32"),
        ("deeper.json", "[" * 40 + "]" * 40, "limit of 32"),
        ("large.json.bz2", bz2.compress(b" " * (2 << 20)), "limit of 1 MiB"),
        ("cut.json.bz2", bz2.compress(b"{}")[:20], r"cut\.json\.bz2"),
        ("latin.json", b'{"\xe9": 1}', "UTF-8"),
        ("word.md", table(forward="1,5"), r"word\.md:3: '1,5'"),
        ("code.md", table(inputs="open('x')"), r"code\.md:3: the inputs"),
        ("future.json", timing(1.0, start_time="60.01.01_00.00.00"), "2060"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
def test_one_bad_file_and_nothing_is_written(archive, monkeypatch, name, content, message):
    monkeypatch.setattr(files, "LARGEST_MIB", 1)
    archive.save("a.json", timing(1.0))
    archive.save(name, content)
    with pytest.raises(BadInput, match=message):
        archive.add(date=DAY)
    assert not archive.store.keys("")


def test_secrets_stay_out_of_the_store(archive):
    inputs = {"api_key": "hunter2hunter2", "url": "https://me:swordfish@example.org/hunter2hunter2"}
    archive.add(archive.save("ops.md", table(inputs=inputs)), date=DAY)
    stored = archive.runs()[0].model_dump_json()
    assert "example.org" in stored and "hunter2" not in stored and "swordfish" not in stored


@settings(max_examples=40)
@given(
    st.permutations(list(HEADINGS)),
    st.floats(1e-4, 1e6),
    st.lists(st.integers(1, 999), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_markdown_in_any_column_order(order, milliseconds, shape, ending):
    text = table(order, forward=milliseconds, inputs={"data": tuple(shape)}).replace("\n", ending)
    (old,) = old_results.results_in(markdown.document_in(text, Path()), Path())
    assert old.result.params["inputs"] == {"data": shape}
    assert {name: metric.value for name, metric in old.result.metrics.items()} == {
        "forward_time": pytest.approx(milliseconds / 1000),
        "backward_time": None,
        "storage_memory": 64,
    }


def test_opperfs_results_are_the_cases_that_the_command_runs():
    suite = to_suite(Flags(operators=["dot, sum"], ctx="gpu(1)")).suite
    ours = {case.id for case in select(Suite.model_validate(suite), Options(), "").cases}
    square = [1024, 1024]
    document = {
        "dot": [{"inputs": {"lhs": square, "rhs": square}, "max_storage_mem_alloc_gpu/1": 4.0}],
        "sum": [
            {"inputs": {"data": square, "axis": []}, "avg_time_sum": 2.0, "p50_time_sum": 1.0},
            {"inputs": {"data": square, "axis": [], "keepdims": True}, "avg_time_forward_sum": 1},
        ],
    }
    untimed, together, other = (old.result for old in old_results.results_in(document, Path()))
    assert [result.id in ours for result in (untimed, together, other)] == [True, True, False]
    assert untimed.status == "failed"
    assert {name: metric.value for name, metric in together.metrics.items()} == {
        "time": 0.002,
        "time_p50": 0.001,
    }


@pytest.mark.parametrize("output_format", ["json", "md"])
def test_our_own_files_are_not_counted_twice(archive, output_format):
    archive.add(archive.save("ops.md", table()), date=DAY, hardware="Chip")
    ours = archive.runs()[0].model_copy(update={"run_id": "tonight"})
    archive.store.create("summaries/opperf/tonight/000001.json", ours.model_dump_json().encode())
    file = archive.save(f"ours.{output_format}", to_file(ours, output_format, "native"))
    assert archive.add(file) == 0
