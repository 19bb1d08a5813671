"""Nights that go through the real steps, but whose measurements the test makes up."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from benchmark_ops.errors import Regression, StepFailed
from benchmark_ops.pipeline.detect import detect
from benchmark_ops.pipeline.place import take_place
from benchmark_ops.pipeline.publish import publish_run
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.pipeline.verdict import verdict
from benchmark_ops.records import Metric, Options, Plan, Request, Result, Shard
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.open_regressions import open_changes
from benchmark_ops.regressions.records import ConfirmationResult, confirmations, detection_of
from benchmark_ops.regressions.settling import SuspectEvidence
from benchmark_ops.storage.folder_store import FolderStore
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.warehouse import open_warehouse
from benchmark_ops.suite.cases import make_case

SUITE = {"name": "demo", "benchmarks": [{"name": name, "command": "true"} for name in "ab"]}


def case(status="ok", benchmark="a", quarantine=None, **metrics):
    return Result(
        **dict(make_case(benchmark, "default", {})),
        status=status,
        metrics=metrics,
        deciding=[name for name, metric in metrics.items() if metric.role == "primary"],
        quarantine=quarantine,
        artifacts="somewhere",
        seconds=1,
    )


def timed(value, unit="ms", **spec):
    spec = {"better": "lower", "role": "primary", "is_positive": True} | spec
    return case(time=Metric(value=value, unit=unit, **spec))


def verdicts(summary):
    return [change.verdict for change in summary.changes]


class Nights:
    """A day apart, unless a night's clock is `days_off`."""

    def __init__(self, folder):
        self.store = FolderStore(folder / "store")
        self.now = datetime(2026, 1, 1, tzinfo=UTC)
        self.count = 0

    def begin(self, *results, days_off=0, only=(), takes_place=True, confirms=True):
        """Return a run that has measured `results`, and has confirmed its suspects."""
        self.count += 1
        self.now += timedelta(days=1)
        run = Run(self.store, "demo", f"night-{self.count}")
        started, options = self.now + timedelta(days=days_off), Options(only=only)
        request = Request(started=started, suite_file="", suite=SUITE, options=options)
        run.write("request.json", request)
        if takes_place:
            take_place(run)
        shard = Shard(
            name="", environment="default", cases=range(len(results)), predicted_seconds=1
        )
        cases = [make_case(result.benchmark, "default", {}) for result in results]
        unknown = {"predicted_seconds": None, "cases_without_history": 0}
        run.write("plan.json", Plan(suite="demo", cases=cases, shards=[shard], **unknown))
        for result in results:
            run.results(result.id).add(result)
        summarize(run)
        detect(run)
        if not confirms:
            return run
        settlements = defaultdict(dict)
        for suspect in detection_of(run).suspects:
            evidence = SuspectEvidence(suspect, repeats=[suspect.values[-1]] * 16)
            settlements[suspect.change.case_id][evidence.metric] = evidence.settle()
        for case_id in detection_of(run).chosen:
            confirmations(run, case_id).add(ConfirmationResult(settlements=settlements[case_id]))
        return run

    def publish(self, *results, **options):
        return publish_run(self.begin(*results, **options))

    def finish(self, run):
        """Return the run's exit status."""
        publish_run(run)
        try:
            verdict(run, open_warehouse(self.store))
        except Regression:
            return 3
        except StepFailed:
            return 1
        return 0

    def run(self, *results, **options):
        return self.finish(self.begin(*results, **options))

    def steady(self, result, **options):
        for _ in range(8):
            self.publish(result, **options)

    def still_open(self):
        return open_changes(self.store, "demo", History(self.store, "demo").changes)
