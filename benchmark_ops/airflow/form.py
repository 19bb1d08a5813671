"""The trigger form, and the options that its answers stand for."""

from collections.abc import Mapping
from typing import Any

from airflow.sdk import Param

from benchmark_ops.records import Options, Pairing, Side
from benchmark_ops.suite.builds import IMAGE_TAG
from benchmark_ops.suite.schema import Suite
from benchmark_ops.suite.selection import key_values

_PAIRS = {"type": "string", "pattern": "^([^=]+=.*)?$"}


def form_fields(suite: Suite) -> dict[str, Param]:
    return {
        "benchmarks": Param(
            None,
            type=["null", "array"],
            items={"type": "string"},
            examples=list(suite.benchmark),
            title="Benchmarks",
            description="Leave empty to run them all.",
        ),
        "framework_version": Param(
            None,
            type=["null", "string"],
            pattern=r"^([0-9][0-9A-Za-z.+!]*)?$",
            title="Framework version",
            description="Such as 2.13.0, for environments that are built from packages.",
        ),
        "image_tag": Param(
            None,
            type=["null", "string"],
            pattern=f"^$|{IMAGE_TAG}",
            title="Image tag",
            description="Another tag of the suite's images.",
        ),
        "overrides": Param(
            None,
            type=["null", "array"],
            items=_PAIRS,
            title="Param overrides",
            description="One KEY=VALUE a line, such as batch_size=64.",
        ),
        "trials": Param(
            None,
            type=["null", "integer"],
            minimum=1,
            maximum=1000,
            title="Trials",
            description="Leave empty for what the suite says.",
        ),
        "labels": Param(
            None,
            type=["null", "array"],
            items=_PAIRS,
            title="Labels",
            description="One KEY=VALUE a line, such as reason=driver-upgrade.",
        ),
        "profile": Param(True, type="boolean", title="Capture a trace of each model"),
        "ad_hoc": Param(
            False,
            type="boolean",
            title="Keep out of trends",
            description="A run with a version, a tag, overrides or trials always is.",
        ),
    }


def comparison_fields(suite: Suite) -> dict[str, Param]:
    names = list(
        dict.fromkeys([*suite.environments, *(n for b in suite.benchmarks for n in b.environment)])
    )
    shared, fields = form_fields(suite), {}
    for side, name in (("baseline", names[0]), ("candidate", names[-1])):
        fields[side] = Param(name, type="string", enum=names, title=side.title())
        for key, what in (("framework_version", "version"), ("image_tag", "image_tag")):
            title = f"{side.title()}'s {shared[key].schema['title'].lower()}"
            schema = shared[key].schema | {"title": title}
            fields[f"{side}_{what}"] = Param(None, shared[key].description, **schema)
    return fields | {
        "benchmarks": shared["benchmarks"],
        "overrides": shared["overrides"],
        "budget": Param(
            None,
            type=["null", "number"],
            exclusiveMinimum=0,
            title="Seconds for a case",
            description="Leave empty for four times the benchmark's budget.",
        ),
        "rough": Param(False, type="boolean", title="Stop early at a large difference"),
    }


def options_from(answers: Mapping[str, Any]) -> Options:
    """The form sends an empty field as null, an empty string or an empty list."""
    return Options(
        only=tuple(_lines(answers["benchmarks"])),
        overrides=key_values(_lines(answers["overrides"]), "overrides"),
        trials=answers["trials"] or None,
        framework_version=answers["framework_version"] or None,
        image_tag=answers["image_tag"] or None,
        labels=key_values(_lines(answers["labels"]), "labels"),
        profile=answers["profile"],
        ad_hoc=answers["ad_hoc"],
    )


def comparison_from(answers: Mapping[str, Any]) -> Options:
    baseline, candidate = (
        Side(
            environment=answers[side],
            version=answers[f"{side}_version"] or None,
            image_tag=answers[f"{side}_image_tag"] or None,
        )
        for side in ("baseline", "candidate")
    )
    budget, is_rough = answers["budget"] or None, answers["rough"]
    return Options(
        only=tuple(_lines(answers["benchmarks"])),
        overrides=key_values(_lines(answers["overrides"]), "overrides"),
        pairing=Pairing(baseline=baseline, candidate=candidate, budget=budget, is_rough=is_rough),
    )


def answers_for(options: Options) -> dict[str, Any]:
    answers: dict[str, Any] = {
        "benchmarks": list(options.only),
        "overrides": [f"{key}={value}" for key, value in options.overrides.items()],
    }
    if not (pairing := options.pairing):
        labels = [f"{key}={value}" for key, value in options.labels.items()]
        return options.model_dump(exclude={"only", "pairing"}) | answers | {"labels": labels}
    for name, side in (("baseline", pairing.baseline), ("candidate", pairing.candidate)):
        answers[name] = side.environment
        answers |= {f"{name}_version": side.version, f"{name}_image_tag": side.image_tag}
    return answers | {"budget": pairing.budget, "rough": pairing.is_rough}


def _lines(answer: list[str] | None) -> list[str]:
    return list(filter(None, answer or []))
