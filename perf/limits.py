"""Each stated limit, tried just past it by the real command, under a cap on memory and time.

The 4 GiB of a trial's output is left to the tests, which lower it. With ONLY=TEXT, only the
limits with that text in their names are tried.
"""

import bz2
import gzip
import io
import json
import os
import re
import resource
import subprocess
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from benchmark_ops.datasets.sources import DEVKIT
from perf import TOOL, Figure

CAP_GIB, CAP_SECONDS = 2, 30
MIB = 1 << 20


class Excess(NamedTuple):
    name: str
    message: str  # what the refusal must say
    arguments: str
    files: dict[str, object]  # bytes, text, or data to save as JSON


def figures(scratch: Path) -> Iterator[Figure]:
    kinds = (_suites(), _data(), _trials(), _tools(), _series())
    for number, excess in enumerate(excess for kind in kinds for excess in kind):
        if os.environ.get("ONLY", "") in excess.name:
            yield _tried(excess, scratch / str(number))


def _tried(excess: Excess, folder: Path) -> Figure:
    folder.mkdir()
    for name, content in excess.files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    # The cap is on address space, of which each thread and each memory pool reserves a lot.
    frugal = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    frugal |= {"ARROW_DEFAULT_MEMORY_POOL": "system"}
    own = {name: text for name, text in os.environ.items() if "BENCHMARK_OPS_" not in name}
    own |= {f"BENCHMARK_OPS_{name}": str(folder / name) for name in ("STORE", "CACHE", "DATA_ROOT")}
    started = time.perf_counter()
    with subprocess.Popen(
        ["timeout", "--kill-after=2", str(CAP_SECONDS), TOOL, *excess.arguments.split()],
        cwd=folder,
        env=own | frugal | {"COLUMNS": "400"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_GIB << 30,) * 2),
    ) as process:
        output = process.communicate()[0]
    seconds, status = time.perf_counter() - started, process.returncode
    is_clear = status in (1, 2) and excess.message in output and "Traceback" not in output
    ending = re.sub(r"\s+", " ", output[-200:])
    outcome = "refused" if is_clear else f"NOT REFUSED CLEARLY (status {status}: {ending})"
    caps = f"caps of {CAP_GIB} GiB and {CAP_SECONDS} s"
    return Figure(excess.name, f"{outcome} in {seconds:.1f} s", caps)


def _suite(**benchmark: object) -> dict[str, object]:
    kind = {} if benchmark.keys() & {"model", "operators", "python"} else {"command": "true"}
    built_in = {"framework": "pytorch"} if benchmark.keys() & {"model", "operators"} else {}
    benchmarks = [{"name": "a", "trials": 1} | kind | benchmark]
    return {"name": "past", "environments": {"default": built_in}, "benchmarks": benchmarks}


def _axes(*sizes: int, names: str = "a b c") -> dict[str, object]:
    return {name: list(range(1, n + 1)) for name, n in zip(names.split(), sizes, strict=False)}


def _nested(levels: int) -> str:
    return "[" * (levels + 1) + "1" + "]" * (levels + 1)


def _suites() -> Iterator[Excess]:
    def plan(name: str, message: str, content: object) -> Excess:
        return Excess(f"suite, {name}", message, "plan suite.yaml", {"suite.yaml": content})

    def pattern(text: str) -> dict[str, object]:
        return _suite(metrics={"a": {"pattern": text}})

    yield plan("bytes", "1 MiB", "#" * (MIB + 1))
    yield plan("depth", "20 levels", _nested(20))
    yield plan("values", "250,000 values", f"[{'1,' * 250_000}]")
    yield plan("expanded bytes", "16 MiB", f"[&a {'x' * (MIB // 2)}, {'*a, ' * 32}]")
    yield plan("cases", "100,000 cases", _suite(matrix=_axes(11, 9091)))
    sweeps = {"params": {"batch_size": "slow"}, "matrix": _axes(1000, 100, names="filters stride")}
    yield plan("cases from sweeps", "100,000 cases", _suite(model="conv2d", **sweeps))
    inputs = [{"data": [size]} for size in range(1, 50_000)]
    yield plan("cases from inputs", "100,000 cases", _suite(operators="all", inputs=inputs))
    yield plan("operator names", "1000 items", _suite(operators=["*"] * 100_000))
    rules = {"include": [{"d": number} for number in range(101)]}
    yield plan("rule matches", "1,000,000 combinations", _suite(matrix=_axes(100, 100) | rules))
    yield plan("a param", "100,000 bytes", _suite(params={"p": "x" * 100_001}))
    repeated = _suite(params={"p": "x" * 100_000}, matrix=_axes(100, 1000))
    yield plan("all cases' params", "64 MiB", repeated)
    yield plan("a pattern's length", "2000 characters", pattern("a" * 2001))
    yield plan("a pattern's group repeats", "100 times", pattern("(?:a){101}"))
    yield plan("a pattern's other repeats", "100,000", pattern(r"\R{99999999}"))


def _data() -> Iterator[Excess]:
    def tar(name: str, content: bytes, size: int) -> bytes:
        member = tarfile.TarInfo(name)
        member.size = size
        return member.tobuf() + content + bytes(2048)

    def stage(name: str, message: str, options: str, files: dict[str, object]) -> Excess:
        return Excess(f"stage, {name}", message, f"stage imagenet {options}", files)

    yield stage("a stand-in", "20000000", "--images 20000001", {})
    Image.new("L", (10, 19)).save(jpeg := io.BytesIO(), "JPEG")
    train: dict[str, object] = {"a.tar": tar("n01_1.JPEG", jpeg.getvalue(), jpeg.tell())}
    yield stage("pixels", "180,000,000 pixels", "--source a.tar --shorter-side 10000", train)
    devkit = {DEVKIT: gzip.compress(tar("meta.mat", b"", 256 * MIB + 1))}
    yield stage("the devkit", "256 MiB", "--source a.tar", train | devkit)


def _trials() -> Iterator[Excess]:
    def run(name: str, message: str, code: str = "", **benchmark: object) -> Excess:
        files = {"suite.yaml": _suite(**benchmark), "mine.py": code}
        return Excess(f"trial, {name}", message, "run suite.yaml", files)

    hook = {"command": "head -c 100001 /dev/zero | tr '\\0' x", "variable": "A"}
    yield run("a hook's variable", "100,000 bytes", before=[hook])
    runaway = {"a": {"pattern": "^(?:a|aa)+$"}}
    yield run("a search", "10 s", command=f"echo {'a' * 80}b", metrics=runaway)
    keys = json.dumps(dict.fromkeys(range(10_001), 1))
    yield run("json_output", "10,000", keys, command="cat mine.py", json_output=[r"(\{.*\})"])
    metrics = "def many(): return dict.fromkeys(range(10_001), 1)"
    yield run("metrics", "10,000 metrics", metrics, python="mine.many")
    methods = "Many = type('Many', (), {f'benchmark_{n}': lambda _: 0 for n in range(10_001)})"
    yield run("methods", "10,000", methods, python="mine.Many")


def _tools() -> Iterator[Excess]:
    def old(name: str, message: str, file: str, content: object, date: str = "2020") -> Excess:
        return Excess(
            f"import, {name}", message, f"import {file} --date {date}-01-01", {file: content}
        )

    def p3(name: str, message: str, content: object, file: str = "tests.json") -> Excess:
        return Excess(f"p3, {name}", message, f"p3 -d -t {file}", {file: content})

    def aws(name: str, message: str, text: str) -> Excess:
        files: dict[str, object] = {"task_config_template.cfg": f"[task]\n{text}"}
        return Excess(f"aws, {name}", message, "aws --task-name task", files)

    spaces = bz2.compress(b" " * MIB)
    table = "| Operator | Inputs | Avg Time (ms) |\n| abs | {} | 1 |\n"
    yield old("bytes", "128 MiB", "old.json.bz2", spaces * 129)
    yield old("depth", "32 levels", "old.json", _nested(32))
    yield old("inputs", "10,000 characters", "old.md", table.format("x" * 10_001))
    yield old("date", "2000 and today", "old.md", table.format("{}"), "1999")

    test = {"test": "simple", "command": "true"}
    yield p3("JSON bytes", "16 MiB", spaces * 17, "tests.json.bz2")
    yield p3("YAML bytes", "1 MiB", "#" * (MIB + 1), "tests.yaml")
    yield p3("depth", "20 levels", _nested(20))
    yield p3("tests", "10,000 tests", [test] * 10_001)
    yield p3("a command", "100,000 bytes", [test | {"command": "x" * 100_001}])
    template = {"test": "simple", "command_template": "%(a)s" * 100_000, "a": "x" * 100_000}
    yield p3("a filled template", "1,000,000 characters", [template])
    common = {"_COMMON_FILE_CONFIG": True, "a": "x" * MIB}
    yield p3("all tests' keys", "128 MiB", [common, *[test] * 9999])
    agents = {f"{number} %(hostname)s": {"start_cmd": "true"} for number in range(10_000)}
    group = {"host_names_key": "nodes", "agents": agents}
    many = test | {"nodes": list(range(10_000)), "metrics_group:a": group}
    yield p3("agents", "1,000 agents", [many])

    yield aws("bytes", "1 MiB", "#" * MIB)
    yield aws("a line", "1,000 spaces", f"a{' ' * (MIB - 100)}b")
    yield aws("lines", "10,000 lines", "a\n" * 500_000)
    task = "command_to_execute = true\nnum_gpus = 0\n"
    yield aws("metrics", "1,000 items", f"{task}metrics = {['a'] * 1001}")


def _series() -> Iterator[Excess]:
    def detect(name: str, message: str, series: int, values: int) -> Excess:
        numbers = ",".join("1" * values)
        lines = "".join(f'{{"id": {n}, "values": [{numbers}]}}\n' for n in range(series))
        return Excess(f"detect, {name}", message, "detect series.jsonl", {"series.jsonl": lines})

    yield detect("a line's bytes", "16 MiB", 1, 8 * MIB)
    yield detect("a series", "100,000", 1, 100_001)
    yield detect("series", "1,000,000 series", 1_000_001, 1)
    yield detect("values", "50,000,000 values", 501, 100_000)
