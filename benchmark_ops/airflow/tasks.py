"""The DAG's tasks. They import the steps when they run, so that parsing a DAG file stays quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException
from airflow.sdk import get_current_context

from benchmark_ops.airflow.form import comparison_from, options_from
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.errors import BadInput, StepFailed, suggest
from benchmark_ops.pipeline.steps import COMPARISON, NIGHT, STEPS, Step
from benchmark_ops.records import Shard
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse

if TYPE_CHECKING:
    from benchmark_ops.cluster.jobs import Job


@dataclass(frozen=True)
class Tasks:
    suite_file: Path
    suite_name: str
    store: str | None
    warehouse: str | None
    cluster: Cluster | None
    compares: bool = False

    @property
    def steps(self) -> tuple[Step, ...]:
        return COMPARISON if self.compares else NIGHT

    def start(self) -> Any:
        from benchmark_ops.cluster.preflight import start_on_cluster
        from benchmark_ops.pipeline.place import take_place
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
            return self._for_later_steps(started, "start", None)

    def run_step(self, step: str, item: Any = None) -> Any:
        """Take a step in this process."""
        with self.task(step, item) as run:
            more = {}
            if STEPS[step].uses_warehouse:
                more["warehouse"] = open_warehouse(run.store, self.warehouse)
            returned = STEPS[step].call(run, item, **more)
            return self._for_later_steps(run, step, returned)

    def shards_with(self, shards: list[int] | None, gpus: int, counts: list[int]) -> list[int]:
        """An override can ask for a count that has no task, and then goes to the next larger."""
        with self._run() as run:
            numbers = []
            for number in shards or []:
                benchmark = run.suite.benchmark_of(run.plan.cases_of(number)[0])
                needed = benchmark.resources.gpus * run.plan.shards[number].hosts
                if gpus == next((count for count in counts if count >= needed), counts[-1]):
                    numbers.append(number)
            return numbers

    def job(self, run: Run, step: str, item: Any) -> "Job":
        from benchmark_ops.cluster.job_table import JOBS

        assert self.cluster
        return JOBS[step](run, self.cluster, item)

    @contextmanager
    def task(self, step: str, item: Any, is_resuming: bool = False) -> Iterator[Run]:
        """Clearing such a task retries what failed in it, and a failure turns it red."""
        with self._run() as run:
            if not is_resuming and _was_cleared():
                for failure in STEPS[step].failures_in(run, item):
                    failure.attempts.ask_for_another()
            yield run
            if failures := STEPS[step].failures_in(run, item):
                raise StepFailed(f"{len(failures)} failed; {failures[0].cause}")

    def shard_name(self, run_id: str, shard: int) -> str:
        """What the UI shows for a mapped task."""
        return self._shard(run_id, shard).name[:250]

    def hosts_of(self, run_id: str, shard: int) -> int:
        return self._shard(run_id, shard).hosts

    def case_ids(self, run_id: str, shard: int) -> list[str]:
        plan = Run(open_store(self.store), self.suite_name, run_id).plan
        return [case.id for case in plan.cases_of(shard)]

    def _for_later_steps(self, run: Run, name: str, returned: object) -> Any:
        """Return a task's value: the items that are known after it, or else its text."""
        for step in self.steps:
            if step.items and step.items.known_after == name:
                return step.items.of(run)
        return returned if isinstance(returned, str) else None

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
