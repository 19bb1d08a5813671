import dataclasses
import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark_ops import compat
from benchmark_ops.compat.base import ToolRun, Translation
from benchmark_ops.compat.importing.entries import Given
from benchmark_ops.compat.importing.files import read
from benchmark_ops.compat.importing.importer import import_files
from benchmark_ops.compat.registry import importers, tool_named
from benchmark_ops.errors import BadInput
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse
from benchmark_ops.suite.loading import check_suite
from tests.fuzz.samples import OLD_RESULTS

TOOLS = sorted(file.parent.name for file in Path(compat.__file__).parent.glob("*/command.py"))
FEWEST_FLAGS = {
    "aws": {"task_name": "task", "metrics_template": Path("template.cfg")},
    "benchmarker": {"problem": "vgg16", "framework": "pytorch"},
    "opperf": {},
    "p3": {"tests": ["tests.json"]},
    "perfzero": {"benchmark_methods": ["mine.Class.method"], "python": sys.executable},
}
TEMPLATE = """
[task]
patterns = ['rate ([0-9]+)']
metrics = ['speed']
compute_method = ['last']
command_to_execute = echo rate 1
num_gpus = 0
"""
TOY_IMPORTER = """
from benchmark_ops.compat.base import Importer, OldResult
from benchmark_ops.records import Metric, Result
from benchmark_ops.suite.cases import make_case


def document_in(text, file):
    if file.suffix != ".toy":
        return None
    return dict(line.split() for line in text.splitlines())


def results_in(document, file):
    if "toy" not in document:
        return None
    case = make_case(document["toy"], "default", {})
    metrics = {"step_time": Metric(value=float(document["seconds"]), unit="s")}
    return [OldResult("toys", Result(**dict(case), status="ok", trials=1, metrics=metrics))]


IMPORTER = Importer("Toy", results_in, suffixes=(".toy",), document_in=document_in)
"""


@pytest.mark.parametrize("name", TOOLS)
def test_every_tool_fills_the_interface(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("template.cfg").write_text(TEMPLATE)
    Path("tests.json").write_text('[{"test": "simple", "command": "true"}]')
    tool = tool_named(name)
    tool_runs = tool.runs_of(tool.Flags(**FEWEST_FLAGS[name]))
    tool_run = next(tool_runs)
    translation = tool_run.to_suite()
    tool_runs.close()

    assert isinstance(translation, Translation)
    assert check_suite(translation.suite, translation.where).name == name
    assert ToolRun in type(tool_run).__bases__
    assert vars(type(tool_run)).keys() & {"write_shard", "write_results"}
    old_results = importlib.import_module(f"{compat.__name__}.{name}.old_results")
    assert old_results.IMPORTER in importers()


@pytest.mark.parametrize("name", TOOLS)
def test_a_command_declares_its_tools_flags(name):
    command = getattr(importlib.import_module(f"benchmark_ops.cli.{name}"), name)
    parameters = inspect.signature(command).parameters
    fields = dataclasses.fields(tool_named(name).Flags)
    assert parameters.keys() == {field.name for field in fields}
    for field in fields:
        if field.default is not dataclasses.MISSING:
            assert parameters[field.name].default == field.default, field.name


@pytest.mark.parametrize("sample", OLD_RESULTS)
def test_a_file_is_claimed_by_one_importer(sample):
    readings = [importer.results_in(OLD_RESULTS[sample], Path()) for importer in importers()]
    [results] = [results for results in readings if results is not None]
    assert sample.startswith(results[0].suite)


def test_declaring_the_commands_loads_no_tool():
    script = "import sys, benchmark_ops.cli.main; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "benchmark_ops.cli.aws" in modules
    assert not {compat.__name__, "pydantic"} & set(modules)


@pytest.fixture
def toy_importer(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("compat")
    (folder / "toy_results.py").write_text(TOY_IMPORTER)
    monkeypatch.setattr(compat, "__path__", [*compat.__path__, str(folder)])
    importers.cache_clear()
    yield
    importers.cache_clear()
    sys.modules.pop(f"{compat.__name__}.toy_results", None)


def test_an_importer_is_one_new_file(toy_importer, tmp_path):
    folder = tmp_path / "old"
    folder.mkdir()
    (folder / "a.toy").write_text("toy parse\nseconds 0.25")
    (folder / "b.json").write_text(json.dumps({"toy": "sort", "seconds": 2}))
    (folder / "c.json").write_text("{}")
    store = open_store(str(tmp_path / "store"))
    warehouse = open_warehouse(store)

    outcome = import_files([folder], Given("2020-03-04"), store, warehouse)
    results = [entry.result for entry in outcome.added]
    times = {result.benchmark: result.metrics["step_time"].value for result in results}
    assert times == {"parse": 0.25, "sort": 2}
    assert store.keys("summaries") == ["summaries/toys/imported-2020-03-04-0001/000001.json"]
    with pytest.raises(BadInput, match=r"no result file of .*Toy"):
        import_files([folder / "c.json"], Given(), store, warehouse)


def test_markdown_that_begins_with_a_bracket_is_no_broken_json(tmp_path):
    (tmp_path / "README.md").write_text("[![build](badge.svg)](ci)")
    assert read(tmp_path / "README.md") is None
