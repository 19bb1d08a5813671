"""What a trial measures: the interface that commands, models and Python benchmarks share."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from benchmark_ops.measure.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.measure.processes.trial import Rig, Trial
from benchmark_ops.metrics.standard import MAIN_TIME
from benchmark_ops.records import Case, Dataset, Listing, MetricSpec, Params, TrialSamples
from benchmark_ops.suite.params import as_variables
from benchmark_ops.suite.placement import Placement, placement_of
from benchmark_ops.suite.schema import Benchmark, Environment

# What a subject leaves in this folder of its rig's scratch is stored with the case.
KEPT = "kept"


class Parent(NamedTuple):
    """The warm parent that a subject's trials are forked from."""

    imports: tuple[str, ...] = ()  # a framework or "", and then modules
    variables: dict[str, str] = {}


@dataclass(frozen=True)
class Observation:
    """What one trial showed."""

    samples: TrialSamples
    # For each value, in the order to show them. One that states no `better` gets it from its name.
    specs: dict[str, MetricSpec] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)  # why a metric cannot be had here
    lowest_hits: dict[str, float] = field(default_factory=dict)  # where a value is of several
    wall_time_as_primary: MetricSpec = MAIN_TIME  # for a case that reports nothing else
    missing: dict[str, str] = field(default_factory=dict)  # metrics that fail the case, and why
    settings: Params = field(default_factory=dict)
    note: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    broken_bounds: tuple[str, ...] = ()  # those that the benchmark itself set


@dataclass(frozen=True)
class Setting:
    """A case, with all that was prepared for it."""

    benchmark: Benchmark
    environment: Environment
    case: Case
    hosts: Hosts = field(default_factory=lambda: MpiHosts([]))
    dataset: Dataset | None = None
    weights: Dataset | None = None
    mounts: tuple[str, ...] = ()
    folder: Path = Path()  # the suite's
    listing: Listing | None = None

    @property
    def placement(self) -> Placement:
        return placement_of(self.case.params, has_data=self.dataset is not None)

    def data_folders(self) -> list[str]:
        """The data set, through each of its mounts."""
        if not self.dataset:
            return []
        name = Path(self.dataset.path).name
        return [str(Path(mount, name)) for mount in self.mounts] or [self.dataset.path]

    def variables(self) -> dict[str, str]:
        """What a command, a hook or a monitor gets."""
        variables = as_variables(self.benchmark, self.case.params)
        if variables.keys() & {"hosts", "processes_per_host"}:  # a launcher sets them for several
            variables |= {
                "RANK": "0",
                "LOCAL_RANK": "0",
                "WORLD_SIZE": "1",
                "MASTER_ADDR": "127.0.0.1",
            }
        return variables | ({"data_dir": self.data_folders()[0]} if self.dataset else {})


class Subject(Protocol):
    parent: Parent
    gpus: range  # which of the visible ones it uses

    def prepare(self, rig: Rig) -> None:
        """What must be done once before the trials, outside their budget."""

    def restart(self) -> None:
        """Make the next trial measure again what only a first one does, such as compiling."""

    def run_trial(self, rig: Rig) -> Observation: ...


@runtime_checkable
class Stepper(Subject, Protocol):
    """One whose trials can take a few steps at a time."""

    def ready_trial(self, rig: Rig) -> AbstractContextManager[Trial]: ...

    def speeds(self, step_time: float) -> Observation:
        """Return the metrics that follow from a step's time."""
