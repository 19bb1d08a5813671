"""The DAG's tasks. They import the steps when they run, so that parsing a DAG file stays quick."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException
from airflow.sdk import get_current_context

from benchmark_ops.airflow.form import comparison_from, options_from
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.errors import BadInput, StepFailed, suggest
from benchmark_ops.records import Shard
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse

if TYPE_CHECKING:
    from benchmark_ops.cluster.jobs import Job


@dataclass(frozen=True)
class Steps:
    suite_file: Path
    suite_name: str
    store: str | None
    warehouse: str | None
    cluster: Cluster | None
    compares: bool = False

    def start(self) -> list[str]:
        from benchmark_ops.cluster.preflight import start_on_cluster
        from benchmark_ops.pipeline.place import take_place
        from benchmark_ops.pipeline.resolve import environments_of
        from benchmark_ops.pipeline.start import start

        with self._run() as run:
            answers, fields = get_current_context()["params"], get_current_context()["dag"].params
            for key in answers.keys() - set(fields):  # Airflow lets these through
                raise BadInput(f"the form has no field {key!r}; {suggest(key, fields)}")
            options = comparison_from(answers) if self.compares else options_from(answers)
            begin = start_on_cluster if self.cluster else start
            started = begin(run.store, self.suite_file, options, run.id)
            if not self.compares:
                take_place(started)
            return environments_of(started)

    def plan(self) -> list[int]:
        """Returns the shards to measure or to compare."""
        from benchmark_ops.pipeline.compare import shards_to_compare
        from benchmark_ops.pipeline.plan import plan

        with self._run() as run:
            numbers = list(range(len(plan(run).shards)))
            return shards_to_compare(run) if self.compares else numbers

    def detect(self) -> list[int]:
        """Returns the shards that have suspects."""
        from benchmark_ops.pipeline.confirm import shards_to_confirm
        from benchmark_ops.pipeline.detect import detect
        from benchmark_ops.pipeline.publish import mending_summaries

        with self._run() as run:
            mending_summaries(run.store, lambda: detect(run))
            return shards_to_confirm(run)

    def shards_with(self, shards: list[int] | None, gpus: int, counts: list[int]) -> list[int]:
        """An override can ask for a count that has no task, and then goes to the next larger."""
        with self._run() as run:
            numbers = []
            for number in shards or []:
                each = run.suite.benchmarks_by_name[
                    run.plan.cases_of(number)[0].benchmark
                ].resources.gpus
                needed = each * run.plan.shards[number].hosts
                if gpus == next((count for count in counts if count >= needed), counts[-1]):
                    numbers.append(number)
            return numbers

    def locally(self, step: str, item: Any = None) -> None:
        """A step that on a cluster is a pod."""
        function = getattr(importlib.import_module(f"benchmark_ops.pipeline.{step}"), step)
        with self.task(step, item) as run:
            function(run, *([] if item is None else [item]))

    def job(self, run: Run, step: str, item: Any) -> "Job":
        from benchmark_ops.cluster.jobs import MeasureJob, ResolveJob, StageJob
        from benchmark_ops.cluster.paired_jobs import CompareJob, ConfirmJob

        assert self.cluster
        if step == "stage":
            return StageJob(run, self.cluster)
        jobs: dict[str, Callable[[Run, Cluster, Any], Job]] = {
            "resolve": ResolveJob,
            "measure": MeasureJob,
            "confirm": ConfirmJob,
            "compare": CompareJob,
        }
        return jobs[step](run, self.cluster, item)

    @contextmanager
    def task(self, step: str, item: Any, is_resuming: bool = False) -> Iterator[Run]:
        """Clearing such a task retries what failed in it, and a failure turns it red."""
        from benchmark_ops.pipeline.retry import failures

        with self._run() as run:
            if not is_resuming and _was_cleared():
                for attempts, _ in failures(run, step, item):
                    attempts.ask_for_another()
            yield run
            if causes := [cause for _, cause in failures(run, step, item)]:
                raise StepFailed(f"{len(causes)} failed; {causes[0]}")

    def profile(self) -> None:
        from benchmark_ops.pipeline.profile import profile

        with self._run() as run:
            profile(run)

    def summarize(self) -> None:
        from benchmark_ops.pipeline.summarize import summarize

        with self._run() as run:
            summarize(run)

    def publish(self) -> None:
        from benchmark_ops.pipeline.publish import publish, summarize_and_publish

        with self._run() as run:  # summarized again, now with its changes
            summary = summarize_and_publish(run)
            publish(run.store, summary, open_warehouse(run.store, self.warehouse))

    def report(self) -> str:
        from benchmark_ops.pipeline.report import report

        with self._run() as run:
            return report(run)

    def verdict(self) -> None:
        from benchmark_ops.pipeline.verdict import verdict

        with self._run() as run:
            verdict(run, open_warehouse(run.store, self.warehouse))

    def conclude(self) -> str:
        """The Markdown is in the log and the store, and if all is well it is the return value."""
        from benchmark_ops.pipeline.compare import comparisons_of, judge_comparisons
        from benchmark_ops.report.comparisons import as_markdown

        with self._run() as run:
            print(markdown := as_markdown(comparisons := comparisons_of(run)))
            run.store.create(f"{run.folder}/comparison.md", markdown.encode())
            judge_comparisons(comparisons)
            return markdown

    def shard_name(self, run_id: str, shard: int) -> str:
        """What the UI shows for a mapped task."""
        return self._shard(run_id, shard).name[:250]

    def hosts_of(self, run_id: str, shard: int) -> int:
        return self._shard(run_id, shard).hosts

    def case_ids(self, run_id: str, shard: int) -> list[str]:
        plan = Run(open_store(self.store), self.suite_name, run_id).plan
        return [case.id for case in plan.cases_of(shard)]

    def _shard(self, run_id: str, shard: int) -> Shard:
        return Run(open_store(self.store), self.suite_name, run_id).plan.shards[shard]

    @contextmanager
    def _run(self) -> Iterator[Run]:
        try:
            yield Run(open_store(self.store), self.suite_name, get_current_context()["run_id"])
        except (BadInput, StepFailed) as error:
            raise AirflowFailException(str(error)) from None  # trying again would not help


def _was_cleared() -> bool:
    """Whether this is the first try since someone cleared the task, as opposed to a retry.

    Clearing sets `max_tries` to the tries so far plus the task's `retries`.
    """
    context = get_current_context()
    tries_before = (context["ti"].max_tries or 0) - (context["task"].retries or 0)
    return tries_before > 0 and context["ti"].try_number == tries_before + 1
