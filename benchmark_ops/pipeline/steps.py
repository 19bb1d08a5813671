"""The one table of steps, which the local order, the DAG, pods and retries all read.

Functions are named, and imported when they are called, so that parsing a DAG stays quick.
"""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from benchmark_ops.pipeline.failures import Failure
    from benchmark_ops.storage.runs import Run


def _function(name: str) -> Any:
    return pkgutil.resolve_name(f"benchmark_ops.pipeline.{name}")


@dataclass(frozen=True)
class Items:
    """What a step is done for, one at a time."""

    kind: Literal["environment", "shard"]
    function: str  # of the run
    known_after: str  # the name of an earlier step

    def of(self, run: "Run") -> list[Any]:
        return list(_function(self.function)(run))


@dataclass(frozen=True)
class Step:
    name: str
    function: str  # of the run, and of an item if the step has `items`
    items: Items | None = None
    failures: str | None = None  # of the same; what it finds is tried again on request
    unfinished: str | None = None  # with this, the run goes on if the step breaks, and then fails
    reads_history: bool = False  # so it may come upon another run's damaged summary
    uses_warehouse: bool = False
    in_pod: bool = False  # on a cluster
    spans_hosts: bool = False  # and there it may need several pods at once

    def call(self, run: "Run", item: Any = None, **more: Any) -> Any:
        arguments = self._arguments(run, item)
        if not self.reads_history:
            return _function(self.function)(*arguments, **more)
        from benchmark_ops.pipeline.publish import mending_summaries

        return mending_summaries(run.store, lambda: _function(self.function)(*arguments, **more))

    def all_items(self, run: "Run") -> list[Any]:
        """Return an item for each call that the step takes. One that has no `items` takes None."""
        return self.items.of(run) if self.items else [None]

    def failures_in(self, run: "Run", item: Any = None) -> list["Failure"]:
        if not self.failures:
            return []
        return list(_function(self.failures)(*self._arguments(run, item)))

    def unfinished_in(self, run: "Run") -> list[str]:
        """Return what the step has left undone, in words."""
        return list(_function(self.unfinished)(run)) if self.unfinished else []

    def _arguments(self, run: "Run", item: Any) -> tuple[Any, ...]:
        return (run, item) if self.items else (run,)


RESOLVE = Step(
    "resolve",
    "resolve:resolve",
    Items("environment", "resolve:environments_of", known_after="start"),
    failures="failures:of_resolve",
    in_pod=True,
)
PLAN = Step("plan", "plan:plan")
STAGE = Step("stage", "stage:stage", failures="failures:of_stage", in_pod=True)
MEASURE = Step(
    "measure",
    "measure:measure",
    Items("shard", "plan:all_shards", known_after="plan"),
    failures="failures:of_measure",
    in_pod=True,
    spans_hosts=True,
)
PROFILE = Step("profile", "profile:profile", unfinished="failures:unfinished_profile")
SUMMARIZE = Step("summarize", "summarize:write_draft")
DETECT = Step(
    "detect", "detect:detect", unfinished="failures:unfinished_detect", reads_history=True
)
CONFIRM = Step(
    "confirm",
    "confirm:confirm",
    Items("shard", "confirm:shards_to_confirm", known_after="detect"),
    failures="failures:of_confirm",
    unfinished="failures:unfinished_confirm",
    reads_history=True,
    in_pod=True,
    spans_hosts=True,
)
GROUP = Step("group", "group:group", unfinished="failures:unfinished_group", reads_history=True)
BISECT = Step(
    "bisect",
    "bisect:bisect",
    Items("shard", "group:shards_to_bisect", known_after="group"),
    unfinished="failures:unfinished_bisect",
    reads_history=True,
    in_pod=True,
    spans_hosts=True,
)
PUBLISH = Step("publish", "publish:publish_run", uses_warehouse=True)
REPORT = Step("report", "report:report")
VERDICT = Step("verdict", "verdict:verdict", uses_warehouse=True)
COMPARE = Step(
    "compare",
    "compare:compare",
    Items("shard", "compare:shards_to_compare", known_after="plan"),
    failures="failures:of_compare",
    in_pod=True,
)
CONCLUDE = Step("conclude", "conclude:conclude")

# Each run begins with `start`, which makes the run that these are functions of.
PREPARING = (RESOLVE, PLAN, STAGE)
MEASURING = (MEASURE, PROFILE)
JUDGING = (SUMMARIZE, DETECT, CONFIRM, GROUP, BISECT, PUBLISH)
NIGHT = (*PREPARING, *MEASURING, *JUDGING, REPORT, VERDICT)
COMPARISON = (*PREPARING, COMPARE, CONCLUDE)

STEPS = {step.name: step for step in (*NIGHT, *COMPARISON)}
