"""The kinds of value that a suite holds, each with its check."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.redaction import WITHHELD, in_each_text, is_secret, shortened
from benchmark_ops.schema.yaml_file import Place

_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|sec|min|s|m|h|d) ?"
_SORTED_JSON = json.JSONEncoder(sort_keys=True)
_MAX_VARIABLE = 100_000  # Linux refuses an argument or variable of 128 KiB


class Invalid(ValueError):
    """A fault at `place`, below the value that is being checked."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(cause)
        self.place = tuple(place)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = cls.model_fields
        if cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in known:
                    raise Invalid([key], f"unknown key {key!r}; {suggest(key, known)}")
        # A key with nothing after it means the same as no key.
        return {key: value for key, value in data.items() if value is not None or key not in known}


# What pydantic puts into a place besides keys, such as which member of a union it tried.
_OWN_STEP = re.compile(r"\[key\]|(function-\w+|literal)\[.*\]|constrained-(float|int|str)")


def explain(error: ValidationError) -> list[Invalid]:
    """Pydantic's findings in a suite writer's words."""
    faults = []
    for finding in error.errors():
        place = [step for step in finding["loc"] if not _OWN_STEP.fullmatch(str(step))]
        raised = finding.get("ctx", {}).get("error")
        if raised:
            fault = Invalid([*place, *getattr(raised, "place", ())], str(raised))
        elif finding["type"] == "missing":
            fault = Invalid(place[:-1], f"`{place[-1]}` is missing")
        elif finding["type"] in ("model_type", "dict_type"):
            fault = Invalid(place, "should be a mapping of keys to values")
        else:
            given = _shown(finding["input"], place)
            fault = Invalid(place, f"{finding['msg'].removeprefix('Input ')} (got {given})")
        faults.append(fault)
    return faults


def _shown(value: object, place: Place) -> str:
    """A suite that is refused has no known secrets yet, so their names must tell."""
    if any(is_secret(str(step)) for step in place[-1:]) and isinstance(value, str | list | dict):
        return WITHHELD
    hidden = in_each_text(value, lambda key, text: WITHHELD if is_secret(str(key)) else text)
    return shortened(repr(hidden), 60)


def identity(value: JsonValue) -> str:
    """Equal for equal values. Python's own comparison takes `true` for 1."""
    return _SORTED_JSON.encode(value)


def as_text(value: JsonValue) -> str:
    """A param as a command sees it."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if not re.fullmatch(f"({_AMOUNT})+", value.lower()):
        raise ValueError(f"{value!r} is not a duration, such as 90s, 30m or 1h30m")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_AMOUNT, value.lower()))


def _fraction(value: Any) -> Any:
    percent = isinstance(value, str) and re.fullmatch(r"(\d+(?:\.\d+)?) ?%", value)
    return float(percent[1]) / 100 if percent else value


def _text(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError(f"put this in quotes: as a number it reads as {value}")
    return as_text(value) if isinstance(value, int) else value


def _fits_a_process(text: str) -> str:
    if "\0" in text or len(text.encode()) > _MAX_VARIABLE:
        raise ValueError(f"must have no NUL character and at most {_MAX_VARIABLE:,} bytes")
    return text


def _name(text: str) -> str:
    if not 0 < len(text.strip()) <= 200 or any(unicodedata.category(c) == "Cc" for c in text):
        raise ValueError("a name is one line of 1 to 200 characters")
    return text


def _identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", text):
        raise ValueError("use up to 100 ASCII letters, digits, '-', '_' or '.'")
    return text


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError(f"{text!r} cannot be a variable's name: use letters, digits and '_'")
    return text


def _param_name(text: str) -> str:
    # Narrower than for variables: `bos_token` and `sort_key` are ordinary params.
    if re.search(r"password|secret|api_?key|(access|auth|api|hf)_token", text, re.IGNORECASE):
        raise ValueError("params are published, so pass a secret in an environment variable")
    return text


def check_param(value: JsonValue) -> JsonValue:
    _fits_a_process(as_text(value))
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # as the store will
    return value


def groups_in(pattern: str) -> int:
    """Raises `ValueError` for a pattern that cannot be used."""
    if math.prod(max(1, int(count)) for count in re.findall(r"\)\{(\d+)", pattern)) > 100:
        raise ValueError("the pattern repeats its groups more than the limit of 100 times")
    # Compiling writes each repeat out in memory.
    if sum(map(int, re.findall(r"\{(\d+)(?:,\d*)?\}", pattern))) > 100_000:
        raise ValueError("the pattern's repeats add up to more than the limit of 100,000")
    try:
        return regex.compile(pattern).groups
    except Exception as error:  # for flags that clash, `regex` raises errors of several kinds
        raise ValueError(f"bad pattern: {error}") from None


def _pattern(text: str) -> str:
    if (groups := groups_in(text)) > 1:
        raise ValueError(f"the pattern has {groups} groups; write all but the number's as (?:…)")
    return text


def check_dotted_name(text: str) -> str:
    if not re.fullmatch(r"\w+([.:]\w+)+", text) or re.search(r"\.py(:|$)", text):
        raise ValueError(f"{text!r} is not a dotted name, such as my_benchmarks.train")
    return text


def one_of(what: str, value: str, known: Collection[str]) -> str:
    if value not in known:
        raise ValueError(f"unknown {what} {value!r}; {suggest(value, known)}")
    return value


def either(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Count = Annotated[int, Field(ge=1)]
Duration = Annotated[
    float, Field(gt=0, le=30 * 86400), BeforeValidator(_seconds), either("string", "number")
]
Fraction = Annotated[
    float, Field(gt=0, lt=1), BeforeValidator(_fraction), either("string", "number")
]
Text = Annotated[
    str,
    BeforeValidator(_text),
    AfterValidator(_fits_a_process),
    either("string", "integer", "boolean"),
]
Name = Annotated[str, BeforeValidator(_text), AfterValidator(_name), either("string", "integer")]
Identifier = Annotated[str, AfterValidator(_identifier)]
VariableName = Annotated[str, AfterValidator(_variable_name)]
ParamName = Annotated[VariableName, AfterValidator(_param_name)]
Param = Annotated[JsonValue, AfterValidator(check_param)]
Pattern = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_pattern)]
ParamSet = dict[ParamName, Param]
Function = Annotated[str, Field(max_length=2000), AfterValidator(check_dotted_name)]
ONE_OR_MORE = BeforeValidator(
    lambda value: value if isinstance(value, list) else [value],
    json_schema_input_type=str | list[str],
)


def from_home(path: str | Path) -> Path:
    """As in a shell, ~name stays as it is if there is no such user. `Path`'s own method raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def duration_of(text: str | None, option: str) -> float | None:
    try:
        return TypeAdapter(Duration).validate_python(text) if text else None
    except ValidationError as error:
        raise BadInput(f"{option}: {explain(error)[0]}") from None
