"""What a suite file may hold. The docstrings are the help that editors show."""

import copy
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    create_model,
    field_validator,
    model_validator,
)

from benchmark_ops.errors import suggest
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.kinds.registry import FIELDS, AnyBenchmark
from benchmark_ops.records import Case
from benchmark_ops.schema.common_keys import SMALLEST_CHANGE, CommonKeys, Price
from benchmark_ops.schema.datasets import DatasetSource
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT, Environment
from benchmark_ops.schema.fields import (
    ONE_OR_MORE,
    Duration,
    Fraction,
    Function,
    Identifier,
    Invalid,
    Name,
    Section,
    Text,
)
from benchmark_ops.schema.placement import hosts_of
from benchmark_ops.schema.pods import Pod


class Suite(Section):
    name: Identifier
    """Also the id of the suite's DAG."""
    schedule: str | None = None
    """When the DAG runs, as a cron expression in UTC."""
    labels: dict[Name, Text] = {}
    pod: Pod | None = None
    """For every pod. An environment's and then a benchmark's `pod` are merged over it."""
    environments: dict[Name, Environment] = {}
    datasets: dict[Name, DatasetSource] = {}
    benchmarks: Annotated[list[AnyBenchmark], Field(min_length=1)]
    smallest_change: Fraction = SMALLEST_CHANGE
    """The least change that is worth telling. A benchmark or a metric may have its own."""
    confirm_budget: Duration | Literal[0] | None = None
    """Machine time for pairing builds and measuring suspects again. The default fits the run."""
    culprit_budget: Duration | Literal[0] | None = None
    """Machine time for finding regressions' culprits. By default 30 minutes, or half the run."""
    price_per_hour: Price | None = None
    """What an hour of one host costs, in any currency, for the query `machine_time`."""
    uploads: Annotated[list[Function], ONE_OR_MORE] = []
    """Functions, as module.function, that get each run's summary."""

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        from croniter import croniter

        if not croniter.is_valid(schedule):
            raise ValueError(f"{schedule!r} is not a cron expression, such as '0 2 * * *'")
        return schedule

    @cached_property
    def benchmarks_by_name(self) -> dict[str, Benchmark]:
        return {benchmark.name: benchmark for benchmark in self.benchmarks}

    @cached_property
    def available_environments(self) -> dict[str, Environment]:
        """The declared `environments`, and the default one that every suite has."""
        return {DEFAULT_ENVIRONMENT: Environment(), **self.environments}

    def benchmark_of(self, case: Case) -> Benchmark:
        return self.benchmarks_by_name[case.benchmark]

    def price_of(self, case: Case) -> float | None:
        """Return what an hour of all the case's hosts costs."""
        price = self.benchmark_of(case).price_per_hour
        if price is None:
            price = self.price_per_hour
        return price and price * hosts_of(case.params)

    @model_validator(mode="after")
    def _hand_down_smallest_change(self) -> Self:
        if "smallest_change" in self.model_fields_set:
            inherited = {"smallest_change": self.smallest_change}
            for position, benchmark in enumerate(self.benchmarks):
                if "smallest_change" not in benchmark.model_fields_set:
                    self.benchmarks[position] = benchmark.model_copy(update=inherited)
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        seen = set()
        heirs: dict[str, Benchmark] = {}
        for position, benchmark in enumerate(self.benchmarks):
            here = ("benchmarks", position)
            if benchmark.name in seen:
                raise Invalid([*here, "name"], f"duplicate benchmark name {benchmark.name!r}")
            seen.add(benchmark.name)
            for former in benchmark.formerly:
                is_other = former.name != benchmark.name or not former.params
                if former.name in self.benchmarks_by_name and is_other:
                    cause = f"the suite still has a benchmark {former.name!r}; free it a run before"
                    raise Invalid([*here, "formerly"], cause)
                if former.name and heirs.setdefault(former.name, benchmark) is not benchmark:
                    cause = f"{heirs[former.name].name!r} was formerly {former.name!r} too"
                    raise Invalid([*here, "formerly"], cause)
            for name in benchmark.environment:
                if name not in self.available_environments:
                    cause = f"unknown environment {name!r}; {suggest(name, self.environments)}"
                    raise Invalid([*here, "environment"], cause)
                if benchmark.IS_BUILT_IN and not self.available_environments[name].framework:
                    cause = f"this needs an environment with a `framework`; {name!r} has none"
                    raise Invalid([*here, "environment"], cause)
        return self


def json_schema() -> dict[str, Any]:
    """Return the schema for editors. In it, one kind of benchmark has the keys of all kinds."""
    own_keys: dict[str, Any] = {}
    for key, field in FIELDS.items():
        if key not in CommonKeys.model_fields:
            optional = copy.copy(field)
            if field.is_required():
                optional.default = None
            own_keys[key] = (field.annotation, optional)
    benchmark = create_model("Benchmark", __base__=CommonKeys, **own_keys)
    benchmarks = (list[benchmark], Field(min_length=1))
    return create_model("Suite", __base__=Suite, benchmarks=benchmarks).model_json_schema()
