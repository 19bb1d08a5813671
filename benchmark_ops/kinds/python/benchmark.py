"""The suite keys of a `python` benchmark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from pydantic import Field

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.kinds.python.keys import ClassOptions, Target
from benchmark_ops.records import Case, Listing, Params, Result
from benchmark_ops.schema.datasets import DatasetSource, source_in
from benchmark_ops.schema.fields import Count, Invalid
from benchmark_ops.schema.placement import placement_of
from benchmark_ops.worker.python.targets import FILTER

if TYPE_CHECKING:
    from benchmark_ops.runtime.case_setup import CaseSetup
    from benchmark_ops.runtime.runner import Runner
    from benchmark_ops.runtime.worker_pool import WorkerPool


class PythonBenchmark(Benchmark):
    KEY = "python"
    NEEDS_LISTING = True

    python: Target
    """module.function, module.Class, module.Class.method or module.Class.filter:REGEX."""
    perfzero: ClassOptions = Field(default_factory=ClassOptions)
    steps: Count | None = None
    """The fewest steady steps in a trial."""

    def check_params(self, params: Params, datasets: Mapping[str, DatasetSource]) -> None:
        if "method" in params and (self.perfzero.methods or FILTER in self.python):
            cause = "`method` names a class's method, so no constructor can take it"
            raise Invalid(["method"], cause)
        placement = placement_of(params, has_data=source_in(datasets, params) is not None)
        if placement.ranks > 1:
            key = "hosts" if placement.hosts > 1 else "processes_per_host"
            raise Invalid([key], "several processes are for models and commands")

    @classmethod
    def list_cases(
        cls, pool: "WorkerPool", wanted: list[tuple[Self, Params]]
    ) -> dict[str, Listing]:
        from benchmark_ops.kinds.python.listing import list_benchmarks

        return list_benchmarks(pool, wanted)

    def listed_params(self, params: Params, listing: Listing | None) -> list[Params]:
        """Each method is a case. A class that could not be listed stays one."""
        methods = listing.methods if listing else self.perfzero.methods
        if not methods or "method" in params:
            return [params]
        return [{"method": method, **params} for method in methods]

    def shard_name(self, case: Case) -> str:
        if "method" in case.params:
            return f"{self.name}.{case.params['method']}"
        return self.name

    def open(self, setup: "CaseSetup") -> "Runner":
        from benchmark_ops.kinds.python.runner import PythonRunner

        return PythonRunner(self, setup)

    def for_extra_trials(self) -> Self:
        options = self.perfzero.model_copy(update={"output_dir": None, "execution_id": None})
        return super().for_extra_trials().model_copy(update={"perfzero": options})

    def wants_trace(self, result: Result) -> bool:
        return "step_time" in result.metrics or bool(self.perfzero.profiler_windows)

    def wants_call_profile(self, result: Result) -> bool:
        return self.may_run_once_more(result)
