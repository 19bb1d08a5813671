"""The job of each step that runs in a pod."""

from collections.abc import Callable
from typing import Any

from benchmark_ops.cluster.jobs import Job, MeasureJob, ResolveJob, StageJob
from benchmark_ops.cluster.paired_jobs import BisectJob, CompareJob, ConfirmJob
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.pipeline import steps
from benchmark_ops.storage.runs import Run

JOBS: dict[str, Callable[[Run, Cluster, Any], Job]] = {
    steps.RESOLVE.name: ResolveJob,
    steps.STAGE.name: StageJob,
    steps.MEASURE.name: MeasureJob,
    steps.CONFIRM.name: ConfirmJob,
    steps.BISECT.name: BisectJob,
    steps.COMPARE.name: CompareJob,
}
