"""The cases that a suite stands for."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from pydantic import ValidationError

from benchmark_ops.errors import suggest
from benchmark_ops.records import Case, Params
from benchmark_ops.suite.datasets import DatasetSource, Need, source_named
from benchmark_ops.suite.fields import Invalid, explain, identity
from benchmark_ops.suite.matrix import Grid
from benchmark_ops.suite.model_params import (
    BATCH_SWEEPS,
    LOADER_OPTIONS,
    SYNTHETIC,
    ModelParams,
)
from benchmark_ops.suite.operators import OperatorParams, check_inputs, count_of
from benchmark_ops.suite.placement import Placement, placement_of
from benchmark_ops.suite.schema import Benchmark, Suite
from benchmark_ops.suite.yaml_file import Place
from benchmark_ops.worker.frameworks import FRAMEWORKS
from benchmark_ops.worker.models import KERNEL_OPTIONS, MODELS, graph_of

MAX_CASES = 100_000
MAX_RULE_MATCHES = 1_000_000
MAX_PARAM_MIB = 64


def check_cases(suite: Suite) -> None:
    """Raises `Invalid` for a suite that is too large, before anything is expanded."""
    cases = matches = param_bytes = 0
    for position, benchmark in enumerate(suite.benchmarks):
        copies = len(benchmark.environment)
        with _within(["benchmarks", position]):
            if benchmark.operators:
                check_inputs(benchmark.operators, benchmark.inputs)
                copies *= count_of(benchmark.operators, benchmark.inputs)
        with _within(["benchmarks", position, "matrix"]):
            grid = Grid(benchmark.matrix) if benchmark.matrix else None
            matches += grid.rule_matches() if grid else 0
            size, fixed = grid.size() if grid else 1, len(identity(benchmark.params))
            param_bytes += copies * (size * fixed + (grid.bytes() if grid else 0))
            check_size(cases + copies * size, param_bytes)
            if matches > MAX_RULE_MATCHES:
                limit = f"{MAX_RULE_MATCHES:,} combinations"
                raise Invalid([], f"`include` and `exclude` match more than the limit of {limit}")
            if benchmark.model:  # sweeps are known only from the combinations
                size = max(size, sum(1 for _ in islice(_each_set(benchmark), MAX_CASES + 1)))
            cases += copies * size
            check_size(cases, param_bytes)
    for position, benchmark in enumerate(suite.benchmarks):
        with _within(["benchmarks", position]):
            _check_benchmark(suite, benchmark)


def check_size(cases: int, param_bytes: int) -> None:
    if cases > MAX_CASES:
        raise Invalid([], f"the suite has more than the limit of {MAX_CASES:,} cases")
    if param_bytes > MAX_PARAM_MIB << 20:
        raise Invalid([], f"all cases' params come to more than the limit of {MAX_PARAM_MIB} MiB")


def param_sets(benchmark: Benchmark) -> list[Params]:
    return list(_each_set(benchmark))


def _each_set(benchmark: Benchmark) -> Iterator[Params]:
    for each in Grid(benchmark.matrix).combinations() if benchmark.matrix else [{}]:
        yield from swept(benchmark, benchmark.params | each)


def swept(benchmark: Benchmark, params: Params) -> list[Params]:
    """A model's batch size `fast` or `slow` stands for a case at each size of that sweep."""
    sweep = BATCH_SWEEPS.get(str(params.get("batch_size"))) if benchmark.model else None
    return [params | {"batch_size": size} for size in sweep] if sweep else [params]


def make_case(benchmark: str, environment: str, params: Params) -> Case:
    """A case's id is the same in every run."""
    digest = hashlib.sha256(identity([benchmark, environment, params]).encode()).hexdigest()
    slug = re.sub(r"[^a-z0-9]+", "-", benchmark.lower())[:40].strip("-") or "case"
    return Case(
        id=f"{slug}-{digest[:16]}", benchmark=benchmark, environment=environment, params=params
    )


def needs_of(suite: Suite, case: Case) -> tuple[Need | None, Need | None]:
    """The case's data, and its weights."""
    is_model = suite.benchmark[case.benchmark].model
    weights = (
        Need(str(case.params["weights"]), layout="weights")
        if is_model and case.params.get("weights")
        else None
    )
    if not (source := _source(suite, case.params)):
        return None, weights
    framework = suite.environment[case.environment].framework
    layout = FRAMEWORKS[framework].LAYOUT if is_model and framework else source.layout
    return Need(str(case.params["data"]), placement_of(case.params, True).split, layout), weights


def gpus_needed(suite: Suite, case: Case) -> int:
    benchmark = suite.benchmark[case.benchmark]
    is_on_cpu = benchmark.is_built_in and str(case.params.get("device")).lower() == "cpu"
    return 0 if is_on_cpu else benchmark.resources.gpus


def _source(suite: Suite, params: Params) -> DatasetSource | None:
    name = params.get("data")
    return source_named(suite.datasets, name, "train") if isinstance(name, str) else None


def check_params(suite: Suite, benchmark: Benchmark, params: Params) -> None:
    if "method" in params and (benchmark.perfzero.methods or "filter:" in (benchmark.python or "")):
        raise Invalid(["method"], "`method` names a class's method, so no constructor can take it")
    try:
        if benchmark.model:
            _check_model_params(suite, benchmark, params)
        elif benchmark.operators:
            OperatorParams.model_validate(params)
        elif params.keys() & Placement.model_fields.keys():
            placement = placement_of(params, has_data=bool(_source(suite, params)))
            if benchmark.python and placement.ranks > 1:
                key = "hosts" if placement.hosts > 1 else "processes_per_host"
                raise Invalid([key], "several processes are for models and commands")
    except ValidationError as error:
        raise explain(error)[0] from None


def _check_model_params(suite: Suite, benchmark: Benchmark, params: Params) -> None:
    given, source = ModelParams.model_validate(params), _source(suite, params)
    if given.data != SYNTHETIC and (not source or source.url):
        known = [
            SYNTHETIC,
            "imagenet",
            *(name for name, it in suite.datasets.items() if not it.url),
        ]
        raise Invalid(
            ["data"], f"no ImageNet data set {given.data!r}; {suggest(given.data, known)}"
        )
    if not source:
        for key in params.keys() & set(LOADER_OPTIONS) | (
            {"mode"} if given.mode == "input" else set()
        ):
            raise Invalid([key], f"{key}: {params[key]} needs real `data`")
    if given.weights and benchmark.model not in MODELS:
        raise Invalid(["weights"], "`weights` are for the built-in networks")
    builtin = MODELS.get(benchmark.model or "")
    for key in params.keys() & set(KERNEL_OPTIONS) - set(builtin.options if builtin else ()):
        raise Invalid([key], f"{benchmark.model} has no {key}")
    if builtin:
        _check_shape(benchmark.model, given.model_dump_json(include={"shape", *KERNEL_OPTIONS}))


@lru_cache
def _check_shape(model: str, params: str) -> None:
    try:
        graph_of(model, json.loads(params))
    except ValueError as error:
        raise Invalid(["shape"], str(error)) from None


def _check_benchmark(suite: Suite, benchmark: Benchmark) -> None:
    combinations = param_sets(benchmark)
    if not combinations:
        raise Invalid(["matrix", "exclude"], "`exclude` leaves no combination")
    may_repeat = benchmark.matrix and (benchmark.matrix.include or benchmark.model)
    if may_repeat and len(set(map(identity, combinations))) < len(combinations):
        raise Invalid(["matrix", "include"], "the matrix gives the same case twice")
    for params in combinations:
        try:
            check_params(suite, benchmark, params)
        except Invalid as fault:
            in_params = fault.place and fault.place[0] in benchmark.params
            raise Invalid(["params" if in_params else "matrix", *fault.place], str(fault)) from None


@contextmanager
def _within(place: Place) -> Iterator[None]:
    try:
        yield
    except Invalid as fault:
        raise Invalid([*place, *fault.place], str(fault)) from None
