"""The suite keys and the params of a `requests` benchmark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from benchmark_ops.errors import suggest
from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Params
from benchmark_ops.schema.datasets import DatasetSource
from benchmark_ops.schema.fields import AnyCase, Count, Duration, Fraction, Invalid, Section, Text
from benchmark_ops.schema.tokens import MOST_TOKENS, OUTPUT_TOKENS, PROMPT_TOKENS, Tokens

if TYPE_CHECKING:
    from benchmark_ops.runtime.case_setup import CaseSetup
    from benchmark_ops.runtime.runner import Runner


class LoadParams(Section):
    model: Text | None = None
    prompt_tokens: Tokens = PROMPT_TOKENS
    output_tokens: Tokens = OUTPUT_TOKENS
    prefix_tokens: Annotated[int, Field(ge=0, le=MOST_TOKENS)] = 0
    concurrency: Annotated[int, Field(ge=1, le=10_000)] | None = None
    rate: Annotated[float, Field(gt=0, le=20_000)] | Literal["max"] | None = None
    requests: Annotated[Count, Field(le=100_000)] | None = None
    seed: int = 0
    max_ttft: Duration | None = None
    max_tpot: Duration | None = None
    max_latency: Duration | None = None
    max_failed: Fraction | Literal[0] = 0.01

    @classmethod
    def of(cls, params: Params) -> Self:
        """Any other param is for the server."""
        return cls.model_validate({key: params[key] for key in params if key in cls.model_fields})

    @property
    def bounds(self) -> dict[str, float]:
        bounds = {"ttft": self.max_ttft, "tpot": self.max_tpot, "latency": self.max_latency}
        return {name: seconds for name, seconds in bounds.items() if seconds}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rate and self.concurrency:
            raise Invalid(["rate"], "give `concurrency` or `rate`, not both")
        if self.rate == "max" and not self.bounds:
            raise Invalid(["rate"], "`max` needs `max_ttft`, `max_tpot` or `max_latency`")
        if self.prefix_tokens >= self.prompt_tokens:
            raise Invalid(["prefix_tokens"], "it is a part of `prompt_tokens`, so give fewer")
        if self.requests and self.requests < (self.concurrency or 1):
            raise Invalid(["requests"], "give at least as many as `concurrency`")
        return self


class RequestsBenchmark(Benchmark):
    KEY = "requests"

    requests: Annotated[Literal["chat", "completions"], AnyCase]
    """Put load on this API of the benchmark's `server`."""

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if not self.server:
            raise Invalid(["requests"], "`requests` needs a `server` to send them to")
        return self

    def settable_params(self) -> Params:
        return dict.fromkeys(LoadParams.model_fields) | super().settable_params()

    def check_params(self, params: Params, datasets: Mapping[str, DatasetSource]) -> None:
        LoadParams.of(params)
        assert self.server
        for name in params.keys() - LoadParams.model_fields.keys():
            if name not in self.server.command:  # so a slip would silently measure the default
                hint = suggest(name, LoadParams.model_fields)
                raise Invalid([name], f"neither the load nor the server's command has it; {hint}")

    def open(self, setup: "CaseSetup") -> "Runner":
        from benchmark_ops.kinds.requests.runner import RequestsRunner

        return RequestsRunner(self, setup)
