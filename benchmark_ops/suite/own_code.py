"""Gathers all that a suite says which could name one of its own files."""

from collections.abc import Iterable

from benchmark_ops.records import Params
from benchmark_ops.runtime.code.suite_code import SuiteCode
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import Selection

# Beside the kind's own key.
_NAMING_KEYS = {"server", "before", "after", "monitors", "params", "matrix", "arguments"}


def code_of(suite: Suite, environments: Iterable[str], params: list[Params]) -> SuiteCode:
    """Return what the benchmarks of these environments, with these params, say about files."""
    texts: list[str] = []
    for name in environments:
        own = [b for b in suite.benchmarks if name in b.environment and not b.IS_BUILT_IN]
        for benchmark in own:
            texts += _texts_in(
                benchmark.model_dump(mode="json", include={benchmark.KEY, *_NAMING_KEYS})
            )
        if own:
            environment = suite.available_environments[name]
            texts += [*environment.env.values(), *(environment.python_path or [])]
    if texts:
        texts += _texts_in(params)
    return SuiteCode(suite.name, "\n".join(dict.fromkeys(texts)))


def selected_code(selection: Selection, environment: str) -> SuiteCode:
    """Return the same for one environment's cases."""
    params = [case.params for case in selection.cases if case.environment == environment]
    return code_of(selection.suite, [environment], params)


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    if isinstance(value, str):
        return [value]
    return []
