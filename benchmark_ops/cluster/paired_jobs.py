"""The jobs whose pod holds two builds. Two containers cannot share a GPU, so one is copied in."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from benchmark_ops.cluster.endings import Ending
from benchmark_ops.cluster.jobs import shard_manifest
from benchmark_ops.cluster.manifests import CONTAINER, Manifest
from benchmark_ops.cluster.settings import Cluster
from benchmark_ops.pipeline.compare import failed_comparison, pairing_of
from benchmark_ops.pipeline.confirm import pending_suspects
from benchmark_ops.pipeline.execution.other_builds import COPIES, copy_of, needs_a_copy
from benchmark_ops.pipeline.execution.reference_build import NotRebuilt, reference_pin
from benchmark_ops.pipeline.group import pending_searches
from benchmark_ops.records import Case, Pin
from benchmark_ops.regressions.culprits.searches import record_break
from benchmark_ops.regressions.history import History
from benchmark_ops.regressions.records import ConfirmationResult, confirmations
from benchmark_ops.storage.runs import Run

_MOST_COPIES = 3  # each is several GB
_FALLBACKS = ("with-later-images", "without-old-images")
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
        pins = [] if shard.hosts > 1 else self._reference_pins()
        pod = shard_manifest(run, self.cluster, "confirm", self.shard)
        return _with_copies(pod, pins, run.pins(shard.environment).latest)

    def collect(self, ending: Ending) -> bool:
        """If an old image does not work, later builds take its place, and at last none."""
        never_ran = self.is_pending() and ending.never_started
        failed_starts = self._failed_starts()
        if not never_ran or failed_starts == len(_FALLBACKS):
            return False
        return self.run.store.create(f"{self.run.folder}/{self._mark(failed_starts)}", b"")

    def give_up(self, ending: Ending) -> None:
        for suspect in pending_suspects(self.run, self.shard):
            if (attempts := confirmations(self.run, suspect.change.case_id)).is_pending:
                attempts.add(ConfirmationResult(error=ending.cause))

    def _reference_pins(self) -> list[Pin]:
        """Return the builds to copy in, those that the most suspects need first."""
        failed_starts = self._failed_starts()
        if failed_starts == len(_FALLBACKS):
            return []
        history = History(self.run.store, self.run.suite_name)
        cases = {case.id: case for case in self.run.plan.cases_of(self.shard)}
        references: Counter[str] = Counter()
        latest: Counter[str] = Counter()
        case_of: dict[str, Case] = {}
        for suspect in pending_suspects(self.run, self.shard):
            run_ids = [run_id for run_id, _ in suspect.builds]
            references.update(run_ids[:1])
            latest.update(run_ids[-1:])
            case_of |= dict.fromkeys(run_ids, cases[suspect.change.case_id])
        wanted = [run_id for run_id, _ in references.most_common()]
        if failed_starts:
            wanted = [run_id for run_id, _ in latest.most_common()]
        elif len(wanted) > _MOST_COPIES:  # the last good build serves for those that do not fit
            wanted.insert(0, latest.most_common()[0][0])
        pins = []
        for run_id in wanted:
            with suppress(NotRebuilt):
                pins.append(reference_pin(self.run, history, case_of[run_id], run_id))
        return pins

    def _failed_starts(self) -> int:
        return sum(self.run.exists(self._mark(number)) for number in range(len(_FALLBACKS)))

    def _mark(self, failed_starts: int) -> str:
        return f"{_FALLBACKS[failed_starts]}/{self.shard}"


@dataclass(frozen=True)
class BisectJob:
    run: Run
    cluster: Cluster
    shard: int

    def is_pending(self) -> bool:
        return bool(pending_searches(self.run, self.shard))

    def manifest(self) -> Manifest:
        run, environment = self.run, self.run.plan.shards[self.shard].environment
        run_ids = []
        for change in pending_searches(run, self.shard):
            run_ids += [change.last_good_run, change.found_in]
        runs = [Run(run.store, run.suite_name, run_id) for run_id in dict.fromkeys(run_ids)]
        pins = [pin for other in runs if (pin := other.pins(environment).latest)]
        pod = shard_manifest(run, self.cluster, "bisect", self.shard)
        return _with_copies(pod, pins, run.pins(environment).latest)

    def collect(self, ending: Ending) -> bool:
        return False

    def give_up(self, ending: Ending) -> None:
        for change in pending_searches(self.run, self.shard):
            record_break(self.run, change, ending.cause)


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
