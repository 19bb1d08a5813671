"""What a runner is given."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark_ops.records import Case, Dataset, Listing
from benchmark_ops.runtime.distributed.hosts import Hosts, MpiHosts
from benchmark_ops.runtime.worker_pool import WorkerPool
from benchmark_ops.schema.common_keys import CommonKeys
from benchmark_ops.schema.environment import Environment
from benchmark_ops.schema.fields import as_text
from benchmark_ops.schema.placement import Placement, placement_of


@dataclass(frozen=True)
class CaseSetup:
    """A batch's first case, with all that was prepared for the batch."""

    benchmark: CommonKeys
    case: Case
    pool: WorkerPool
    hosts: Hosts = field(default_factory=lambda: MpiHosts([]))
    dataset: Dataset | None = None
    weights: Dataset | None = None
    mounts: tuple[str, ...] = ()

    @property
    def environment(self) -> Environment:
        return self.pool.environment

    @property
    def listing(self) -> Listing | None:
        return self.pool.pin.listings.get(self.benchmark.name) if self.pool.pin else None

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
        variables = {name: as_text(value) for name, value in self.case.params.items()}
        variables |= self.benchmark.spelled(self.case.params)
        if variables.keys() & {"hosts", "processes_per_host"}:  # a launcher sets them for several
            variables |= {
                "RANK": "0",
                "LOCAL_RANK": "0",
                "WORLD_SIZE": "1",
                "MASTER_ADDR": "127.0.0.1",
            }
        return variables | ({"data_dir": self.data_folders()[0]} if self.dataset else {})
