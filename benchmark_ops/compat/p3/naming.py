"""Names a test's case. A test and its result record get the same name, and so share a series."""

import hashlib
import json
import re
import shlex
from typing import Any

from benchmark_ops.compat.p3.privacy import (
    is_password,
    is_private,
    passwords_in,
    without_passwords,
)
from benchmark_ops.compat.p3.settings import GROUP_PREFIX, Settings
from benchmark_ops.compat.p3.templates import could_give, keys_in
from benchmark_ops.records import Case, Params
from benchmark_ops.schema.environment import DEFAULT_ENVIRONMENT
from benchmark_ops.suite.cases import make_case

SUITE = "p3"
_LONGEST_PARAM = 2000
_NOT_PARAMS = {
    *Settings.model_fields,
    # What a run adds.
    *("test_uuid", "test_batch_uuid", "record_uuid", "record_utc", "utc_begin", "utc_end"),
    *("elapsed_sec", "exit_code", "error", "command_timed_out", "output", "errors", "metrics"),
    *("run_as_test", "test_attempt", "test_desc", "sequence_in_test_batch"),
    *("size_of_test_batch", "test_driver_version", "benchmark_ops_run_id"),
    # What P3's storage plugins added.
    *("isilon_onefs_version", "isilon_onefs_patches", "isilon_onefs_pkg_info", "isilon_status"),
    *("isilon_node_info", "isilon_access_zone_info", "isilon_network_interface_info"),
    *("isilon_hdfs_racks", "isilon_job_status", "storage_num_nodes"),
    *("storage_version", "storage_docker_ps"),
}
# In a suite these would start ranks or stage data, and capitals could replace such as PATH.
_MEANS_MORE = re.compile(r"hosts|processes_per_host|data|digest|[A-Z][A-Z0-9_]*")


def case_of(keys: dict[str, Any], settings: Settings, printed: set[str] | None = None) -> Case:
    """`printed` are the keys that a record has from `json_regex`."""
    passwords = passwords_in(keys)
    command = _command(settings, keys)
    scripts = [command, *(_text(pre.command_template) for pre in settings.pre_commands)]
    used = set().union(*map(keys_in, scripts))
    outputs = {pre.key for pre in settings.pre_commands} | (printed or set()) - used
    described = {
        key: value
        for key, value in keys.items()
        if not (key in _NOT_PARAMS or key in outputs or key.startswith(GROUP_PREFIX))
        and not is_password(key)
        and (key in used or not key.startswith("_"))
    }
    described = without_passwords(described | {"command": command}, passwords)
    params: Params = {
        f"p3_{key}" if _MEANS_MORE.fullmatch(key) else key: described.pop(key)
        for key in sorted(described)
        if _can_be_a_param(key, described[key])
    }
    variables = {k: v for k, v in settings.command_env.items() if not is_password(k)}
    rest = [described, variables, scripts[1:]]
    if any(rest):
        text = json.dumps(without_passwords(rest, passwords), sort_keys=True)
        params["digest"] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return make_case(settings.record_as_test or settings.test, DEFAULT_ENVIRONMENT, params)


def _command(settings: Settings, keys: dict[str, Any]) -> str:
    """The template where there is one: once filled, it may hold an id that is new each time."""
    command, template = settings.command, settings.command_template
    is_record = "run_as_test" in keys  # which has the filled template as its `command`
    if template and (
        not command or (is_record and could_give(_joined(template), _joined(command)))
    ):
        return _text(template)
    return _text(command or "")


def _joined(command: str | list[str]) -> str:
    return command if isinstance(command, str) else "\0".join(command)


def _text(command: str | list[str]) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def _can_be_a_param(key: str, value: Any) -> bool:
    text = json.dumps(value)
    items = value if isinstance(value, list) else [value]
    return (
        bool(re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII))
        and not is_private(key)
        and not any(isinstance(item, dict | list) for item in items)
        and len(text) <= _LONGEST_PARAM
        and not re.search(r"NaN|Infinity|\\u0000", text)
    )
