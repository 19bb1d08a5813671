"""The keys of a test that P3 itself reads. Any other key describes the test."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from benchmark_ops.schema.fields import AnyCase, Name, Text, VariableName, groups_in

GROUP_PREFIX = "metrics_group:"


def _command(value: Any) -> str | list[str]:
    if isinstance(value, str) and value.strip():
        return value
    if isinstance(value, list) and value and all(type(word) in (str, int) for word in value):
        return list(map(str, value))
    raise ValueError("a command is text or a list of words; put true, false and 1.0 in quotes")


def _has_a_group(pattern: str) -> str:
    if not groups_in(pattern):
        raise ValueError("the pattern needs a group around the JSON")
    return pattern


Command = Annotated[str | list[str], BeforeValidator(_command)]


class _Keys(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PreCommand(_Keys):
    command_template: Command
    key: Name | None = None


class Agent(_Keys):
    start_cmd: str
    stop_cmd: str | None = None
    results_format: Annotated[str, AnyCase] = "text"


class AgentGroup(_Keys):
    host_names_key: str | None = None
    agents: dict[str, Agent]


class Settings(_Keys):
    test: Annotated[str, AnyCase, AfterValidator(str.strip)]
    record_as_test: Name | None = None
    command: Command | None = None
    command_template: Command | None = None
    command_shell: bool | None = None
    command_env: dict[VariableName, Text] = {}
    command_timeout_sec: Annotated[float, Field(ge=0)] | None = None
    pre_commands: list[PreCommand] = []
    json_regex: list[Annotated[str, Field(max_length=2000), AfterValidator(_has_a_group)]] = []
    max_test_attempts: Annotated[int, Field(ge=1)] = 1
    noop: bool = False
    print_output: bool = True
    result_filename: str | None = None
    record_result_post_command: str | None = None
    storage_type: Annotated[str | None, AnyCase] = None
    status_html: str | None = None
    test_driver_log_filename: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_is_no_key(cls, keys: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in keys.items() if value is not None}
