"""P3's flags, and one attempt at one of their tests as a suite."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import CommonFlags, Translation
from benchmark_ops.compat.p3.agents import agents_of, kills_by_name
from benchmark_ops.compat.p3.batch import P3Test
from benchmark_ops.compat.p3.naming import SUITE, case_of
from benchmark_ops.compat.p3.privacy import is_private
from benchmark_ops.compat.p3.scripts import Scripts
from benchmark_ops.schema.yaml_file import Place

NO_TIMEOUT = 30 * 86400  # the longest that a suite allows
_P3_KEYS = {
    "before": "pre_commands",
    "monitors": "agents",
    "json_output": "json_regex",
    "env": "command_env, or a private key",
}


@dataclass(frozen=True)
class Flags(CommonFlags):
    tests: list[str]
    configs: list[str] | None = None
    skip: int = 0
    num_tests: int = 0
    dump_test_configs: bool = False
    log_level: int = 20


def to_suite(test: P3Test, values: dict[str, Any], transcripts: Path) -> Translation:
    """Return one attempt. `values` are the test's keys and the attempt's, such as `test_uuid`."""
    case = case_of(test.keys, test.settings)
    scripts = Scripts(values)
    if test.settings.test == "dummytest":
        work = {"command": scripts.script(["sleep", str(values.get("sleep_sec", 5))])}
    else:
        work = _simple(test, scripts)
    benchmark = {
        "name": case.benchmark,
        "params": case.params,
        "shell": "sh",  # as P3 runs its commands
        "trials": 1,
        "timeout": timeout_of(test),
        "transcripts": str(transcripts),
        "labels": {key: values[key] for key in ("test_uuid", "test_batch_uuid", "test_attempt")},
    }
    suite = {
        "name": SUITE,
        "confirm_budget": 0,  # a test may change its storage, so it runs only as often as listed
        "environments": {case.environment: {"env": scripts.secrets}},
        "benchmarks": [benchmark | work],
    }
    return Translation(suite, _key_at)


def _key_at(place: Place) -> str:
    key = str(place[2]) if len(place) > 2 else "test"
    return _P3_KEYS.get(key, key)


def timeout_of(test: P3Test) -> float:
    return min(test.settings.command_timeout_sec or NO_TIMEOUT, NO_TIMEOUT)


def _simple(test: P3Test, scripts: Scripts) -> dict[str, Any]:
    settings, before = test.settings, []
    for pre in settings.pre_commands:
        hook = {"command": scripts.script(pre.command_template, variables=settings.command_env)}
        if pre.key:
            hook["variable"] = scripts.variable_for_output(pre.key)
            if not is_private(pre.key):
                hook["label"] = pre.key
        before.append(hook)
    return {
        "before": before,
        "command": scripts.script(
            settings.command or settings.command_template or "",
            is_template=not settings.command,
            shell=settings.command_shell,
            variables=settings.command_env,
        ),
        "json_output": settings.json_regex,
        "monitors": {
            agent.monitor: {
                "command": scripts.script(agent.start, hostname=agent.hostname),
                "stop": scripts.script(agent.stop, hostname=agent.hostname) if agent.stop else None,
            }
            for agent in agents_of(test)
        },
    }


def left_out(test: P3Test) -> list[str]:
    """Return a note on each thing that P3 would do for this test, and we do not."""
    notes = [
        f"stop_cmd `{agent.stop_cmd}` is not run: it kills by name, which could hit other people's "
        "processes. The agent is ended by its process group; start a remote one with `ssh -tt`"
        for group in test.groups
        for agent in group.agents.values()
        if kills_by_name(agent.stop_cmd or "")
    ]
    if test.settings.storage_type in ("isilon", "ecs"):
        notes.append(
            f"storage_type {test.settings.storage_type} is only recorded: to check, describe or "
            "flush the storage, use `pre_commands`"
        )
    if test.settings.status_html:
        notes.append("status_html is not written: progress goes to standard error")
    return notes
