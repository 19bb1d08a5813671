"""What may run around a benchmark's trials."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from benchmark_ops.schema.fields import Identifier, Name, Section, Text, VariableName


class Hook(Section):
    command: Text
    label: Name | None = None
    """Store what the command prints as this label."""
    variable: VariableName | None = None
    """Pass what the command prints, as this variable, to later hooks, monitors and a `command`."""


class MonitorCommands(Section):
    command: Text
    stop: Text | None = None
    """Runs when the trial ends, before the monitor is ended."""


def _spelled_out(value: Any) -> Any:
    return value if isinstance(value, dict | Section) else {"command": value}


def _listed(value: Any) -> Any:
    hooks = value if isinstance(value, list) else [value]
    return [{"command": hook} if isinstance(hook, str) else hook for hook in hooks]


Hooks = Annotated[
    list[Hook], BeforeValidator(_listed, json_schema_input_type=str | Hook | list[str | Hook])
]
Monitors = dict[
    Identifier,
    Annotated[
        MonitorCommands,
        BeforeValidator(_spelled_out, json_schema_input_type=str | MonitorCommands),
    ],
]
