"""Which of the variables around the tool are recorded with a result."""

import os
import re
from collections.abc import Mapping
from typing import Protocol

from benchmark_ops.redaction.credentials import WITHHELD
from benchmark_ops.redaction.scrubbing import scrub, withhold
from benchmark_ops.redaction.speed_variables import SPEED_VARIABLES

# Stored results of 0.2.0 hold these whole prefixes, and so such as Terraform's TF_VAR_password.
_PREFIXES = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|MKLDNN|ATEN|CUDA|CUDNN|CUBLAS|NVIDIA|NCCL|TORCH\w*"
    r"|PYTORCH|TF|XLA|KERAS|MXNET|MALLOC)_\w+|LD_PRELOAD|LD_LIBRARY_PATH|PYTHONHASHSEED"
)


class Recorded(Protocol):
    """The part of a result's provenance that says which variables were set."""

    @property
    def records_by_name(self) -> bool: ...

    @property
    def variables(self) -> Mapping[str, str]: ...


def is_recorded(name: str) -> bool:
    """Return whether a variable is known to affect speed, and so recorded wherever it was set."""
    return name in SPEED_VARIABLES


def recorded_variables(declared: Mapping[str, str]) -> dict[str, str]:
    """Return the suite's own variables, and those around it that are known to affect speed."""
    ambient = {name: scrub(value, {}) for name, value in os.environ.items() if is_recorded(name)}
    return withhold(dict(sorted({**ambient, **declared}.items())))


def comparable_variables(
    before: Recorded, after: Recorded
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the variables of two results, less those that only one's version would record."""
    return _comparable(before, after), _comparable(after, before)


def _comparable(result: Recorded, other: Recorded) -> dict[str, str]:
    variables = withhold(result.variables)  # an earlier version knew fewer kinds of secret
    for name in result.variables:
        if other.variables.get(name) == WITHHELD:  # and it withheld the paths of secrets too
            variables[name] = WITHHELD
        has_prefix = bool(_PREFIXES.fullmatch(name))
        if has_prefix and not is_recorded(name) and not result.records_by_name:
            is_declared = name in other.variables and other.records_by_name
            if not is_declared:
                del variables[name]
        is_new = is_recorded(name) and not has_prefix
        if is_new and name not in other.variables and not other.records_by_name:
            del variables[name]
    return variables
