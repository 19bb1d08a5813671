"""Each kind of benchmark through `run` at its defaults, beside the time that its trials take."""

import json
from collections.abc import Iterator
from pathlib import Path

from perf import Figure
from perf._nights import Json, run_night
from perf.serving import PROGRAM

WORK = "sorted(range(20_000), key=str)"
CASES = 10  # of each kind that lists its own
FILES = {
    "own.py": f"def work():\n    return lambda: {WORK}\n",
    "for_asv/__init__.py": "",
    "for_asv/cases.py": f"def time_work(n):\n    {WORK}\ntime_work.params = [*range({CASES})]\n",
    "test_work.py": f"""
import pytest

@pytest.mark.parametrize("n", range({CASES}))
def test_work(benchmark, n):
    benchmark(lambda: {WORK})
""",
}
IN_PYTORCH = {"environment": "pytorch"}
BENCHMARKS: dict[str, Json] = {
    "a command": {"command": f"python -c '{WORK}'"},
    "a Python function": {"python": "own.work"},
    "asv": {"asv": "for_asv", "environment": "harnesses"},
    "pytest": {"pytest": "test_work.py", "environment": "harnesses"},
    "a model": {"model": "resnet18", "params": {"mode": "infer", "batch_size": 2}, **IN_PYTORCH},
    "operators": {"operators": "activation", **IN_PYTORCH},
    "requests": {
        "requests": "chat",
        "server": {"command": f'{PROGRAM} "$port" ttft=0.01 tpot=0.001'},
    },
}


def figures(scratch: Path) -> Iterator[Figure]:
    from tests.project import supplied

    for number, (title, benchmark) in enumerate(BENCHMARKS.items()):
        folder, store = scratch / f"suite-{number}", scratch / f"store-{number}"
        (folder / "for_asv").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(text)
        suite: Json = {"name": "s", "benchmarks": [{"name": "b", **benchmark}]}
        if "environment" in benchmark:
            suite["environments"] = supplied(benchmark["environment"])
        (folder / "suite.yaml").write_text(json.dumps(suite))
        first, second = (run_night(folder / "suite.yaml", store) for _ in range(2))
        results = second.summary["results"]
        in_trials = sum(result["seconds"] for result in results)
        yield Figure(
            f"{title}, {len(results)} cases",
            f"{first.seconds:.1f} s on the first night, and {second.seconds:.1f} s on the second",
            f"{in_trials:.1f} s of the second are its trials",
        )
