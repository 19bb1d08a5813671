"""The DAG's tasks. They import the steps when they run, so that parsing a DAG file stays quick."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException
from airflow.sdk import get_current_context

from benchmark_ops.airflow.clearing import retry_failures, was_cleared
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.digests import short_digest
from benchmark_ops.errors import BadInput, StepFailed
from benchmark_ops.pipeline.steps import COMPARISON, NIGHT, STEPS, Step
from benchmark_ops.records import Shard
from benchmark_ops.storage.runs import Run
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse

if TYPE_CHECKING:
    from benchmark_ops.cluster.jobs import Job

log = logging.getLogger(__name__)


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
        from benchmark_ops.airflow.answers import checked_options
        from benchmark_ops.cluster.preflight import start_on_cluster
        from benchmark_ops.pipeline.place import take_place
        from benchmark_ops.pipeline.start import start

        with self._run() as run:
            context = get_current_context()
            fields = context["dag"].params
            defaults = {name: fields[name] for name in fields}
            options = checked_options(self.suite_file, context["params"], defaults, self.compares)
            _claim(run)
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
            self._check_started(None)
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
            if not is_resuming:
                self._check_started(step)
                if was_cleared():
                    retry_failures(run, self.suite_file, STEPS[step], item)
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

    def _check_started(self, step: str | None) -> None:
        """Each task runs whatever became of the others, but without `start` there is no run."""
        if get_current_context()["ti"].xcom_pull(task_ids="start") is not None:
            return
        cause = "nothing was run, since the task `start` failed: see its log"
        if step == self.steps[-1].name:  # which decides the run's colour
            raise AirflowFailException(cause)
        raise AirflowSkipException(cause)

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


def _claim(run: Run) -> None:
    """Raise `BadInput` if the store has another run of this id, which would pass for ours."""
    context = get_current_context()
    own = short_digest([context["dag"].dag_id, context["dag_run"].run_after.isoformat()])
    mark = f"{run.folder}/dag_runs/{own}"
    if not run.exists("request.json"):
        run.store.create(mark, b"")
    elif context["ti"].try_number == 1 or not run.store.exists(mark):
        taken = f"{run.store.address} already has a run {run.id} of {run.suite_name}"
        raise BadInput(f"{taken}, from another DAG run or a command: trigger one with a new run id")


def repeat_cause(context: Any) -> None:
    """A failed task's log opens at its end, where Airflow's traceback would else be."""
    if error := context.get("exception"):
        log.info("::endgroup::")  # Airflow folds away all that follows a task's own work
        log.error("%s", error)
        log.info("::group::Clean-up")
