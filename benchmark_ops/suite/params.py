"""Keeps params as they were typed: as numbers, YAML's 3.10 and 1e-3 are 3.1 and 0.001.

A case's params and its id hold the values. Its benchmark holds the spellings beside them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.records import Params
from benchmark_ops.schema.fields import Section, as_text, identity
from benchmark_ops.schema.matrix import Matrix
from benchmark_ops.schema.spellings import Spelling
from benchmark_ops.schema.yaml_file import Place, YamlFile
from benchmark_ops.suite.definition import Suite

Texts = dict[str, str]
Part = TypeVar("Part", bound=Section)


def as_typed(suite: Suite, file: YamlFile) -> Suite:
    """Return the suite with its params' spellings, and its variables and labels as typed."""
    environments = {
        name: _with_texts(environment, "env", file, ["environments", name])
        for name, environment in suite.environments.items()
    }
    benchmarks = []
    for position, benchmark in enumerate(suite.benchmarks):
        place: Place = ["benchmarks", position]
        if not benchmark.IS_BUILT_IN:
            benchmark = _with_spellings(benchmark, file, place)
        benchmarks.append(_with_texts(benchmark, "labels", file, place))
    suite = _with(suite, environments=environments, benchmarks=benchmarks)
    return _with_texts(suite, "labels", file, [])


def with_overrides(benchmark: Benchmark, values: Params, texts: Mapping[str, str]) -> Benchmark:
    """Return the benchmark with the spellings of `--set` in place of those params' own."""
    if benchmark.IS_BUILT_IN or not values:
        return benchmark
    spellings = [spelling.without(values.keys()) for spelling in benchmark.spellings]
    for name, value in values.items():
        if value is not None and texts[name] != as_text(value):
            spellings.append(Spelling(params={name: value}, texts={name: texts[name]}))
    return _with(benchmark, spellings=spellings)


def _with(section: Part, **changes: Any) -> Part:
    """A key that stays as it was is not set, so the stored suite does not gain it."""
    changed = {key: value for key, value in changes.items() if value != getattr(section, key)}
    if not changed:
        return section
    given = {key: getattr(section, key) for key in section.model_fields_set}
    return cast(Part, section.model_construct(**given | changed))


def _with_texts(section: Part, key: str, file: YamlFile, place: Place) -> Part:
    return _with(section, **{key: _texts(getattr(section, key), file, [*place, key])})


def _texts(values: Mapping[str, Any], file: YamlFile, place: Place) -> Texts:
    return {name: file.text([*place, name]) for name in values}


def _with_spellings(benchmark: Benchmark, file: YamlFile, place: Place) -> Benchmark:
    matrix_place = [*place, "matrix"]
    matrix = benchmark.matrix
    if matrix and benchmark.GETS_PARAMS_AS_TEXT:
        matrix = _told_apart(matrix, file, matrix_place)
    texts = _texts(benchmark.params, file, [*place, "params"])
    typed = [({name: value}, {name: texts[name]}) for name, value in benchmark.params.items()]
    if matrix:
        typed += _axis_values(matrix, file, matrix_place)
        typed += _rules(matrix.include, file, [*matrix_place, "include"])
    names = {
        name for values, texts in typed for name in values if texts[name] != as_text(values[name])
    }
    spellings = [
        Spelling(params=values, texts={name: texts[name] for name in values if name in names})
        for values, texts in typed
        if not names.isdisjoint(values)
    ]
    return _with(benchmark, matrix=matrix, spellings=spellings)


def _axis_values(matrix: Matrix, file: YamlFile, place: Place) -> Iterator[tuple[Params, Texts]]:
    for name, values in matrix.axes.items():
        for position, value in enumerate(values):
            yield {name: value}, {name: file.text([*place, name, position])}


def _rules(rules: list[Params], file: YamlFile, place: Place) -> Iterator[tuple[Params, Texts]]:
    for position, rule in enumerate(rules):
        yield rule, _texts(rule, file, [*place, position])


def _told_apart(matrix: Matrix, file: YamlFile, place: Place) -> Matrix:
    """Where only its spelling tells two cases apart, as in [3.1, 3.10], a value becomes text."""
    clashes = _clashes(matrix, file, place)
    if not clashes:
        return matrix

    def distinct(values: Params, texts: Texts) -> Params:
        return values | {name: text for name, text in texts.items() if (name, text) in clashes}

    data: dict[str, list[Any]] = defaultdict(list)
    for values, texts in _axis_values(matrix, file, place):
        for name, value in distinct(values, texts).items():
            data[name].append(value)
    for key in ("include", "exclude"):
        for values, texts in _rules(getattr(matrix, key), file, [*place, key]):
            data[key].append(distinct(values, texts))
    return Matrix.model_validate(dict(data))


def _clashes(matrix: Matrix, file: YamlFile, place: Place) -> set[tuple[str, str]]:
    """Return the names and unusual spellings of the values that are spelled in several ways."""
    typed = list(_axis_values(matrix, file, place))
    on_axes = {identity(values) for values, _ in typed}
    for rule, texts in _rules(matrix.include, file, [*place, "include"]):
        singles = [({name: value}, {name: texts[name]}) for name, value in rule.items()]
        # Such a rule would add nothing, unless its spelling makes it a new combination.
        if all(identity(values) in on_axes for values, _ in singles):
            typed += singles
        else:
            typed.append((rule, texts))
    ways: dict[tuple[str, str], set[str]] = defaultdict(set)
    for values, texts in typed:
        key = identity(values)
        for name, text in texts.items():
            ways[key, name].add(text)
    clashes = set()
    for values, texts in typed:
        key = identity(values)
        for name, text in texts.items():
            if len(ways[key, name]) > 1 and text != as_text(values[name]):
                clashes.add((name, text))
    return clashes
