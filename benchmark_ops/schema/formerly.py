"""What a benchmark was once, so that its cases keep their history."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from benchmark_ops.schema.fields import ONE_OR_MORE, Invalid, Name, ParamSet, Section


class Former(Section):
    name: Name | None = None
    """Its earlier name."""
    params: ParamSet = Field(default_factory=dict)
    """The params that have since been added, each with the value that it always had."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.name and not self.params:
            raise Invalid([], "give an earlier `name`, or the `params` that were added")
        return self


def _from_name(value: Any) -> Any:
    return value if isinstance(value, dict | Former) else {"name": value}


_NameOrFormer = BeforeValidator(_from_name, json_schema_input_type=Name | Former)
Formerly = Annotated[list[Annotated[Former, _NameOrFormer]], Field(max_length=100), ONE_OR_MORE]
