"""The params of a `model` benchmark. One that is left out is the framework's or the model's own."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from benchmark_ops.schema.fields import AnyCase, Count
from benchmark_ops.schema.placement import Device, Placement, Threads
from benchmark_ops.schema.tokens import OUTPUT_TOKENS, PROMPT_TOKENS, Tokens

SYNTHETIC = "synthetic"
BATCH_SWEEPS = {
    "fast": [1 << power for power in range(9)],
    "slow": [*range(1, 16), *range(16, 64, 4), *range(64, 257, 16)],
}
LOADER_OPTIONS = ("split", "cache", "workers", "prefetch", "batch_group")
GENERATION_OPTIONS = ("prompt_tokens", "output_tokens")


def _sizes(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\d+([x×,] ?\d+)*", value):
        return list(map(int, re.findall(r"\d+", value)))
    return [value] if isinstance(value, int) else value


def _batch_size(value: Any) -> Any:
    if value != "max" and not (type(value) is int and value > 0):
        raise ValueError(f"should be a valid integer above 0, fast, slow or max (got {value!r})")
    return value


class ModelParams(Placement):
    mode: Annotated[Literal["train", "infer", "input", "generate"], AnyCase] = "train"
    batch_size: Annotated[int | Literal["max"] | None, BeforeValidator(_batch_size)] = None
    shape: Annotated[list[Count] | None, Field(min_length=1), BeforeValidator(_sizes)] = None
    prompt_tokens: Tokens = PROMPT_TOKENS
    output_tokens: Tokens = OUTPUT_TOKENS
    data: str = SYNTHETIC
    workers: Annotated[int, Field(ge=0, le=1000)] | None = None
    prefetch: Annotated[Count, Field(le=1000)] = 2
    batch_group: Annotated[Count, Field(le=1000)] = 1
    weights: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$|\.safetensors$")] | None = None
    device: Device = None
    precision: Annotated[Literal["fp64", "fp32", "tf32", "fp16", "bf16"], AnyCase] = "fp32"
    backend: Annotated[Literal["native", "onednn"] | None, AnyCase] = None
    layout: Annotated[Literal["channels_first", "channels_last"] | None, AnyCase] = None
    compile: bool | None = None
    threads: Threads = None
    interop_threads: Threads = None
    filters: Count | None = None
    kernel_size: Count | None = None
    stride: Count | None = None
    dilation: Count | None = None
    padding: Annotated[int, Field(ge=0)] | None = None
