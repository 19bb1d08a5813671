"""Keeps the secrets of a suite, and of a run's options, out of the store."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import JsonValue

from benchmark_ops.records import Options
from benchmark_ops.redaction import (
    credentials_in,
    in_each_text,
    is_credential,
    remember,
    secrets_in,
    withhold,
    withhold_labels,
    without,
    without_credentials,
)
from benchmark_ops.schema.fields import Invalid
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.suite.definition import Suite

# A shorter value may be a param's by chance, and to refuse that would stop a sound suite.
_SHORTEST_REPEATED_SECRET = 12
# Text there is searched for in a command's output, and may well read `password=`.
_PATTERNS = ("pattern", "since", "json_output")


def storable(suite: Suite) -> dict[str, JsonValue]:
    """Return the suite as JSON data, without its secrets."""
    data = suite.model_dump(mode="json", exclude_unset=True)
    # Only the suite's own, so that every process that reads the file gets the same.
    secrets: set[str] = set().union(*map(secrets_in, _declared(suite)))
    for environment in data.get("environments", {}).values():
        if "env" in environment:
            environment["env"] = withhold(environment["env"])
    for section in [data, *data["benchmarks"]]:
        if "labels" in section:
            section["labels"] = withhold_labels(section["labels"], secrets)

    def withheld(key: str, text: str) -> str:
        if key in ("command", "stop"):  # a secret that a command repeats goes from there too
            return without(text, secrets)
        return text if key in _PATTERNS and "://" not in text else without_credentials(text)

    return dict(in_each_text(data, withheld))


def storable_options(options: Options) -> Options:
    """Return the options without the secrets in their labels. `select` refuses any others."""
    remember(credentials_in(options.labels))
    return options.model_copy(update={"labels": withhold_labels(options.labels)})


def remember_secrets(suite: Suite) -> None:
    """Have this process remove the suite's secrets from all that it stores or shows."""
    for variables in _declared(suite):
        remember(variables)


def check_no_secret_params(suite: Suite) -> None:
    """Raise `Invalid` for a secret among the params or inputs, however deep.

    This is no part of the schema, since suites that earlier versions stored must still open.
    """
    secrets = known_secrets(suite)
    for position, benchmark in enumerate(suite.benchmarks):
        published = benchmark.model_dump(include={"params", "matrix", "inputs"})
        check_no_secret(published, ["benchmarks", position], secrets)


def known_secrets(suite: Suite) -> set[str]:
    """Return the secrets, of the suite and around it, that a param must not repeat."""
    secrets: set[str] = set()
    for variables in [os.environ, *_own_variables(suite)]:
        secrets |= secrets_in(credentials_in(variables))
    return {secret for secret in secrets if len(secret) >= _SHORTEST_REPEATED_SECRET}


def check_no_secret(value: Any, place: Place, secrets: set[str]) -> None:
    """Raise `Invalid` if any text in `value` is a secret by its key, or holds one."""
    for where, name, text in _texts(value, place):
        if is_credential(name, text) or any(secret in text for secret in secrets):
            raise Invalid(
                where, "params are published, so pass a secret in an environment variable"
            )
        if without_credentials(text) != text:
            what = "a URL with credentials, or a password,"
            raise Invalid(where, f"params are published, so pass {what} through `env`")


def _texts(value: Any, place: Place, name: str = "") -> Iterator[tuple[Place, str, str]]:
    if isinstance(value, str):
        yield place, name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(item, [*place, key], key)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _texts(item, [*place, position], name)


def _own_variables(suite: Suite) -> list[Mapping[str, str]]:
    return [environment.env for environment in suite.environments.values()]


def _declared(suite: Suite) -> list[Mapping[str, str]]:
    labels = [suite.labels, *(benchmark.labels for benchmark in suite.benchmarks)]
    return [*_own_variables(suite), *map(credentials_in, labels)]
