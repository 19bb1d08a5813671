"""Keeps the secrets of a suite, and of a run's options, out of the store."""

import os
import re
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

# A short word or number, such as `postgres`, may be a param's by chance.
_COMMONPLACE = re.compile(r"(?=.{,11}$)(?:[A-Z]?[a-z_-]+|[A-Z_]+|[\d.]+)")
_BEFORE_A_PASSWORD = r"(?<!\S)(?:-p ?|(?:-u|--user) ?[\w.-]+:)"
# For a variable whose name only hints at a secret, as KEY_DTYPE does.
_RANDOM = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d[A-Za-z])[^\s/-]+")
# Text there is searched for in a command's output, and may well read `password=`.
_PATTERNS = ("pattern", "since", "json_output")
_SCRIPTS = ("command", "stop", "build")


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
        if key in _SCRIPTS:  # a secret that a command repeats goes from there too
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
    # A program may print the token that its command gives it.
    for _, key, text in _texts(suite.model_dump(mode="json", exclude_unset=True), []):
        if key in _SCRIPTS:
            for secret in secrets_in({key: text}):
                if not _COMMONPLACE.fullmatch(secret):
                    remember({"SECRET": secret})


def check_no_secret_params(suite: Suite) -> None:
    """Raise `Invalid` for a secret among the params or inputs, however deep.

    This is no part of the schema, since suites that earlier versions stored must still open.
    """
    secrets = known_secrets(suite)
    for position, benchmark in enumerate(suite.benchmarks):
        published = benchmark.model_dump(include={"params", "matrix", "inputs"})
        check_no_secret(published, ["benchmarks", position], secrets)


def known_secrets(suite: Suite) -> dict[str, str]:
    """Return the secrets that a param must not repeat, each with the name of its variable."""
    secrets: dict[str, str] = {}
    for variables in [os.environ, *_own_variables(suite)]:
        for name, value in variables.items():
            # Such as PWD, or a key's file. `Path.exists` would raise for a long value.
            if value.startswith("/") and os.path.exists(value):  # noqa: PTH110
                continue
            secrets |= dict.fromkeys(secrets_in(credentials_in({name: value})), name)
            if _RANDOM.fullmatch(value):
                secrets |= dict.fromkeys(secrets_in({name: value}), name)
    return secrets


def check_no_secret(value: Any, place: Place, secrets: Mapping[str, str]) -> None:
    """Raise `Invalid` if any text in `value` is a secret by its key, or holds one."""
    for where, name, text in _texts(value, place):
        for secret, variable in secrets.items():
            if _repeats(text, secret):
                fix = "read that variable where it is needed"
                raise Invalid(
                    where, f"params are published, and this has the secret in {variable}: {fix}"
                )
        if is_credential(name, text):
            raise Invalid(
                where, "params are published, so pass a secret in an environment variable"
            )
        if without_credentials(text) != text:
            what = "a URL with credentials, or a password,"
            raise Invalid(where, f"params are published, so pass {what} through `env`")


def _repeats(text: str, secret: str) -> bool:
    if secret not in text:
        return False
    if _COMMONPLACE.fullmatch(secret):
        return bool(re.search(rf"{_BEFORE_A_PASSWORD}{re.escape(secret)}(?!\S)", text))
    return True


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
    return [*_own_variables(suite), *map(credentials_in, filter(None, labels))]
