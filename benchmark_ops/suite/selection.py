"""Applies a run's options to a suite.

Options come from the trigger form too, so they only choose among what the suite already has: none
can add a variable, a package or an image of its own.
"""

import fnmatch
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue, ValidationError

from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.records import Case, Options, Params, Pin
from benchmark_ops.suite.builds import IMAGE_TAG, with_version
from benchmark_ops.suite.cases import check_params, check_size, make_case, param_sets, swept
from benchmark_ops.suite.fields import Invalid, check_param, explain, identity
from benchmark_ops.suite.model_params import ModelParams
from benchmark_ops.suite.operators import OperatorParams, operator_params
from benchmark_ops.suite.params import spelled, with_overrides
from benchmark_ops.suite.schema import Benchmark, Suite
from benchmark_ops.suite.withholding import check_no_secret, known_secrets
from benchmark_ops.suite.yaml_file import scalar

SETTINGS = ("trials", "steps", "tolerance", "budget", "timeout")


class Selection(NamedTuple):
    suite: Suite  # only the chosen benchmarks and their environments, with overrides applied
    cases: list[Case]


def with_methods(selection: Selection, pins: Mapping[str, Pin | None]) -> Selection:
    """A case for each method that `resolve` found. A class that it could not list stays one."""
    cases = []
    for case in selection.cases:
        pin = pins.get(case.environment)
        methods = selection.suite.benchmark[case.benchmark].perfzero.methods
        if pin and case.benchmark in pin.listings:
            methods = list(pin.listings[case.benchmark].methods)
        cases += [
            make_case(case.benchmark, case.environment, {"method": method} | case.params)
            for method in ([] if "method" in case.params else methods)
        ] or [case]
    return selection._replace(cases=cases)


def key_values(pairs: list[str], option: str) -> dict[str, str]:
    """Reads the KEY=VALUE texts of `--set` and `--label`."""
    parts = [pair.partition("=") for pair in pairs]
    for key, equals, value in parts:
        if re.search("[\ud800-\udfff]", key + value):  # how Python passes on invalid bytes
            raise BadInput(f"{option} takes UTF-8 text")
        if not key or not equals:
            raise BadInput(f"{option} takes KEY=VALUE, not {key + equals!r}")
    return {key: value for key, _, value in parts}


def select(suite: Suite, options: Options, file: Path | str) -> Selection:
    try:
        return _select(suite, options)
    except ValidationError as error:
        fault = explain(error)[0]
        raise BadInput(f"{file}: {fault.place[-1]}: {fault}") from None
    except ValueError as error:
        raise BadInput(f"{file}: {error}") from None


def _select(suite: Suite, options: Options) -> Selection:
    benchmarks = _chosen(suite, options.only)
    settable = {b.name: settable_params(b) for b in benchmarks} if options.overrides else {}
    params = {key for keys in settable.values() for key in keys}
    for key in options.overrides.keys() - params - set(SETTINGS):
        hint = suggest(key, [*params, *SETTINGS])
        raise ValueError(f"--set {key}: no chosen benchmark has this param in its `params`; {hint}")
    try:
        check_no_secret(options.overrides, [], known_secrets(suite))
    except Invalid as fault:
        raise ValueError(f"--set {fault.place[0]}: {fault}") from None
    overrides = {b.name: _values(b, options, settable.get(b.name, {})) for b in benchmarks}
    benchmarks = [_with_settings(b, options, settable.get(b.name, {})) for b in benchmarks]
    benchmarks = [with_overrides(b, overrides[b.name], options.overrides) for b in benchmarks]
    used = dict.fromkeys(name for benchmark in benchmarks for name in benchmark.environment)
    environments = {name: suite.environment[name] for name in used}
    if version := options.framework_version:
        if len({it.framework for it in environments.values()} - {None}) != 1:
            raise ValueError("a framework version needs benchmarks of exactly one framework")
        environments = {
            name: with_version(it, version) if it.framework else it
            for name, it in environments.items()
        }
    if options.image_tag and not re.fullmatch(IMAGE_TAG, options.image_tag):
        raise ValueError(f"{options.image_tag!r} is not an image tag")
    fields = {key: getattr(suite, key) for key in Suite.model_fields}
    suite = Suite.model_validate(fields | {"benchmarks": benchmarks, "environments": environments})

    cases = []
    for benchmark in benchmarks:
        combinations = _overridden(suite, benchmark, overrides[benchmark.name])
        for name in benchmark.environment:
            framework, each = suite.environment[name].framework, [Params()]
            if benchmark.operators:
                each = operator_params(benchmark.operators, benchmark.inputs, framework)
            cases += [
                _case(benchmark, name, own | params) for params in combinations for own in each
            ]
    if not cases:
        raise ValueError("no case is left: the matrix excludes them, or the framework lacks them")
    return Selection(suite, cases)


def _case(benchmark: Benchmark, environment: str, params: Params) -> Case:
    """A command's title has its params as it gets them."""
    case = make_case(benchmark.name, environment, params)
    if benchmark.command and benchmark.spellings:
        return case.model_copy(update={"spellings": spelled(benchmark, params)})
    return case


def _chosen(suite: Suite, globs: tuple[str, ...]) -> list[Benchmark]:
    names: set[str] = set()
    for glob in globs:
        matches = [glob] if glob in suite.benchmark else fnmatch.filter(suite.benchmark, glob)
        if not matches:
            raise ValueError(f"--only {glob!r} selects nothing; {suggest(glob, suite.benchmark)}")
        names.update(matches)
    return [benchmark for benchmark in suite.benchmarks if not globs or benchmark.name in names]


def settable_params(benchmark: Benchmark) -> dict[str, JsonValue]:
    """The params that a benchmark has, each with one of its values. Text params stay text."""
    known: Params = dict.fromkeys(
        (OperatorParams if benchmark.operators else ModelParams).model_fields
        if benchmark.is_built_in
        else _variables_read(benchmark.command or "")
    )
    known |= benchmark.params
    if matrix := benchmark.matrix:
        for rule in matrix.include:
            known |= rule
        known |= {key: values[0] for key, values in matrix.axes.items()}
    if benchmark.model:
        known["batch_size"] = None  # it may be `fast` in the suite, and a number in --set
    return known


def _variables_read(script: str) -> set[str]:
    """Those that it never sets. Upper case is left out: such as PATH, they are the system's."""
    assigned = re.findall(r"(?:^|[;&|({\n]|\b(?:then|else|do|export|local)\b)\s*(\w+)=", script)
    looped = " ".join(re.findall(r"\b(?:for|read)\s+([-\w ]+)", script)).split()
    return set(re.findall(r"\$\{?([a-z][a-z0-9_]*)\b", script)) - {*assigned, *looped, *SETTINGS}


def _values(benchmark: Benchmark, options: Options, known: Params) -> Params:
    """Return what `--set` gives the benchmark's params."""
    axes = benchmark.matrix.axes if benchmark.matrix else {}
    values: Params = {}
    for key, text in options.overrides.items():
        if key in known:
            is_text = isinstance(known[key], str) or text in axes.get(key, [])
            values[key] = check_param(text if is_text else scalar(text))
    return values


def _with_settings(benchmark: Benchmark, options: Options, params: Params) -> Benchmark:
    keys = options.overrides.keys() & set(SETTINGS) - params.keys()
    settings = {key: scalar(options.overrides[key]) for key in keys}
    if options.trials is not None:
        settings["trials"] = options.trials
    given = {key: getattr(benchmark, key) for key in benchmark.model_fields_set}
    return Benchmark.model_validate(given | settings) if settings else benchmark


def _overridden(suite: Suite, benchmark: Benchmark, overrides: Params) -> list[Params]:
    if not overrides:
        return param_sets(benchmark)
    excluded = benchmark.matrix.exclude if benchmark.matrix else []
    distinct: dict[str, Params] = {}
    originals = param_sets(benchmark)
    check_size(0, len(originals) * len(identity(overrides)))
    for original in originals:
        check_size(len(distinct) * len(benchmark.environment), 0)
        for params in swept(benchmark, original | overrides):
            if params == original or not any(rule.items() <= params.items() for rule in excluded):
                distinct[identity(params)] = params
    try:
        for params in distinct.values():
            check_params(suite, benchmark, params)
    except Invalid as fault:
        raise ValueError(f"--set {'.'.join(map(str, fault.place))}: {fault}") from None
    return list(distinct.values())
