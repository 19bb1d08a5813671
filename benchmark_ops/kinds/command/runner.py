"""A trial of a `command` benchmark."""

import json
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmark_ops.kinds.command.benchmark import CommandBenchmark
from benchmark_ops.kinds.command.logs.json_output import not_finite_in, numbers_in, objects_in_file
from benchmark_ops.kinds.command.logs.metrics import LogReadings, read_metrics
from benchmark_ops.metrics import standard
from benchmark_ops.records import CallProfile, Case, MetricSpec, TrialSamples
from benchmark_ops.runtime.call_stacks import profile_of
from benchmark_ops.runtime.case_setup import CaseSetup
from benchmark_ops.runtime.hooks import job_keys
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.runtime.processes.padding import padding
from benchmark_ops.runtime.processes.trial import Trial
from benchmark_ops.runtime.processes.worker_process import LAUNCHER
from benchmark_ops.runtime.runner import Runner
from benchmark_ops.worker.channel import Message

_STARTUP = LAUNCHER.parent / "python/startup"


class CommandRunner(Runner):
    def __init__(self, benchmark: CommandBenchmark, setup: CaseSetup) -> None:
        super().__init__(setup)
        self._benchmark = benchmark
        self._rules = {name: rule for name, rule in benchmark.metrics.items() if rule.reads_output}
        script = benchmark.command
        if len(folders := setup.data_folders()) > 1:
            choices = "".join(
                f"{n}) data_dir={shlex.quote(folder)};; " for n, folder in enumerate(folders)
            )
            script = f"case $((${{RANK:-0}} % {len(folders)})) in {choices}esac\n{script}"
        # Only one pipe keeps the streams' order. Only two keep each from cutting the other's lines.
        one_pipe = any(rule.needs_order for rule in self._rules.values())
        self._job = {"command": script, "one_pipe": one_pipe}
        self._printed: set[str] | None = None  # the names in the first trial's JSON

    def run_trial(self, case: Case) -> Observation:
        setup, context, placement = self.setup, self.context, self.setup.placement
        shape = placement.hosts, placement.processes_per_host, setup.benchmark.timeout
        job: Message = self._job | job_keys(setup, context, "command")
        if context.is_paired:
            job["variables"] |= padding()
        if self._benchmark.json_output:
            job.setdefault("transcript", str(context.scratch / "command"))
        before = context.monitor.joules()
        with tempfile.TemporaryFile() as spool:
            with setup.hosts.launch(context, job, *shape, spool if self._rules else None) as trial:
                usage = trial.finish()
            after = context.monitor.joules()
            spool.seek(0)
            readings = read_metrics(spool, self._rules, placement.ranks)
        if before is not None and after is not None and placement.hosts == 1:
            usage["joules"] = after - before
        if context.monitor.peak_gpu_memory:
            usage["peak_gpu_memory"] = context.monitor.peak_gpu_memory

        specs = self._specs_of(readings)
        if self._benchmark.json_output:
            printed = self._read_printed(Path(f"{job['transcript']}.out"), readings.missing)
            readings.values |= printed
            specs |= dict.fromkeys(printed, MetricSpec())
        usage = {name: value for name, value in usage.items() if name not in specs}
        note = "the command left processes running; they were ended with it"
        return Observation(
            TrialSamples(values=readings.values | usage),
            specs | {name: standard.USAGE[name] for name in usage},
            missing=readings.missing,
            lowest_hits=readings.lowest_hits,
            wall_time_as_primary=standard.COMMAND_TIME,
            note=note if trial.left_processes_behind else None,
            own_share=trial.own_share,
        )

    def profile_calls(self, case: Case) -> CallProfile | None:
        setup, context = self.setup, self.context
        if setup.placement.ranks > 1:
            return None
        with tempfile.TemporaryDirectory() as folder, self.hooks.around_trial():
            job: Message = self._job | job_keys(setup, context, "profiled")
            job["variables"] |= {"BENCHMARK_OPS_PROFILES": folder}
            startup = shlex.quote(str(_STARTUP))
            path = f'{startup}"${{PYTHONPATH:+:$PYTHONPATH}}"'
            job["command"] = f"export PYTHONPATH={path}; {job['command']}"
            with Trial(context, job, setup.benchmark.timeout) as trial:
                trial.finish()
            profiles = []
            for file in Path(folder).iterdir():
                with suppress(ValueError):  # its process was ended with the command
                    profiles.append(json.loads(file.read_bytes()))
        return profile_of(profiles)

    def _specs_of(self, readings: LogReadings) -> dict[str, MetricSpec]:
        """Return a spec for each value that the rules gave, and for each rule that gave none."""
        names_by_rule: dict[str, list[str]] = {}
        for name, rule_name in readings.rule_of.items():
            names_by_rule.setdefault(rule_name, []).append(name)
        specs = {}
        for rule_name, rule in self._rules.items():
            declared = rule.model_dump(include={"unit", "better", "min", "max"}, exclude_none=True)
            for name in names_by_rule.get(rule_name, [rule_name]):
                stated: dict[str, Any] = {"unit": readings.units.get(name)}
                if name in readings.directions:
                    stated["better"] = readings.directions[name]
                specs[name] = MetricSpec(**(stated | declared))
        return specs

    def _read_printed(self, output: Path, missing: dict[str, str]) -> dict[str, float]:
        """Return the numbers of `json_output`. What is wrong with them is added to `missing`."""
        found, problem = objects_in_file(self._benchmark.json_output, output)
        found = {name: value for name, value in found.items() if name not in self._rules}
        numbers = numbers_in(found)
        if problem:
            missing["json_output"] = problem
        if self._printed is None:
            self._printed = set(numbers)
        missing |= dict.fromkeys(self._printed ^ numbers.keys(), "only some trials printed it")
        # P3 runs in sh, and passes a test whatever numbers it prints.
        if self._benchmark.shell != "sh":
            missing |= not_finite_in(found)
        return numbers
