"""A trial of a `model` benchmark, and its profiled pass."""

import logging
import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from benchmark_ops.kinds.model.batch_search import largest_batch
from benchmark_ops.kinds.model.benchmark import ModelBenchmark
from benchmark_ops.kinds.model.metrics import METRICS, NO_METER
from benchmark_ops.kinds.model.params import LOADER_OPTIONS, ModelParams
from benchmark_ops.metrics.standard import PERCENTILES
from benchmark_ops.records import Case, Result, TrialSamples
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.distributed.ranks import start_ranks
from benchmark_ops.runtime.machine.devices import device_of, threads_for
from benchmark_ops.runtime.machine.hardware import default_threads, memory_to_fill
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.failures import CaseFailed
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.runtime.stepping import TRACED_STEPS, Driven, Steps, span_of, step_until_steady
from benchmark_ops.runtime.turn_taking import SteppedTurns, TurnTaker, has_bare_steps
from benchmark_ops.runtime.worker_pool import Parent
from benchmark_ops.stats.warmup import is_steady
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.models import MODELS, graph_of

log = logging.getLogger(__name__)


class ModelRunner(Runner):
    def __init__(self, benchmark: ModelBenchmark, setup: CaseSetup) -> None:
        super().__init__(setup)
        framework_name = setup.environment.framework
        assert framework_name
        self._benchmark = benchmark
        self._given = given = ModelParams.model_validate(setup.case.params)
        each = given.processes_per_host
        device, self.gpus = device_of(given.device, benchmark.resources.gpus, each)
        cores = max(1, default_threads() // each)
        builtin = MODELS.get(benchmark.model)
        batch_size = given.batch_size or (builtin.batch_size if builtin else 32)
        # On a CPU, loader processes would only take the cores from the model.
        workers = cores if device == "gpu" or given.mode == "input" else 0
        self._params: Message = given.model_dump() | {"device": device, "batch_size": batch_size}
        self._params["workers"] = workers if given.workers is None else given.workers
        self._is_largest = batch_size == "max"
        self._flops = 2.0 * graph_of(benchmark.model, self._params).macs if builtin else None
        self._is_first = True
        self._restarts = 0

        framework, source = FRAMEWORKS[framework_name], benchmark.model.rpartition(":")[0]
        if source and source not in framework.ZOOS:
            raise CaseFailed("skipped", f"{framework_name} has no {source} models")
        variables = threads_for(given.threads, setup.environment, each)
        imports = (framework_name, *([framework.ZOOS[source]] if source else []))
        # Ranks are started, not forked, so their parent imports nothing.
        self.parent = Parent(
            imports if given.ranks == 1 else (), variables | framework.variables(self._params)
        )
        self._unmeasured = {"joules": NO_METER, "samples_per_joule": NO_METER}
        if given.mode != "input":
            self._unmeasured["flops"] = f"{framework_name} cannot count them"

    def prepare(self) -> None:
        def peak_memory(batch_size: int) -> float:
            log.info("  trying a batch of %d", batch_size)
            self._params["batch_size"] = batch_size
            with self._trial() as trial:
                trial.ask()
                trial.ask({"do": "steps", "count": 2})  # the second has the optimizer's state too
                return trial.finish()["peak_memory"]

        if self._is_largest:
            limit = memory_to_fill(self._benchmark.resources.memory)
            self._params["batch_size"] = largest_batch(peak_memory, limit)

    def restart(self) -> None:
        self._is_first = True
        self._restarts += 1

    def run_trial(self, case: Case) -> Observation:
        given, dataset = self._given, self.setup.dataset
        # Loaders deliver in bursts of this many, so a trial must cover some whole ones.
        burst = max(1, self._params["workers"]) * given.batch_group if dataset else 0
        fewest = self._benchmark.steps or (
            2 * burst if given.mode == "input" else given.batch_group
        )
        span = span_of(self._benchmark.budget)
        with self._trial() as trial:
            ready = trial.ask()
            steps = step_until_steady(
                trial, self.context.monitor, span, fewest, burst * given.prefetch
            )
            is_asked = self._is_first or self.gpus or given.ranks > 1
            facts = trial.ask({"do": "facts"}) if is_asked else {}
            accuracy = self._accuracy(trial) if self._is_first else {}
            usage = trial.finish()
        self._flops = self._flops or facts.get("flops")
        values = usage | accuracy | self._speeds(steps) | self._start_up(ready, steps)
        if peak := facts.get("peak_gpu_memory") or self.context.monitor.peak_gpu_memory:
            values["peak_gpu_memory"] = peak
        self._is_first = False
        unused = () if dataset else LOADER_OPTIONS
        asked = {k: v for k, v in self._params.items() if v is not None and k not in unused}
        if self.setup.weights:
            asked["weights_digest"] = self.setup.weights.digest
        samples = TrialSamples(
            values=values,
            build_time=ready["build_time"],
            step_times=tuple(steps.times),
            warmup_steps=steps.warmup,
        )
        return Observation(
            samples,
            METRICS,
            unmeasured=self._unmeasured,
            settings=asked | ready["settings"],
            note=self._note(steps),
        )

    def can_take_turns(self, first: Observation) -> bool:
        return has_bare_steps(self.setup, first)

    @contextmanager
    def turn_taker(self) -> Iterator[TurnTaker]:
        benchmark = self._benchmark
        with Trial(self.context, self.job(self.context.scratch), benchmark.timeout) as trial:
            trial.ask()
            yield SteppedTurns(
                trial,
                self.context.monitor,
                self._speeds_for,
                benchmark.budget,
                benchmark.steps,
                uses_gpu=bool(self.gpus),
            )

    def _speeds_for(self, step_time: float) -> Observation:
        samples = self._given.ranks * self._params["batch_size"]
        values = {"throughput": samples / step_time, "step_time": step_time}
        return Observation(TrialSamples(values=values), METRICS)

    def trace(self, result: Result, warmup_steps: int, file: Path) -> tuple[str, ...]:
        """Writes a trace of a few steady steps, and returns its kernels' event categories."""
        if self._is_largest:
            self._params["batch_size"] = int(result.metrics["batch_size"].value or 0)
        with self._trial(tracing=True) as trial:
            trial.ask()
            trial.ask({"do": "steps", "count": min(warmup_steps, 100)})
            reply = trial.ask({"do": "trace", "count": TRACED_STEPS, "path": str(file)})
            trial.finish()
        return tuple(reply["kernel_categories"])

    def job(self, scratch: Path, tracing: bool = False) -> Message:
        """What the worker is told, for a trial of one process."""
        weights, folders = self.setup.weights, self.setup.data_folders()
        return {
            "framework": self.setup.environment.framework,
            "model": self._benchmark.model,
            "params": self._params,
            "data": folders[0] if folders else None,
            "weights": f"{weights.path}/weights.npz" if weights else None,
            "rank": {"number": 0, "local": 0, "hosts": 1, "peers": [None]},
            "tracing": tracing,
            # The case's own: its first trial compiles from nothing, and the rest reuse that.
            "variables": dict.fromkeys(
                ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"),
                str(scratch / f"compiled-{self._restarts}"),
            ),
        }

    def _trial(self, tracing: bool = False) -> AbstractContextManager[Driven]:
        job, setup = self.job(self.context.scratch, tracing), self.setup
        if self._given.ranks == 1:
            return Trial(self.context, job, self._benchmark.timeout)
        return start_ranks(
            setup.hosts,
            self.context,
            job,
            self._given,
            setup.data_folders(),
            self._benchmark.timeout,
        )

    def _accuracy(self, trial: Driven) -> dict[str, float]:
        dataset, given = self.setup.dataset, self._given
        if not (dataset and given.weights and given.mode == "infer" and given.split == "val"):
            return {}
        if (
            dataset.classes != 1000
            and (dataset.classes or dataset.subset)
            and not dataset.generated
        ):
            lacking = (
                f"the source has {dataset.classes or 'an unknown number of'} classes and no devkit"
            )
            raise CaseFailed("failed", f"top1 needs ImageNet's own class numbers, and {lacking}")
        counts = trial.ask({"do": "evaluate"})
        if counts["seen"] != dataset.images:
            raise CaseFailed("failed", f"top1 saw {counts['seen']} of {dataset.images} images")
        return {"top1": counts["right"] / counts["seen"]}

    def _note(self, steps: Steps) -> str | None:
        dataset, images = self.setup.dataset, len(steps.times) * self._params["batch_size"]
        if (
            self._given.cache == "cold"
            and dataset
            and images * self._given.processes_per_host > (dataset.images or 0)
        ):
            return "a trial read some images twice, and the second time they were cached"
        return None if is_steady(steps.steady) else "steps were still getting faster"

    def _speeds(self, steps: Steps) -> dict[str, float]:
        batch_size, step_time = self._params["batch_size"], statistics.fmean(steps.steady)
        values = dict(self._speeds_for(step_time).samples.values)
        if (dataset := self.setup.dataset) and dataset.images:
            values["read_rate"] = values["throughput"] * dataset.size / dataset.images
            if self._given.mode != "input":
                values["data_wait"] = sum(steps.waits[steps.warmup :]) / sum(steps.steady)
        for percentile in PERCENTILES:
            values[f"step_time_p{percentile}"] = float(np.percentile(steps.steady, percentile))
        if self._is_largest:
            values["batch_size"] = batch_size
        if self._flops:  # the backward pass costs two forward ones
            passes = 3 if self._params["mode"] == "train" else 1
            values["flops"] = passes * self._flops * values["throughput"]
        if steps.watts and self._given.hosts == 1:  # only this host is metered
            values["joules"] = steps.watts * step_time
            values["samples_per_joule"] = values["throughput"] / steps.watts
        return values

    def _start_up(self, ready: Message, steps: Steps) -> dict[str, float]:
        values = {"warmup_time": sum(steps.times[: steps.warmup])}
        if self._is_first:  # later trials share its import, and find its compiled code
            imports = self.context.worker.import_time + ready["import_time"]
            values["startup_time"] = imports + ready["build_time"]
            if self._params["compile"] and not self._is_largest:
                values["compile_time"] = max(0.0, steps.times[0] - statistics.fmean(steps.steady))
        return values
