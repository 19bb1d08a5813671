"""The suite keys of a `model` benchmark, and the checks of its params."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from benchmark_ops.errors import suggest
from benchmark_ops.kinds.base import Benchmark, Requirements
from benchmark_ops.kinds.model.params import (
    BATCH_SWEEPS,
    GENERATION_OPTIONS,
    LOADER_OPTIONS,
    SYNTHETIC,
    ModelParams,
)
from benchmark_ops.records import Params, Result
from benchmark_ops.schema.datasets import DatasetSource, source_in
from benchmark_ops.schema.environment import Environment
from benchmark_ops.schema.fields import Count, Invalid, one_of
from benchmark_ops.schema.placement import gpus_for_device
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.models import KERNEL_OPTIONS, MODELS, graph_of

if TYPE_CHECKING:
    from benchmark_ops.runtime.case_setup import CaseSetup
    from benchmark_ops.runtime.runner import Runner


class ModelBenchmark(Benchmark):
    KEY = "model"
    IS_BUILT_IN = True
    HAS_SWEEPS = True

    model: Annotated[str, Field(examples=list(MODELS))]
    """A built-in network, or one from a zoo: timm:NAME, hf:NAME, keras:NAME or gluon:NAME."""
    steps: Count | None = None
    """The fewest steady steps in a trial."""

    @field_validator("model")
    @classmethod
    def _known_model(cls, model: str) -> str:
        zoo, _, name = model.rpartition(":")
        if not zoo:
            return one_of("model", name.lower(), MODELS)
        zoos = [prefix for framework in FRAMEWORKS.values() for prefix in framework.ZOOS]
        return f"{one_of('zoo', zoo.lower(), zoos)}:{name}"

    @property
    def network(self) -> str:
        return self.model

    def expand(self, params: Params) -> list[Params]:
        """A batch size of `fast` or `slow` stands for a case at each size of that sweep."""
        sweep = BATCH_SWEEPS.get(str(params.get("batch_size")))
        if not sweep:
            return [params]
        return [params | {"batch_size": size} for size in sweep]

    def settable_params(self) -> Params:
        known = dict.fromkeys(ModelParams.model_fields) | super().settable_params()
        known["batch_size"] = None  # it may be `fast` in the suite, and a number in --set
        return known

    def check_params(self, params: Params, datasets: Mapping[str, DatasetSource]) -> None:
        given = ModelParams.model_validate(params)
        _check_generation(self.model, given, params)
        _check_data(given, params, datasets)
        built_in = MODELS.get(self.model)
        if given.weights and not built_in:
            raise Invalid(["weights"], "`weights` are for the built-in networks")
        own_options = built_in.options if built_in else ()
        for key in KERNEL_OPTIONS:
            if key in params and key not in own_options:
                raise Invalid([key], f"{self.model} has no {key}")
        if built_in:
            _check_shape(self.model, given.model_dump_json(include={"shape", *KERNEL_OPTIONS}))

    def requirements(self, params: Params, environment: Environment) -> Requirements:
        assert environment.framework
        weights = params.get("weights")
        return Requirements(
            gpus=gpus_for_device(params, self.resources.gpus),
            layout=FRAMEWORKS[environment.framework].LAYOUT,
            weights=str(weights) if weights else None,
        )

    def open(self, setup: "CaseSetup") -> "Runner":
        from benchmark_ops.kinds.model.generation import GenerationRunner
        from benchmark_ops.kinds.model.runner import ModelRunner

        if ModelParams.model_validate(setup.case.params).mode == "generate":
            return GenerationRunner(self, setup)
        return ModelRunner(self, setup)

    def wants_trace(self, result: Result) -> bool:
        return True


def _check_generation(model: str, given: ModelParams, params: Params) -> None:
    if given.mode != "generate":
        for key in GENERATION_OPTIONS:
            if params.get(key) is not None:
                raise Invalid([key], f"`{key}` needs `mode: generate`")
        return
    if not model.startswith("hf:"):
        raise Invalid(["mode"], f"`generate` needs a language model like hf:NAME, not {model}")
    if given.shape:
        raise Invalid(["shape"], "`generate` takes `prompt_tokens` in place of a shape")
    if given.data != SYNTHETIC:
        raise Invalid(["data"], "`generate` takes random prompts, not a data set")


def _check_data(given: ModelParams, params: Params, datasets: Mapping[str, DatasetSource]) -> None:
    source = source_in(datasets, params)
    if given.data != SYNTHETIC and (not source or source.url):
        imagenets = [name for name, dataset in datasets.items() if not dataset.url]
        hint = suggest(given.data, [SYNTHETIC, "imagenet", *imagenets])
        raise Invalid(["data"], f"no ImageNet data set {given.data!r}; {hint}")
    needing_data = [key for key in LOADER_OPTIONS if key in params]
    if given.mode == "input":
        needing_data.append("mode")
    if needing_data and not source:
        key = needing_data[0]
        raise Invalid([key], f"{key}: {params[key]} needs real `data`")


@lru_cache
def _check_shape(model: str, params: str) -> None:
    try:
        graph_of(model, json.loads(params))
    except ValueError as error:
        raise Invalid(["shape"], str(error)) from None
