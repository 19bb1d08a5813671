"""The jobs whose pod holds two builds. Two containers cannot share a GPU, so one is copied in."""

from contextlib import suppress
from dataclasses import dataclass

from benchmark_ops.cluster.endings import Ending
from benchmark_ops.cluster.jobs import shard_manifest
from benchmark_ops.cluster.manifests import CONTAINER, Manifest
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.pipeline.compare import failed_comparison, pairing_of
from benchmark_ops.pipeline.confirm import pending_suspects
from benchmark_ops.pipeline.execution.last_good import NotRebuilt, last_good_pin
from benchmark_ops.pipeline.execution.other_builds import COPIES, copy_of, needs_a_copy
from benchmark_ops.records import Pin
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.records import ConfirmationResult, confirmations
from benchmark_ops.storage.runs import Run

_MOST_COPIES = 3  # each is several GB
# A copy that fails is only missing, and the step says what follows from that.
_COPY = 'cp -a "$1" "$2.part" && mv "$2.part" "$2" || true'


@dataclass(frozen=True)
class ConfirmJob:
    run: Run
    cluster: Cluster
    shard: int

    def is_pending(self) -> bool:
        return bool(pending_suspects(self.run, self.shard))

    def manifest(self) -> Manifest:
        run, shard = self.run, self.run.plan.shards[self.shard]
        history, pins = History(run.store, run.suite_name), []
        is_alone = run.exists(self._alone) or shard.hosts > 1
        for suspect in [] if is_alone else pending_suspects(run, self.shard):
            with suppress(NotRebuilt):
                pins.append(last_good_pin(run, history, suspect.change)[0])
        pod = shard_manifest(run, self.cluster, "confirm", self.shard)
        return _with_copies(pod, pins, run.pins(shard.environment).latest)

    def collect(self, ending: Ending) -> bool:
        """If an old image does not work, the suspects are still measured against their history."""
        never_ran = self.is_pending() and ending.never_started
        return never_ran and self.run.store.create(f"{self.run.folder}/{self._alone}", b"")

    def give_up(self, ending: Ending) -> None:
        for suspect in pending_suspects(self.run, self.shard):
            if (attempts := confirmations(self.run, suspect.change.case_id)).is_pending:
                attempts.add(ConfirmationResult(error=ending.cause))

    @property
    def _alone(self) -> str:
        return f"without-old-images/{self.shard}"


@dataclass(frozen=True)
class CompareJob:
    run: Run
    cluster: Cluster
    shard: int

    def is_pending(self) -> bool:
        cases = self.run.plan.cases_of(self.shard)
        return any(self.run.comparisons(case.id).is_pending for case in reversed(cases))

    def manifest(self) -> Manifest:
        baseline, candidate = pairing_of(self.run).sides
        pod = shard_manifest(self.run, self.cluster, "compare", self.shard, candidate)
        other = self.run.pins(baseline).latest
        return _with_copies(pod, [other] if other else [], self.run.pins(candidate).latest)

    def collect(self, ending: Ending) -> bool:
        return False

    def give_up(self, ending: Ending) -> None:
        for case in self.run.plan.cases_of(self.shard):
            if (attempts := self.run.comparisons(case.id)).is_pending:
                attempts.add(failed_comparison(self.run, case, ending.cause))


def _with_copies(pod: Manifest, pins: list[Pin], own: Pin | None) -> Manifest:
    copies = {
        copy_of(pin): pin.image.pinned for pin in pins if pin.image and needs_a_copy(pin, own)
    }
    if not copies:
        return pod
    spec, mount = pod["spec"], {"name": "other-builds", "mountPath": COPIES}
    main = next(container for container in spec["containers"] if container["name"] == CONTAINER)
    main["volumeMounts"].append(mount)
    spec["volumes"].append({"name": mount["name"], "emptyDir": {}})
    # Requests equal limits here too, or the whole pod would lose its guaranteed class.
    amounts = {key: main["resources"]["limits"][key] for key in ("cpu", "memory")}
    spec["initContainers"] = spec.get("initContainers", []) + [
        {
            "name": f"copy-build-{number}",
            "image": image,
            "command": ["sh", "-c", _COPY, "sh", source.replace("$", "$$"), target],
            "resources": {"requests": amounts, "limits": amounts},
            "volumeMounts": [mount],
            **{key: main[key] for key in main.keys() & {"securityContext"}},
        }
        for number, ((source, target), image) in enumerate(list(copies.items())[:_MOST_COPIES])
    ]
    return pod
