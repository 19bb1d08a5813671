"""Turns a suite into a DAG. Each task is one call to a step."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, chain

from benchmark_ops.airflow.form import comparison_fields, form_fields
from benchmark_ops.airflow.local_operator import step_task
from benchmark_ops.airflow.tasks import Steps
from benchmark_ops.cluster.settings import Cluster, cluster_from_variables
from benchmark_ops.disk.locations import default_store
from benchmark_ops.errors import BadInput
from benchmark_ops.schema.placement import hosts_of
from benchmark_ops.suite.cases import param_sets
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.loading import find_suite, load_suite

# Each task does what it still can, whatever became of those before it.
_ANYWAY: dict[str, Any] = {"trigger_rule": "all_done"}
_SHARD_NAME = "{{{{ shard_name(run_id, {item}) }}}}"


def benchmark_dag(
    suite: str | Path,
    *,
    store: str | None = None,
    warehouse: str | None = None,
    cluster: Cluster | None = None,
) -> DAG:
    """`suite` is a file or a built-in name. The others default to `BENCHMARK_OPS_*` variables."""
    loaded, steps = _open(suite, store, warehouse, cluster, compares=False)
    about = "Measures the suite's benchmarks, and finds and confirms what changed"
    form = form_fields(loaded, on_cluster=bool(steps.cluster))
    with _dag(steps, loaded.name, about, loaded.schedule, form) as dag:
        measured = _up_to(steps, loaded, "measure")
        profiled, summarized, suspects = map(_plain, (steps.profile, steps.summarize, steps.detect))
        confirmed = _on_shards(steps, loaded, "confirm", suspects)
        closing = map(_plain, (steps.publish, steps.report, steps.verdict))
        chain(measured, profiled, summarized, suspects, confirmed, *closing)
    return dag


def comparison_dag(
    suite: str | Path, *, store: str | None = None, cluster: Cluster | None = None
) -> DAG:
    """To trigger by hand. Its id is the suite's name with `_compare`."""
    loaded, steps = _open(suite, store, None, cluster, compares=True)
    about = "Compares two of the suite's environments on one machine"
    form = comparison_fields(loaded, on_cluster=bool(steps.cluster))
    with _dag(steps, f"{loaded.name}_compare", about, None, form) as dag:
        chain(_up_to(steps, loaded, "compare"), _plain(steps.conclude))
    return dag


def _open(
    suite: str | Path,
    store: str | None,
    warehouse: str | None,
    cluster: Cluster | None,
    compares: bool,
) -> tuple[Suite, Steps]:
    loaded = load_suite(file := find_suite(suite).absolute())
    steps = Steps(
        file, loaded.name, store, warehouse, cluster or cluster_from_variables(), compares
    )
    if steps.cluster and not (store or default_store()).startswith("gs://"):
        raise BadInput("pods share results through the store, so it must be gs://BUCKET/PREFIX")
    return loaded, steps


def _dag(steps: Steps, dag_id: str, about: str, schedule: str | None, form: Any) -> DAG:
    return DAG(
        dag_id=dag_id,
        description=about,
        schedule=schedule,
        start_date=datetime(2025, 1, 1, tzinfo=UTC),
        catchup=False,
        max_active_runs=1,
        params=form,
        user_defined_macros={"shard_name": steps.shard_name},
        tags={"benchmark-ops"},
        # Only a task that died is retried. A benchmark that failed by itself is not.
        default_args={"retries": 2, "retry_delay": timedelta(seconds=30)},
    )


def _plain(step: Any) -> Any:
    return step_task(step, **_ANYWAY)()


def _up_to(steps: Steps, suite: Suite, step: str) -> list[Any]:
    resolved = _step(steps, "resolve", step_task(steps.start)())
    shards, staged = _plain(steps.plan), _step(steps, "stage")
    chain(resolved, shards, staged, last := _on_shards(steps, suite, step, shards))
    return last


def _on_shards(steps: Steps, suite: Suite, step: str, shards: Any) -> list[Any]:
    """`pool_slots` cannot be mapped, so on a cluster each count of GPUs has a task of its own."""
    if not steps.cluster:
        return [_step(steps, step, shards)]
    counts = sorted(
        {b.resources.gpus * hosts_of(p) for b in suite.benchmarks for p in param_sets(b)}
    )
    tasks = []
    for gpus in counts:
        suffix = f"{gpus}_gpu" if gpus else "cpu"
        picking = f"{'suspects' if step == 'confirm' else 'shards'}_{suffix}"
        picked = step_task(steps.shards_with, task_id=picking, **_ANYWAY)(shards, gpus, counts)
        pool = {"pool": steps.cluster.pool, "pool_slots": gpus} if gpus else {}
        tasks.append(_step(steps, step, picked, task_id=f"{step}_{suffix}", **pool))
    return tasks


def _step(steps: Steps, step: str, items: Any = None, **options: Any) -> Any:
    """A pod on a cluster, and else a local process; mapped over `items`, if there are any."""
    options = {"task_id": step, **_ANYWAY, **options}
    if items is not None:
        item = "task.item" if steps.cluster else "task.op_kwargs.item"
        name = "{{{{ {item} }}}}" if step == "resolve" else _SHARD_NAME
        options["map_index_template"] = name.format(item=item)
    if not steps.cluster:
        local = step_task(steps.locally, **options)
        return local(step) if items is None else local.partial(step=step).expand(item=items)

    from benchmark_ops.airflow.group_operator import GroupPodOperator
    from benchmark_ops.airflow.pod_operator import StepPodOperator

    if items is None:
        return StepPodOperator(steps=steps, step=step, **options)
    operator = GroupPodOperator if step in ("measure", "confirm") else StepPodOperator
    return operator.partial(steps=steps, step=step, **options).expand(item=items)
