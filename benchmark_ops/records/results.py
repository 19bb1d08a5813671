"""What measuring or comparing a case showed."""

import operator
from typing import Literal

from pydantic import Field

from benchmark_ops.records.base import Params, Record, Stored
from benchmark_ops.records.explanations import Explanation, FunctionTime
from benchmark_ops.records.metrics import Direction, Metric
from benchmark_ops.records.runs import Case, Commit, Dataset

Status = Literal["ok", "failed", "timeout", "out_of_memory", "gpu_out_of_memory", "lost", "skipped"]
Stop = Literal["trials", "tolerance", "budget"]


class Hardware(Record):
    kind: str  # the part of a series' identity: never the node
    cpu: str
    cpus: float | None = None  # unknown for an imported result
    memory: int | None = None
    gpus: tuple[str, ...] = ()
    driver: str | None = None
    system: str


class Provenance(Record):
    tool: str
    image: str | None = None
    python: str
    packages: dict[str, str]
    lock: str | None = None  # its digest, which tells a wheel that was rebuilt
    commits: dict[str, Commit] = {}
    hardware: Hardware
    variables: dict[str, str]
    records_by_name: bool = False  # whether `variables` were chosen by name, and not by prefix
    settings: Params  # what the framework really had in force


class TrialSamples(Record):
    values: dict[str, float]
    build_time: float = 0
    step_times: tuple[float, ...] = ()  # warm-up included
    warmup_steps: int = 0
    backward_times: tuple[float, ...] = ()  # an operator's; its `step_times` are forward


class Samples(Stored):
    trials: tuple[TrialSamples, ...]


class TelemetrySample(Record):
    seconds: float  # since the case began
    trial: int
    values: dict[str, float | None]
    flags: tuple[str, ...] = ()


class Telemetry(Stored):
    samples: tuple[TelemetrySample, ...]


class Reading(Record):
    mean: float
    max: float


class Control(Record):
    """How the machine was while a case was measured."""

    compute: float  # the seconds of a fixed loop
    memory: float  # the seconds of a fixed pass over memory
    handover: float = 0  # the seconds of writing what another core has cached; 0 on one core
    busy_cores: float  # that other work took
    idle_cores: float


class Result(Case, Stored):
    status: Status
    cause: str | None = None
    attempt: int = 1
    trials: int = 0
    stopped_by: Stop | None = None
    metrics: dict[str, Metric] = {}
    deciding: tuple[str, ...] = ()  # the metrics that it is measured for
    telemetry: dict[str, Reading | None] = {}
    flags: tuple[str, ...] = ()  # "shared", or "throttled: REASON"
    notes: tuple[str, ...] = ()
    seconds: float | None = None  # spent on its trials
    setup_seconds: float = 0  # and on starting their parent, reading the control and the like
    price_per_hour: float | None = None  # of all its hosts
    node: str | None = None
    control: Control | None = None
    gpus: int = 0
    framework: str | None = None
    model: str | None = None
    version: str = "1"
    owner: str | None = None
    quarantine: str | None = None  # who set it aside, why, and until when
    labels: dict[str, str] = {}
    dataset: Dataset | None = None
    provenance: Provenance | None = None
    artifacts: str | None = None  # the store folder with its log, samples and trace

    @property
    def main_metric(self) -> str | None:
        """The metric to show where there is room for only one."""
        names = [name for name in (*self.deciding, *self.metrics) if name in self.metrics]
        return next((name for name in names if self.metrics[name].value is not None), None)

    @property
    def hardware(self) -> str | None:
        """Its kind of machine. An imported result may have a commit, and no hardware."""
        if not self.provenance:
            return None
        return self.provenance.hardware.kind or None

    @property
    def seconds_per_trial(self) -> float:
        return (self.seconds or 0) / max(self.trials, 1)

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "skipped")


class Capture(Stored):
    """The profiled pass over a case: how to read its trace, or why there is none."""

    steps: int = 0
    kernel_categories: tuple[str, ...] = ()  # without any, it has no trace
    functions: tuple[FunctionTime, ...] = ()
    seconds: float = 0
    error: str | None = None


class Kernel(Record):
    name: str
    seconds: float  # in one step, without the kernels that it calls
    calls: float  # in one step
    share: float


class Profile(Stored):
    trace: str | None = None
    kernels: tuple[Kernel, ...] = ()
    functions: tuple[FunctionTime, ...] = ()
    seconds: float = 0
    error: str | None = None


class ProfiledResult(Result):
    profile: Profile | None = None
    confirm_seconds: float = 0
    bisect_seconds: float = 0

    @property
    def machine_seconds(self) -> float | None:
        """What measuring and profiling it took."""
        profiling = self.profile.seconds if self.profile else 0
        return self.seconds and self.seconds + self.setup_seconds + profiling


class Comparison(Explanation, Case):
    """One metric of a case, in two environments. `environment` is the baseline."""

    candidate: str
    metric: str | None = None
    unit: str | None = None
    better: Direction | None = None
    verdict: Literal[
        "regression", "improvement", "different", "same", "inconclusive", "failed", "skipped"
    ]
    cause: str | None = None
    ratio: float | None = None  # candidate / baseline
    low: float | None = None
    high: float | None = None
    margin: float | None = None  # within which they count as the same
    baseline_value: float | None = None
    candidate_value: float | None = None
    turns: Literal["steps", "trials"] | None = None
    pairs: tuple[tuple[float, float], ...] = ()  # each pair of trials' values, the baseline's first
    seconds: float = 0
    is_secondary: bool = False  # the case is not measured for it, and only uses it on the way
    # It was skipped by its own code, or only one side has it.
    is_expected: bool = Field(default=False, exclude_if=operator.not_)

    @property
    def has_changed(self) -> bool:
        return self.verdict in ("regression", "improvement", "different")


class Comparisons(Stored):
    comparisons: tuple[Comparison, ...]
    seconds: float = 0  # of machine time, in this attempt and all before it
