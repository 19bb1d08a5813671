"""Each command and step at a usual size, and at ten times that. Growth should be 10 × or less."""

import json
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

from benchmark_ops.pipeline.detect import detect
from benchmark_ops.pipeline.plan import plan
from benchmark_ops.pipeline.profile import profile
from benchmark_ops.pipeline.publish import publish
from benchmark_ops.pipeline.report import report
from benchmark_ops.pipeline.resolve import resolve
from benchmark_ops.pipeline.start import start
from benchmark_ops.pipeline.summarize import summarize, write_draft
from benchmark_ops.pipeline.verdict import verdict
from benchmark_ops.records import Options
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.warehouse import open_warehouse
from perf import TOOL, Figure, quietly, seconds
from perf.report import NIGHTS, write_year

Times = dict[str, float]
SUMMARIZED_NIGHTS = 10  # `detect` reads the summaries of these, and of the first


def figures(scratch: Path) -> Iterator[Figure]:
    for what, size, measure in (
        ("cases", 100, _cases),
        ("trials", 100, _trials),
        ("series of 365 nights", 1000, _nights),
        ("MB of output", 20, _output),
        ("images", 500, _images),
    ):
        usual, large = (measure(_folder(scratch / f"{what} {n}"), n) for n in (size, 10 * size))
        for name, took in usual.items():
            yield Figure(
                f"{name}, {size:,} and {10 * size:,} {what}",
                f"{took:.2f} s, {large[name]:.2f} s",
                f"{large[name] / took:.1f} ×",
            )


def _folder(path: Path) -> Path:
    path.mkdir()
    return path


def _suite(folder: Path, *benchmarks: dict[str, object], **more: object) -> Path:
    (file := folder / "suite.yaml").write_text(
        json.dumps({"name": "demo", "benchmarks": benchmarks, **more})
    )
    return file


def _tool(folder: Path, *arguments: object) -> float:
    return seconds(lambda: quietly(TOOL, *arguments, "--store", folder / "store"), 1)


def _cases(folder: Path, count: int) -> Times:
    benchmark = {"name": "a", "command": "echo 1", "metrics": {"speed": {"pattern": "1"}}}
    file = _suite(folder, benchmark | {"trials": 1, "matrix": {"n": list(range(count))}})
    return {
        "`run`": _tool(folder, "run", file, "--run-id", "r"),
        "`run`, resumed": _tool(folder, "run", file, "--run-id", "r"),
        "`compare`": _tool(
            folder,
            "compare",
            file,
            "--baseline",
            "default",
            "--candidate",
            "default",
            "--budget",
            "1ms",
        ),
        "`report`": _tool(folder, "report", "--output", folder / "report.html"),
        "`prune`": _tool(folder, "prune", "--suite", "demo", "--older-than", "0", "--yes"),
    }


def _trials(folder: Path, count: int) -> Times:
    return {
        "`run`": _tool(
            folder, "run", _suite(folder, {"name": "a", "command": "true", "trials": count})
        )
    }


def _nights(folder: Path, series: int) -> Times:
    """The DAG's tasks call these same functions. Tonight's results are the last night's."""
    write_year(store := FolderStore(folder / "store"), series)
    last = Run(store, "demo", "night-0").summary()
    for ago in (*range(1, SUMMARIZED_NIGHTS), NIGHTS - 1):
        facts = {"run_id": f"night-{ago}", "started": last.started - timedelta(days=ago)}
        Run(store, "demo", f"night-{ago}").summaries().add(last.model_copy(update=facts))
    matrix = {"command": "true", "environment": "torch", "matrix": {"n": list(range(20))}}
    benchmarks = ({"name": f"b{n}", **matrix} for n in range(series // 20))
    file = _suite(folder, *benchmarks, environments={"torch": {}}, confirm_budget=0)
    times: Times = {}

    def timed(step: Callable[..., object], *arguments: object) -> None:
        started = time.perf_counter()
        step(*arguments)
        times[f"the step {step.__name__}"] = time.perf_counter() - started

    run = Run(store, "demo", "tonight")
    timed(start, store, file, Options(), run.id)
    timed(resolve, run, "torch")
    timed(plan, run)
    for result in last.results:
        run.results(result.id).add(result)
    for step in (profile, write_draft, detect):
        timed(step, run)
    timed(publish, store, summarize(run))
    timed(report, run)
    timed(verdict, run, open_warehouse(store))
    return times | {
        "`query movers`": _tool(folder, "query", "movers"),
        "`publish`": _tool(folder, "publish"),
    }


def _output(folder: Path, megabytes: int) -> Times:
    script = f"yes 'Epoch[1] Batch [20] Speed: 711.25 samples/sec' | head -n {megabytes * 21_740}"
    benchmark = {"name": "a", "command": script, "metrics": {"speed": {"pattern": r"Speed: (\S+)"}}}
    return {"`run`": _tool(folder, "run", _suite(folder, benchmark | {"trials": 1}))}


def _images(folder: Path, count: int) -> Times:
    command = [
        TOOL,
        "stage",
        "imagenet",
        "--images",
        count,
        "--layout",
        "tfrecord",
        "--data-root",
        folder,
    ]
    return {"`stage` of a stand-in": seconds(lambda: quietly(*command), 1)}
