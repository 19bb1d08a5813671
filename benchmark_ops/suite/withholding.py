"""A suite and a run's options as the store may hold them: without their secrets."""

from pydantic import JsonValue

from benchmark_ops.records import Options
from benchmark_ops.redaction import in_each_text, secrets_in, withhold, without
from benchmark_ops.suite.schema import Suite


def storable(suite: Suite) -> dict[str, JsonValue]:
    """Return the suite as JSON data, without its secrets."""
    data = suite.model_dump(mode="json", exclude_unset=True)
    # A secret that a command repeats is withheld there too.
    declared = [environment.env for environment in suite.environments.values()]
    secrets = {secret for variables in declared for secret in secrets_in(variables)}
    for environment in data.get("environments", {}).values():
        if "env" in environment:
            environment["env"] = withhold(environment["env"])
    scripts = ("command", "stop")
    return dict(
        in_each_text(data, lambda key, text: without(text, secrets if key in scripts else set()))
    )


def storable_options(options: Options) -> Options:
    """Return the options without the secrets in their labels."""
    return options.model_copy(update={"labels": withhold(options.labels)})
