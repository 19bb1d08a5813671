"""A suite with a history and, tonight, a regression; and what must hold once a night has ended."""

import json
import os
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmark_ops.storage.sql import build_query
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse
from tests.faults import victim
from tests.history import backfill
from tests.project import command, wait_for
from tests.warm_tool import FORKS

IS_FULL = os.environ.get("FAULTS") == "full"
SEED = os.environ.get("FAULTS_SEED", "0")
SPEEDS = {"slower": 800, "steady": 1000, "reader": 1000}
NIGHTS = 12
TALLY = Counter()


def rounds(short, full):
    return range(full if IS_FULL else short)


def only_in_full(test):
    """Otherwise it is not collected: CI counts a skip as a failure."""
    return test if IS_FULL else None


def draws(*name):
    return random.Random(repr((SEED, name)))


class Ending(NamedTuple):
    status: int
    out: str
    errors: str
    calls: dict


class Night:
    def __init__(self, project):
        self.project = project

    def make_history(self):
        project = self.project
        (project.folder / "data.txt").write_text("1000")
        project.variables["BENCHMARK_OPS_DATA_ROOT"] = str(project.root / "data")
        speed = {"metrics": {"speed": {"pattern": r"speed (\S+)", "better": "higher"}}}
        reads = 'echo reader >> ran; echo speed $(cat "$data_dir/data.txt")'
        project.write(
            command("slower", "echo speed $(cat ../level)", **speed),
            command("steady", "echo steady >> ran; echo speed 1000", **speed),
            command("reader", reads, params={"data": "numbers"}, **speed),
            datasets={"numbers": {"url": "data.txt"}},
        )
        (project.root / "level").write_text("1000")
        ending = self.run("good")
        assert ending.status == 0, ending.errors
        backfill(self.project, "speed", NIGHTS)
        (project.root / "level").write_text(str(SPEEDS["slower"]))
        (self.project.folder / "ran").unlink()

    def keep(self, name):
        shutil.copytree(self.project.store, self.project.root / name)

    def go_back(self, name="history"):
        shutil.rmtree(self.project.store)
        shutil.copytree(self.project.root / name, self.project.store)
        shutil.rmtree(self.project.root / "data", ignore_errors=True)
        (self.project.folder / "ran").unlink(missing_ok=True)

    def begin(self, *arguments, point=None, variables=None):
        """Returns a function that waits for the end. With `point=()` it only counts calls."""
        record = Path(tempfile.mkdtemp(dir=self.project.root))
        variables = os.environ | self.project.variables | (variables or {})
        job = [*map(str, arguments)], variables, record, point
        process = FORKS.Process(target=victim.command, args=job)
        process.start()

        def ending():
            process.join(600)
            process.kill()
            out, errors, calls = (
                file.read_text() if (file := record / name).exists() else ""
                for name in ("out", "errors", "calls")
            )
            assert "Traceback" not in errors, (point, errors)
            return Ending(process.exitcode, out, errors, json.loads(calls or "{}"))

        return ending

    def arguments(self, run_id="tonight"):
        return "run", self.project.file, "--json", "--run-id", run_id

    def run(self, run_id="tonight", **options):
        return self.begin(*self.arguments(run_id), **options)()

    def finished_cases(self):
        files = self.project.store.glob("runs/demo/tonight/results/*/*.json")
        return {json.loads(file.read_text())["benchmark"] for file in files}

    def check_no_process_is_left(self):
        wait_for(lambda: not self.project.processes())

    def resume(self, why, attempts=1):
        ending = self.run()
        assert ending.status == 3, (why, ending.errors)
        assert ending.errors.splitlines()[-1].count(";") == 0, (why, ending.errors)
        summary = json.loads(ending.out)
        told = [(it["benchmark"], it["metric"], it["verdict"]) for it in summary["changes"]]
        assert told == [("slower", "speed", "regression")], why
        self.check_whole("tonight", why, attempts)
        assert len(self.rows("SELECT id FROM changes")) == 1, why
        return summary

    def check_whole(self, run_id, why, attempts=1):
        """Each case has one result and one row, with the right number."""
        self.check_no_process_is_left()
        store = open_store(self.project.variables["BENCHMARK_OPS_STORE"])
        assert len(store.keys(f"runs/demo/{run_id}/results")) == len(SPEEDS) + attempts - 1, why
        rows = self.rows(
            "SELECT r.benchmark, r.status, m.value FROM runs JOIN results AS r USING (run_id) "
            "LEFT JOIN metrics AS m ON m.run_id = r.run_id AND m.case_id = r.case_id "
            f"AND m.name = 'speed' WHERE r.run_id = '{run_id}'"
        )
        assert sorted(rows) == sorted((name, "ok", it) for name, it in SPEEDS.items()), why

    def rows(self, sql):
        variables = self.project.variables
        store = open_store(variables["BENCHMARK_OPS_STORE"])
        warehouse = open_warehouse(store, variables.get("BENCHMARK_OPS_WAREHOUSE"))
        return [tuple(row.values()) for row in warehouse.query(build_query(sql, {})).to_pylist()]
