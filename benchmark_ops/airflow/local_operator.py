"""`@task` for a method of `Tasks`, with a link to the results."""

from typing import Any

from airflow.providers.standard.decorators.python import _PythonDecoratedOperator
from airflow.sdk.bases.decorator import task_decorator_factory

from benchmark_ops.airflow.links import ResultsLink


class StepOperator(_PythonDecoratedOperator):
    # On the class, since that is where a mapped task looks.
    operator_extra_links = (ResultsLink(),)

    @property
    def tasks(self) -> Any:
        return self.python_callable.__self__  # type: ignore[attr-defined]

    @property
    def step(self) -> Any:
        return self.op_kwargs.get("step")

    @property
    def item(self) -> Any:
        return self.op_kwargs.get("item")


def step_task(method: Any, **options: Any) -> Any:
    return task_decorator_factory(method, decorated_operator_class=StepOperator, **options)
