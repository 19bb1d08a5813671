"""A trial of a `command` benchmark."""

import shlex
import tempfile
from pathlib import Path

from benchmark_ops.measure.directions import direction_of
from benchmark_ops.measure.logs.json_output import numbers_in, objects_in_file
from benchmark_ops.measure.logs.metrics import read_metrics
from benchmark_ops.measure.processes.trial import Rig
from benchmark_ops.measure.subjects import USAGE, Observation, Parent, Setting
from benchmark_ops.measure.surroundings import job_context
from benchmark_ops.records import Metric, TrialSamples

_OURS = {
    **USAGE,
    "peak_gpu_memory": USAGE["peak_memory"],
    "joules": Metric(value=None, unit="J", better="lower"),
}


class CommandSubject:
    parent = Parent()  # without a framework, which is quicker to fork

    def __init__(self, setting: Setting) -> None:
        self._setting, benchmark = setting, setting.benchmark
        self.gpus = range(benchmark.resources.gpus)
        self._patterns = {
            name: rule for name, rule in benchmark.metrics.items() if rule.reads_output
        }
        script = benchmark.command or ""
        if len(folders := setting.data_folders()) > 1:
            choices = "".join(
                f"{n}) data_dir={shlex.quote(folder)};; " for n, folder in enumerate(folders)
            )
            script = f"case $((${{RANK:-0}} % {len(folders)})) in {choices}esac\n{script}"
        # Only one pipe keeps the streams' order. Only two keep each from cutting the other's lines.
        one_pipe = any(rule.needs_order for rule in self._patterns.values())
        self._job = {"command": script, "one_pipe": one_pipe}
        own = {
            name: Metric(value=None, unit=rule.unit, better=rule.better or direction_of(name))
            for name, rule in self._patterns.items()
        }
        self.metrics = own | {name: metric for name, metric in _OURS.items() if name not in own}
        declared = [name for name, rule in self._patterns.items() if rule.better]
        self._printed: set[str] | None = None  # the names in the first trial's JSON
        self.deciding = declared or list(own) or ["wall_time"]

    def prepare(self, rig: Rig) -> None:
        pass

    def run_trial(self, rig: Rig) -> Observation:
        setting, placement = self._setting, self._setting.placement
        shape = placement.hosts, placement.processes_per_host, setting.benchmark.timeout
        job = self._job | job_context(setting, rig, "command")
        if setting.benchmark.json_output:
            job.setdefault("transcript", str(rig.scratch / "command"))
        before = rig.monitor.joules()
        with tempfile.TemporaryFile() as spool:
            with setting.hosts.launch(rig, job, *shape, spool if self._patterns else None) as trial:
                usage = trial.finish()
            after = rig.monitor.joules()
            spool.seek(0)
            values, missing = read_metrics(spool, self._patterns, placement.ranks)
        if before is not None and after is not None and placement.hosts == 1:
            usage["joules"] = after - before
        if rig.monitor.peak_gpu_memory:
            usage["peak_gpu_memory"] = rig.monitor.peak_gpu_memory
        values |= {name: value for name, value in usage.items() if name not in self._patterns}
        if setting.benchmark.json_output:
            self._add_printed(Path(f"{job['transcript']}.out"), values, missing)
        note = "the command left processes running; they were ended with it"
        return Observation(
            TrialSamples(values=values), missing, note=note if trial.left_processes_behind else None
        )

    def _add_printed(self, output: Path, values: dict[str, float], missing: dict[str, str]) -> None:
        found, problem = objects_in_file(self._setting.benchmark.json_output, output)
        numbers = {k: v for k, v in numbers_in(found).items() if k not in self._patterns}
        if problem:
            missing["json_output"] = problem
        if self._printed is None:
            self._printed = set(numbers)
        missing |= dict.fromkeys(self._printed ^ numbers.keys(), "only some trials printed it")
        values |= numbers
        self.metrics |= {name: Metric(value=None, better=direction_of(name)) for name in numbers}
