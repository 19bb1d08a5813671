"""The cases that a suite stands for."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from pydantic import ValidationError

from benchmark_ops.kinds.base import Benchmark, Requirements
from benchmark_ops.records import Case, Params
from benchmark_ops.schema.datasets import Need, source_in
from benchmark_ops.schema.fields import Invalid, explain, identity
from benchmark_ops.schema.matrix import Grid
from benchmark_ops.schema.placement import placement_of
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.suite.definition import Suite

MAX_CASES = 100_000
MAX_RULE_MATCHES = 1_000_000
MAX_PARAM_MIB = 64


def check_cases(suite: Suite) -> None:
    """Raise `Invalid` for a suite that is too large, or has params that a benchmark cannot take."""
    copies = _check_size_before_expanding(suite)
    cases = 0
    for position, benchmark in enumerate(suite.benchmarks):
        with _within(["benchmarks", position, "matrix"]):
            combinations = list(islice(_each_set(benchmark), MAX_CASES + 1))
            cases += copies[position] * len(combinations)
            check_size(cases, 0)
        with _within(["benchmarks", position]):
            _check_combinations(suite, benchmark, combinations)


def _check_size_before_expanding(suite: Suite) -> list[int]:
    """Return how many cases each combination of each benchmark stands for, at most."""
    cases = matches = param_bytes = 0
    all_copies = []
    for position, benchmark in enumerate(suite.benchmarks):
        with _within(["benchmarks", position]):
            copies = len(benchmark.environment) * benchmark.count_own_params()
        all_copies.append(copies)
        with _within(["benchmarks", position, "matrix"]):
            combinations, matrix_bytes = 1, 0
            if benchmark.matrix:
                grid = Grid(benchmark.matrix)
                combinations, matrix_bytes = grid.size(), grid.bytes()
                matches += grid.rule_matches()
            cases += copies * combinations
            param_bytes += copies * (combinations * len(identity(benchmark.params)) + matrix_bytes)
            check_size(cases, param_bytes)
            if matches > MAX_RULE_MATCHES:
                limit = f"{MAX_RULE_MATCHES:,} combinations"
                raise Invalid([], f"`include` and `exclude` match more than the limit of {limit}")
    return all_copies


def check_size(cases: int, param_bytes: int) -> None:
    if cases > MAX_CASES:
        raise Invalid([], f"the suite has more than the limit of {MAX_CASES:,} cases")
    if param_bytes > MAX_PARAM_MIB << 20:
        raise Invalid([], f"all cases' params come to more than the limit of {MAX_PARAM_MIB} MiB")


def param_sets(benchmark: Benchmark) -> list[Params]:
    return list(_each_set(benchmark))


def _each_set(benchmark: Benchmark) -> Iterator[Params]:
    combinations = Grid(benchmark.matrix).combinations() if benchmark.matrix else [{}]
    for combination in combinations:
        yield from benchmark.expand(benchmark.params | combination)


def make_case(benchmark: str, environment: str, params: Params) -> Case:
    """A case's id is the same in every run."""
    digest = hashlib.sha256(identity([benchmark, environment, params]).encode()).hexdigest()
    slug = _slug(benchmark)
    return Case(
        id=f"{slug}-{digest[:16]}", benchmark=benchmark, environment=environment, params=params
    )


def own_id(case: Case) -> str:
    """Return the id that its name and params give it. With `formerly`, it has an earlier one."""
    return make_case(case.benchmark, case.environment, case.params).id


@lru_cache(maxsize=1)
def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "case"


def needs_of(suite: Suite, case: Case) -> tuple[Need | None, Need | None]:
    """Return what must be staged for the case: its data, and its weights."""
    requirements = requirements_of(suite, case)
    data = weights = None
    if source := source_in(suite.datasets, case.params):
        split = placement_of(case.params, has_data=True).split
        data = Need(str(case.params["data"]), split, requirements.layout or source.layout)
    if requirements.weights:
        weights = Need(requirements.weights, layout="weights")
    return data, weights


def requirements_of(suite: Suite, case: Case) -> Requirements:
    environment = suite.available_environments[case.environment]
    return suite.benchmark_of(case).requirements(case.params, environment)


def batches_of(suite: Suite, cases: list[Case]) -> list[list[Case]]:
    """Return cases of one environment in the groups that are measured together."""
    by_benchmark: dict[str, list[Case]] = {}
    for case in cases:
        by_benchmark.setdefault(case.benchmark, []).append(case)
    batches = []
    for name, own_cases in by_benchmark.items():
        batches += suite.benchmarks_by_name[name].batches(own_cases)
    return batches


def check_params(suite: Suite, benchmark: Benchmark, params: Params) -> None:
    try:
        benchmark.check_params(params, suite.datasets)
    except ValidationError as error:
        raise explain(error)[0] from None


def _check_combinations(suite: Suite, benchmark: Benchmark, combinations: list[Params]) -> None:
    if not combinations:
        raise Invalid(["matrix", "exclude"], "`exclude` leaves no combination")
    may_repeat = benchmark.matrix and (benchmark.matrix.include or benchmark.HAS_SWEEPS)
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


def title_of(batch: Sequence[Case]) -> str:
    if len(batch) == 1:
        return batch[0].title
    return f"{batch[0].benchmark} [{batch[0].environment}], {len(batch):,} cases"
