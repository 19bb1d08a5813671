import bz2
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_ops.compat.p3.agents import kills_by_name
from benchmark_ops.compat.p3.batch import read_tests
from benchmark_ops.compat.p3.command import runs_of
from benchmark_ops.compat.p3.driver import Driver
from benchmark_ops.compat.p3.flags import Flags
from benchmark_ops.compat.p3.naming import case_of
from benchmark_ops.compat.p3.old_results import results_in
from benchmark_ops.compat.p3.result_files import _append
from benchmark_ops.compat.p3.scripts import Scripts
from benchmark_ops.compat.p3.templates import fill
from benchmark_ops.errors import BadInput
from tests.project import wait_for


def simple(command=None, **more):
    keys = {"test": "simple", "result_filename": "out/all.json", **more}
    return keys | ({"command": command} if command else {})


def write(folder, *tests):
    (folder / "tests.json").write_text(json.dumps(tests))
    return str(folder / "tests.json")


def records(project):
    return json.loads((project.root / "out/all.json").read_text())


def stored(project):
    latest = [max(run.glob("*.json")) for run in project.store.glob("summaries/p3/*")]
    summaries = [json.loads(file.read_text()) for file in latest]
    return [summary["results"][0] for summary in sorted(summaries, key=lambda s: s["started"])]


@pytest.mark.slow
def test_a_test_gets_its_record_and_shares_a_series_with_its_import(project):
    test = simple(
        record_as_test="train",
        hosts=["a", "b"],
        pre_commands=[
            {"command_template": "seq 7", "key": "lines"},
            {"command_template": ["printf", "%s", "%(lines)s it's"], "key": "both"},
        ],
        command_template=[
            "sh",
            "-c",
            'echo "R $1"; echo "$0"; echo "$MODE" >&2; : $2',
            "%(both)s",
            '{"speed": %(size)03d.5e1, "tag": "x"}',
            "%(test_uuid)s",
        ],
        size=100,
        command_env={"MODE": "quick"},
        json_regex=[r"^R (.*)$", r"^absent (.*)"],
        record_result_post_command="cp %(result_filename)s %(tag)s.json",
    )
    done = project.call("p3", "-t", write(project.root, test))
    [record], [result] = records(project), stored(project)
    assert record["output"] == 'R {"speed": 100.5e1, "tag": "x"}\n1\n2\n3\n4\n5\n6\n7 it\'s\n'
    assert record["output"] == done.stdout
    assert (record["errors"], record["exit_code"], record["error"]) == ("quick\n", 0, False)
    assert (record["test"], record["run_as_test"], record["speed"]) == ("train", "simple", 1005)
    assert record["command"][-1] == record["test_uuid"] == result["labels"]["test_uuid"]
    assert json.loads((project.root / "x.json").read_text()) == [record]
    assert (result["benchmark"], result["params"]["size"]) == ("train", 100)
    [old] = results_in([record], Path("all.json"))
    assert (old.suite, old.result.id) == ("p3", result["id"])
    assert (project.store / "runs/p3" / old.run).is_dir()
    for name, value in {"speed": 1005, "wall_time": record["elapsed_sec"]}.items():
        assert old.result.metrics[name].value == result["metrics"][name]["value"] == value


@pytest.mark.slow
def test_every_attempt_is_recorded_and_a_failure_is_told(project):
    file = write(
        project.root,
        simple("touch skipped"),
        simple("test -e flag || { touch flag; exit 7; }", max_test_attempts=3),
        simple("sleep 1000; true", command_timeout_sec=0.3),
        simple("touch ran", pre_commands=[{"command_template": "echo no >&2; exit 3"}]),
        simple("touch ran", noop=True, pre_commands=[{"command_template": "touch ran"}]),
        simple("echo 'R {'", json_regex=["R (.*)"]),
        simple("touch beyond"),
    )
    done = project.call("p3", "-t", file, "-s", 1, "-n", 5, exit_status=1)
    assert "3 of 5 tests failed" in done.stderr
    keys = "sequence_in_test_batch", "test_attempt", "exit_code", "error", "errors"
    assert [tuple(map(record.get, keys)) for record in records(project)] == [
        (2, 1, 7, True, ""),
        (2, 2, 0, False, ""),
        (3, 1, -1, True, ""),
        (4, 1, 3, True, "no\n"),
        (6, 1, 0, True, ""),
    ]
    old = [(o.result.id, o.result.status) for o in results_in(records(project), Path("all.json"))]
    assert old == [(result["id"], result["status"]) for result in stored(project)]
    assert not any((project.root / name).exists() for name in ("skipped", "ran", "beyond"))
    assert project.processes() == []


@pytest.mark.slow
def test_agents_end_without_a_kill_by_name_and_secrets_stay_out_of_the_store(project):
    (fakes := project.root / "bin").mkdir()
    for name, script in {
        "pkill": "touch pkilled",
        "ssh": 'echo "$1"; touch "$1"; sleep 1000',
    }.items():
        (fakes / name).write_text(f"#!/bin/sh\n{script}\n")
        (fakes / name).chmod(0o755)
    project.variables["PATH"] = f"{fakes}:{os.environ['PATH']}"
    remote = {"io_%(hostname)s": {"start_cmd": "ssh %(hostname)s", "stop_cmd": "pkill iostat"}}
    polite = "until [ -e stop ]; do sleep 0.02; done; echo bye >&2; exit 4"
    test = simple(
        command_template="until [ -e n1 -a -e n2 ]; do sleep 0.02; done; "
        "echo %(api_token)s >&2; echo %(_login)s %(db_password)s $LICENCE; echo $PATH",
        nodes=["n1", "n2"],
        _login="hidden-one",
        db_password="hidden-two",
        command_env={"LICENCE": "hidden-three"},
        pre_commands=[{"command_template": "echo hidden-$((2 + 2))", "key": "api_token"}],
        **{
            "metrics_group:far": {"host_names_key": "nodes", "agents": remote},
            "metrics_group:near": {
                "agents": {"p": {"start_cmd": polite, "stop_cmd": "touch stop"}}
            },
        },
    )
    done = project.call("p3", "-t", write(project.root, test))
    assert "`pkill iostat` is not run" in done.stderr
    assert not (project.root / "pkilled").exists()
    [record] = records(project)
    assert record["output"] == f"hidden-one [withheld] hidden-three\n{project.variables['PATH']}\n"
    assert "_login" not in record
    assert {k: (v["output"], v["errors"]) for k, v in record["metrics"].items()} == {
        "io_n1": ("n1\n", ""),
        "io_n2": ("n2\n", ""),
        "p": ("", "bye\n"),
    }
    assert record["metrics"]["p"]["returncode"] == 4
    assert record["metrics"]["io_n1"]["output_utc"].count("T") == 1
    assert project.processes() == []
    for file in filter(Path.is_file, project.store.rglob("*")):
        assert b"hidden-t" not in (content := file.read_bytes()), file
        assert b"hidden-one" not in content and b"hidden-4" not in content, file


@pytest.mark.slow
def test_an_interrupted_batch_keeps_what_it_finished(project):
    first = simple("true", result_filename="first.json.bz2")
    process = project.spawn("p3", "-t", write(project.root, first, simple("touch in; sleep 1000")))
    wait_for((project.root / "in").exists)
    process.send_signal(signal.SIGTERM)
    assert "go on with --skip 1" in process.communicate(timeout=60)[1]
    [record] = json.loads(bz2.decompress((project.root / "first.json.bz2").read_bytes()))
    assert (record["exit_code"], [result["status"] for result in stored(project)]) == (0, ["ok"])
    assert project.processes() == []


def test_precedence_and_files_as_people_save_them(tmp_path, monkeypatch):
    (tmp_path / "c.YML").write_bytes(b"\xef\xbb\xbfa: config\r\n\r\nb: config\r\nc: config\r\n")
    tests = [
        {"Test": "Simple", "command": "one"},
        {"_COMMON_FILE_CONFIG": True, "b": "common", "c": "common"},
        {"comment": "no test"},
        {"test": "simple", "command": "two", "c": "own"},
    ]
    (tmp_path / "t.json.bz2").write_bytes(bz2.compress(json.dumps(tests).encode("utf-8-sig")))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"- {test: simple, command: x}")))
    found = read_tests([str(tmp_path / "c.YML")], [str(tmp_path / "t.json.bz2"), "-"])
    assert [[test[key] for key in "abc"] for test in json.loads(Driver(found, 0, 0).dump())] == [
        ["config", "config", "config"],
        ["config", "common", "own"],
        ["config", "config", "config"],
    ]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ({"test": "openmessaging-benchmark"}, "from a `simple` test"),
        ({"test": "simpel"}, "did you mean 'simple'"),
        (simple(), "needs a `command`"),
        (simple(command_template="echo %(siz)s", size=1), "did you mean 'size'"),
        (simple(command_template="echo %(size)d", size="big"), r"%\(size\)d"),
        (simple("true", result_filename="%(nope)s"), "uses 'nope'"),
        (simple("true", json_regex=["("]), "json_regex.0: bad pattern"),
        (simple("true", max_test_attempts="many"), "max_test_attempts"),
        (simple("true", storage_type="isilon", block_size_MiB=64), "pre_commands"),
    ],
)
def test_a_bad_test_stops_the_batch_before_it_starts(tmp_path, test, cause):
    with pytest.raises(BadInput, match=f"tests.json: record 2: .*{cause}"):
        next(runs_of(Flags(tests=[write(tmp_path, simple("true"), test)])))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.json", b"[\n{,", "t.json:2:2: not JSON"),
        ("t.json", b"[" * 100_000, "nested deeper"),
        ("t.json", b"[" * 30 + b"]" * 30, "nested deeper"),
        ("t.json", b'["\\ud800"]', "not UTF-8"),
        ("t.json", b"{}", "goes with --config"),
        ("t.json.bz2", b"[]", "Invalid data"),
        ("t.json.bz2", bz2.compress(b" " * (1 << 20)) * 5000, "limit of 16 MiB"),
    ],
    ids=range(7),
)
def test_bad_files_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read_tests([], [str(tmp_path / name)])


def test_tests_that_measure_different_things_are_different_cases(tmp_path):
    def ids(*changes):
        base = simple(command_template="run %(_size)s %(_password)s", _size=1, _password="a")
        tests = read_tests([], [write(tmp_path, *(base | change for change in changes))])
        return {case_of(test.keys, test.settings).id for test in tests}

    assert len(ids({}, {"_password": "b"}, {"result_filename": "x"}, {"max_test_attempts": 2})) == 1
    changes = [
        *({}, {"_size": 2}, {"command": "run 3 a"}, {"sort_key": "a"}, {"sort_key": "b"}),
        *({"command_env": {"THREADS": 4}}, {"pre_commands": [{"command_template": "flush"}]}),
    ]
    assert len(ids(*changes)) == len(changes)


def test_other_tools_files_are_not_taken_for_results():
    assert [results_in(other, Path("x")) for other in ({}, [], [1], [simple("x")])] == [None] * 4


def test_kills_by_name_are_recognised():
    by_name = ["ssh h sudo /bin/pkill x", "killall x", "kill $(pidof x)", "ps ax | xargs kill"]
    assert all(map(kills_by_name, by_name))
    assert not any(map(kills_by_name, ["kill $(cat agent.pid)", "docker stop agent"]))


TEXT = st.text("ab %()'\"$\\\n`*é", max_size=8)


@settings(max_examples=40)
@given(TEXT, TEXT, st.sampled_from(["k", "_k"]))
def test_templates_fill_as_in_python_and_a_word_reaches_the_program_whole(fixed, value, key):
    template = f"{fixed.replace('%', '%%')}%({key})s|%(n)05.1f"
    values = {key: value, "n": 2.25}
    assert fill(template, values) == template % values
    scripts = Scripts(values)
    script = scripts.script(["printf", "%s", template])
    variables = {"PATH": f"/ours:{os.defpath}", **scripts.secrets}
    assert subprocess.check_output(script, shell=True, env=variables).decode() == template % values


def test_a_result_file_that_is_a_pipe_or_a_link_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    (link := tmp_path / "link").symlink_to("real.json")
    for file in (pipe, link):
        _append({"a": 1}, file)
    assert pipe.is_fifo()
    assert json.loads(os.read(reader, 100)) == [{"a": 1}]
    assert json.loads((tmp_path / "real.json").read_text()) == [{"a": 1}]
    os.close(reader)
