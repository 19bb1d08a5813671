"""A new file in kinds/ gets the whole product, with no other edit."""

import base64
import json
import re
import shutil
import sys
import zlib
from pathlib import Path

import pytest

from tests.history import backfill


@pytest.fixture
def toy(project, monkeypatch):
    """The real command, with one more folder in which it looks for kinds."""
    (project.root / "kinds").mkdir()
    shutil.copy(Path(__file__).with_name("toy_kind.py"), project.root / "kinds/toy.py")
    tool = project.root / "tool"
    tool.write_text(
        f"#!{sys.executable}\n"
        "import benchmark_ops.kinds\n"
        f"benchmark_ops.kinds.__path__.append({str(project.root / 'kinds')!r})\n"
        "from benchmark_ops.cli.main import main\n"
        "main()\n"
    )
    tool.chmod(0o755)
    monkeypatch.setattr("tests.project.TOOL", str(tool))
    project.may_fork = False
    return project


def write(project, default="10"):
    environments = {"default": {"env": {"MS": default}}, "slow": {"env": {"MS": "15"}}}
    project.write({"name": "t", "toy": "echo $MS", "trials": 2}, environments=environments)


@pytest.mark.slow
def test_a_toy_kind_is_run_compared_judged_and_shown(toy):
    write(toy)
    latency = toy.run()["t"]["metrics"]["latency"]
    assert (latency["value"], latency["unit"], latency["better"]) == (10, "ms", "lower")
    assert ((toy.root / "journal").read_text(), toy.processes()) == ("started\n", [])
    assert "toy" in json.loads(toy.call("schema").stdout)["$defs"]["Benchmark"]["properties"]

    sides = ["--baseline", "default", "--candidate", "slow"]
    compared = toy.call("compare", toy.file, *sides, "--json", exit_status=3)
    [comparison] = json.loads(compared.stdout)["comparisons"]
    assert comparison["ratio"] == pytest.approx(1.5)

    backfill(toy, "latency")
    write(toy, default="12")
    [change] = toy.summary(exit_status=3)["changes"]
    assert (change["evidence"], change["ratio"]) == ("interleaved", pytest.approx(1.2))

    toy.call("report")
    page = (toy.root / "report.html").read_text()
    index = json.loads(zlib.decompress(base64.b64decode(re.search('/index">(.*?)<', page)[1])))
    assert [series["name"] for series in index["series"]] == ["latency"]
    assert index["changes"][0]["verdict"] == "regression"


@pytest.mark.slow
def test_a_fault_in_a_kind_fails_only_its_own_case(toy):
    scripts = {"text": "echo fast", "nan": "echo nan", "hangs": "sleep 60", "sound": "echo 1"}
    toy.write(*({"name": n, "toy": s, "trials": 1, "timeout": 2} for n, s in scripts.items()))
    results = toy.run(exit_status=1)
    assert [result["status"] for result in results.values()] == [
        "failed",
        "failed",
        "timeout",
        "ok",
    ]
    assert "Traceback" in toy.artifact(results["text"], "log.txt")
