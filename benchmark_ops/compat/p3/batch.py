"""From configs and test files to the list of tests, each with all its keys."""

import json
import logging
import re
from dataclasses import dataclass
from typing import Any

from benchmark_ops.compat.documents import checked
from benchmark_ops.compat.p3.documents import name_of, read_document
from benchmark_ops.compat.p3.settings import GROUP_PREFIX, AgentGroup, Settings
from benchmark_ops.errors import BadInput, suggest

log = logging.getLogger(__name__)

MAX_TESTS = 10_000
MAX_KEYS_MIB = 128
_COMMON = "_COMMON_FILE_CONFIG"
_SPELLINGS = {key.lower(): key for key in (*Settings.model_fields, _COMMON)}
_DEFAULTS = {"max_test_attempts": 1, "noop": False, "print_output": True}
# With these, P3's storage plugin changes the filer. Without the change, the test is another test.
_FILER_SETTING = re.compile(r"block_size_MiB|isilon_hdfs_(server_threads|log_level)|isilon_sysctl_")


@dataclass(frozen=True)
class P3Test:
    where: str
    keys: dict[str, Any]
    settings: Settings
    groups: list[AgentGroup]


def read_tests(config_files: list[str], test_files: list[str]) -> list[P3Test]:
    config: dict[str, Any] = {}
    for source in config_files:
        config |= _mapping(read_document(source), name_of(source))
    tests: list[P3Test] = []
    size = 0
    for source in test_files:
        records, common = read_document(source), dict[str, Any]()
        if not isinstance(records, list):
            raise BadInput(f"{name_of(source)}: a test file is a list; a config goes with --config")
        if len(tests) + len(records) > MAX_TESTS:
            raise BadInput(f"{name_of(source)}: more than the limit of {MAX_TESTS:,} tests")
        for number, record in enumerate(records, 1):
            where = f"{name_of(source)}: record {number}"
            keys = _mapping(record, where)
            if str(keys.pop(_COMMON, "")).lower() in ("true", "yes", "on", "1"):
                common |= keys
            elif "test" in keys:
                keys = _DEFAULTS | config | common | keys
                size += len(json.dumps(keys))
                if size > MAX_KEYS_MIB << 20:
                    limit = f"the limit of {MAX_KEYS_MIB} MiB"
                    raise BadInput(f"{where}: with their shared keys, the tests are past {limit}")
                tests.append(_test(keys, where))
            else:
                log.warning("%s has no `test`, so it is skipped", where)
    return tests


def _mapping(record: Any, where: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise BadInput(f"{where}: should be a mapping of keys to values")
    return {_SPELLINGS.get(key.lower()) or key: value for key, value in record.items()}


def _test(keys: dict[str, Any], where: str) -> P3Test:
    settings = checked(Settings, keys, where)
    groups = [
        checked(AgentGroup, group, f"{where}: {key}")
        for key, group in keys.items()
        if key.startswith(GROUP_PREFIX) and group
    ]
    if cause := _refusal(keys, settings, groups):
        raise BadInput(f"{where}: {cause}")
    return P3Test(where, keys | {"test": settings.test}, settings, groups)


def _refusal(keys: dict[str, Any], settings: Settings, groups: list[AgentGroup]) -> str | None:
    if settings.test.startswith("openmessaging-benchmark"):
        return f"there is no {settings.test} plugin: call bin/benchmark from a `simple` test"
    known = ("simple", "dummytest")
    if settings.test not in known:
        return f"unknown test type {settings.test!r}; {suggest(settings.test, known)}"
    if settings.test == "simple" and not (settings.command or settings.command_template):
        return "a `simple` test needs a `command` or a `command_template`"
    for key, value in keys.items():
        if value and settings.storage_type == "isilon" and _FILER_SETTING.match(key):
            return f"{key}: there is no storage plugin to apply it: run `isi` in `pre_commands`"
    if any(agent.results_format != "text" for group in groups for agent in group.agents.values()):
        return "an agent's `results_format` can only be text: leave it out"
    return None
