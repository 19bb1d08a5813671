import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.compat.table.rows import rows_in
from benchmark_ops.compat.table.table_results import results_in
from benchmark_ops.errors import BadInput
from tests.compat.archive import Archive
from tests.project import command

HEADER = "date,benchmark,metric,value,unit,commit,params\n"
TABLE = (
    HEADER
    + '2020-03-04,sort,latency,1.5,ms,abc1234,"{""size"": 8, ""mode"": ""a,b""}"\n'
    + '2020-03-04,sort,memory,2e3,MiB,abc1234,"mode=a,b;size=8"\n'
    + "2020-03-05T02:00+09:00,sort,latency,1.25,ms,0123456,\n"
)


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def facts(archive, suite):
    return [
        (it.benchmark, it.environment, it.params, {n: m.value for n, m in it.metrics.items()})
        for summary in archive.summaries(suite)
        for it in summary.results
    ]


def write_suite(archive, *benchmarks):
    environments = {"dev": {}, "prod": {}}
    suite = {"name": "demo", "environments": environments, "benchmarks": benchmarks}
    (archive.root / "suite.yaml").write_text(json.dumps(suite))
    return str(archive.root / "suite.yaml")


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff\r\n" + TABLE.replace("\n", "\r\n\r\n") + ",,,,,,\r\n",
        TABLE.replace(HEADER, " Date , BENCHMARK,Metric,Value,Unit,Commit,Params,\n"),
        TABLE.replace("\n", "\r"),
        "sep=,\nOur results; by date\n" + TABLE,
    ],
)
def test_a_table_as_people_save_it(archive, text):
    assert archive.add(archive.save("t.CSV", text)) == 2
    assert facts(archive, "table") == [
        ("sort", "default", {"size": 8, "mode": "a,b"}, {"latency": 1.5, "memory": 2000}),
        ("sort", "default", {}, {"latency": 1.25}),
    ]
    assert not archive.add(archive.save("clean.csv", TABLE))


def test_rows_go_in_once_however_the_table_is_cut_or_spelled(archive):
    row = {"date": "2020-03-04", "benchmark": "sort", "metric": "latency", "value": 1}
    archive.add(archive.save("a.jsonl", json.dumps(row)))
    table = (
        "value;metric;benchmark;date\n2;loss;sort;2020-03-04T00:00Z\n1.0;latency;sort;2020-03-04"
    )
    archive.add(archive.save("b.csv", table))
    archive.add(archive.save("c.jsonl", json.dumps(row | {"value": 3})))
    assert not archive.add(archive.root / "old")
    metrics = [metrics for *_, metrics in facts(archive, "table")]
    assert metrics == [{"latency": 1, "loss": 2}, {"latency": 3}]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2020-03-06,a,latency,1,5,ms,abc,", "params: 'abc' is neither"),
        ('2020-03-06,a,latency,"1,5",ms,,', "value: '1,5' is not a number"),
        ("2020-03-06,a,latency,nan,,,", "value: 'nan' is not a number"),
        ("2020-03-06,a,latency,0,,,", "value: latency is 0"),
        ("2020-03-06,a,latency,,,,", "it has no value"),
        ("03/06/2020,a,latency,1,,,", "date: '03/06/2020' is not such as"),
        ("2920-03-06,a,latency,1,,,", "its date, 2920-03-06, is not between"),
        ("2020-03-06,a,latency,1,,,a=1,b=2", "cell 8 has no column"),
        ('2020-03-06,a,latency,1,,,"a=1', "not CSV"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(archive, row, cause):
    with pytest.raises(BadInput) as fault:
        archive.add(archive.save("t.csv", TABLE + row))
    assert f"t.csv:5: {cause}" in str(fault.value)
    assert not archive.summaries("table")


def test_another_column_is_a_label_unless_it_is_a_typo_or_tells_rows_apart(archive):
    table = "date,benchmark,metric,value,batch\n2020/03/04,a,b,1,8\n"
    with pytest.raises(BadInput, match=r"t\.csv:3: only batch tells it from line 2"):
        archive.add(archive.save("t.csv", table + "2020-03-04,a,b,2,16"))
    with pytest.raises(BadInput, match="unknown column 'units'; did you mean 'unit'"):
        archive.add(archive.save("t.csv", table.replace("batch", "units")))
    archive.add(archive.save("t.csv", table))
    assert archive.runs()[0].results[0].labels["batch"] == "8"


@given(st.floats(1e-30, 1e30), st.integers(), st.sampled_from(",;\t"))
def test_a_tables_numbers_are_read_exactly(tmp_path_factory, value, size, delimiter):
    file = tmp_path_factory.getbasetemp() / "t.csv"
    lines = [HEADER.split(","), ["2020-03-04", "a", "b", repr(value), "", "", f"size={size}"]]
    [old] = results_in(rows_in("".join(map(delimiter.join, lines)), file), file)
    assert (old.result.metrics["b"].value, old.result.params) == (value, {"size": size})


def test_a_table_continues_a_live_series_in_another_unit(project):
    (project.folder / "own.py").write_text(
        "def sort(size): return {'latency': {'value': 0.002, 'unit': 's'}}"
    )
    benchmark = {"name": "sort", "python": "own.sort", "params": {"size": 8}, "environment": "dev"}
    project.write(benchmark | {"trials": 1}, environments={"dev": {}})
    rows = [f"2020-03-{day:02},sort,latency,2,ms,{day:07},size=8\n" for day in range(1, 13)]
    (project.root / "t.csv").write_text(HEADER + "".join(rows))
    project.call("import", "t.csv", "--suite", project.file, "--hardware", "this")
    latency = project.run("--no-profile")["sort"]["metrics"]["latency"]
    reference = latency["judgement"]["reference"]
    assert (reference["run_id"], reference["value"]) == ("imported-2020-03-01-0001", 0.002)


def entry(tool, commit, *benches):
    names = ("name", "value", "unit")
    benches = [dict(zip(names, bench, strict=True)) for bench in benches]
    return {"commit": {"id": commit}, "date": 1583280000000, "tool": tool, "benches": benches}


def test_the_actions_history_joins_each_kind(archive):
    repeated = [("BM_a", 2, "us/iter"), ("BM_a", 4, "us/iter"), ("BM_a_stddev", 1, "us/iter")]
    repeated += [
        ("BM_a_mean", 3, "us/iter"),
        ("BM_b_mean", 1, "s/iter"),
        ("BM_b_mean", 2, "s/iter"),
    ]
    entries = {
        "Python": [entry("pytest", "c1", ("t.py::test_a", 250, "iter/sec"))],
        "C++": [entry("googlecpp", "c1", *repeated, ("BM_a_BigO", None, "ns/iter"))],
        "Rust": [entry("cargo", "c1", ("fib", 100, "ns/iter"))],
        "Own": [entry("customBiggerIsBetter", "c1", ("uptime", 5, "s"))],
    }
    text = "window.BENCHMARK_DATA = " + json.dumps({"lastUpdate": 1, "entries": entries})
    archive.save("index.js", "var chart = 1;")
    archive.save("data.js", text + ";\n")
    suite = write_suite(
        archive,
        {"name": "tests", "pytest": "t.py", "environment": "dev"},
        {"name": "native", "google_benchmark": "a", "environment": "prod"},
    )
    archive.add(archive.root / "old", suite=suite)
    assert facts(archive, "demo") == [
        ("tests", "dev", {"case": "t.py::test_a"}, {"step_time": 0.004}),
        ("native", "prod", {"case": "BM_a"}, {"step_time": pytest.approx(3e-6)}),
        ("native", "prod", {"case": "BM_b_mean"}, {"step_time": 1}),
        ("native", "prod", {"case": "BM_b_mean #2"}, {"step_time": 2}),
        ("fib", "default", {}, {"step_time": pytest.approx(1e-7)}),
        ("uptime", "default", {}, {"value": 5}),
    ]
    with pytest.raises(BadInput, match=r"data\.js:1:\d+: not JSON"):
        archive.add(archive.save("data.js", text[:-9]))


def test_each_programs_results_go_to_its_own_benchmark(archive):
    suite = write_suite(archive, *({"name": n, "google_benchmark": f"bin/{n}"} for n in "ab"))
    for program, seconds in (("b", 2), ("a", 1), ("c", 3)):
        rows = [{"name": "S", "real_time": seconds, "time_unit": "s"}]
        context = {"executable": f"./{program}", "date": f"2020/03/0{seconds}-10:00:00"}
        last = archive.save(f"{program}.json", {"context": context, "benchmarks": rows})
    with pytest.raises(BadInput, match="no benchmark runs c"):
        archive.add(suite=suite)
    last.unlink()
    archive.add(suite=suite)
    assert [(it[0], it[3]["step_time"]) for it in facts(archive, "demo")] == [("a", 1), ("b", 2)]


def asv_file(archive, commit, environment, cpu="Xeon", value=1.0):
    document = {
        "commit_hash": commit,
        "date": 1583280000000 + int(commit) * 86_400_000,
        "env_name": environment,
        "params": {"machine": cpu, "cpu": cpu, "num_cpu": "8"},
        "result_columns": ["result", "params", "version"],
        "results": {"a.time_b": [[value], [], "v" + commit]},
    }
    return archive.save(f"{cpu}/{commit}-{environment}.json", document)


def test_only_environments_that_measured_one_commit_stay_apart(archive):
    suite = write_suite(archive, {"name": "theirs", "asv": "b", "environment": "dev"})
    asv_file(archive, "1", "py3.8")
    asv_file(archive, "2", "py3.9")
    newest = asv_file(archive, "2", "py3.12", value=2.0)
    archive.add(archive.root / "old", suite=suite)
    assert sorted(fact[1] for fact in facts(archive, "demo")) == ["dev", "py3.12", "py3.9"]
    with pytest.raises(BadInput, match="import each one's files by themselves"):
        archive.add(archive.root / "old", suite=suite, environment="dev")

    archive.add(newest, suite=suite, environment="dev")
    assert not archive.add(archive.root / "old", suite=suite)
    assert sorted(fact[1] for fact in facts(archive, "demo")) == ["dev", "dev", "py3.9"]


def test_machines_and_earlier_texts_of_a_benchmark_stay_apart(archive):
    asv_file(archive, "1", "py", cpu="Xeon")
    newer = asv_file(archive, "2", "py", cpu="EPYC")
    archive.save("benchmarks.json", {"a.time_b": {"version": "v2"}, "version": 2})
    with pytest.raises(BadInput, match="which would share a series"):
        archive.add(archive.root / "old", hardware="this")
    archive.add(archive.root / "old")
    archive.add(newer, hardware="4 x EPYC 7763")
    results = [summary.results[0] for summary in archive.summaries("asv")]
    assert [(it.hardware, it.version) for it in results] == [
        ("8 × Xeon", "asv-v1"),
        ("4 × EPYC 7763", "1"),
    ]


@pytest.mark.parametrize(
    ("benchmarks", "cause"),
    [
        ([("one", "dev"), ("two", "dev")], "choose one with --benchmark"),
        ([("one", ["dev", "prod"])], "choose one with --environment"),
    ],
)
def test_what_is_ambiguous_is_asked_for(archive, benchmarks, cause):
    benchmarks = [{"name": name, "asv": name, "environment": where} for name, where in benchmarks]
    suite, file = write_suite(archive, *benchmarks), asv_file(archive, "1", "py")
    with pytest.raises(BadInput, match=cause):
        archive.add(file, suite=suite)
    archive.add(file, suite=suite, benchmark="one", environment="dev")
    assert facts(archive, "demo")[0][:2] == ("one", "dev")


@pytest.mark.slow
def test_rows_under_a_former_name_are_not_said_to_continue_no_series(project):
    project.write(command("parse", "true"))
    project.run()
    project.write(command("decode", "true", formerly="parse"))
    project.run()
    table = project.file.with_name("old.csv")
    rows = [f"2020-03-04,{name},wall_time,1.5,s,abc1234,\n" for name in ("parse", "other")]
    table.write_text(HEADER + "".join(rows))
    printed = project.call("import", table, "--suite", "demo", "--hardware", "this").stderr
    assert "not known to have other, so" in printed
