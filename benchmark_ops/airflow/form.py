"""The trigger form, and the options that its answers stand for."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from airflow.sdk import Param

from benchmark_ops.records import Options, Pairing, Side
from benchmark_ops.schema.common_keys import SETTINGS
from benchmark_ops.suite.builds import with_version
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import key_values, split_only

_UNAVAILABLE = "Not available here"
# Typed text has no pattern, since Airflow would say only "Bad Request". `start` says what is wrong.
_LINES = {"type": "string"}


def form_fields(suite: Suite, on_cluster: bool) -> dict[str, Param]:
    keys = sorted({key for b in suite.benchmarks for key in (*b.settable_params(), *SETTINGS)})
    return {
        "benchmarks": Param(
            None,
            type=["null", "array"],
            items={"type": "string", "enum": [*suite.benchmarks_by_name, ""]},
            examples=list(suite.benchmarks_by_name),
            title="Benchmarks",
            description="Leave empty to run them all.",
        ),
        "cases": _cases(suite),
        "overrides": Param(
            None,
            type=["null", "array"],
            items=_LINES,
            title="Param overrides",
            description=f"One KEY=VALUE a line. Only these keys are taken: {', '.join(keys)}.",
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
            items=_LINES,
            title="Labels",
            description="One KEY=VALUE a line, such as reason=driver-upgrade.",
        ),
        "profile": Param(
            True,
            type="boolean",
            title="Capture a trace of each model",
            description="In a pass of its own, which does not touch the timings.",
        ),
        "ad_hoc": Param(
            False,
            type="boolean",
            title="Keep out of trends",
            description="A run with a version, a tag, overrides or trials always is.",
        ),
        "framework_version": _version(suite, on_cluster, "Framework version"),
        "image_tag": _image_tag(on_cluster, "Image tag"),
    }


def comparison_fields(suite: Suite, on_cluster: bool) -> dict[str, Param]:
    names = list(
        dict.fromkeys([*suite.environments, *(n for b in suite.benchmarks for n in b.environment)])
    )
    shared, fields = form_fields(suite, on_cluster), {}
    for side, name in (("baseline", names[0]), ("candidate", names[-1])):
        title = side.title()
        about = f"The environment to measure {'against' if side == 'baseline' else 'and judge'}."
        fields[side] = Param(name, about, type="string", enum=names, title=title)
        fields[f"{side}_version"] = _version(suite, on_cluster, f"{title}'s framework version")
        fields[f"{side}_image_tag"] = _image_tag(on_cluster, f"{title}'s image tag")
    return fields | {
        "benchmarks": shared["benchmarks"],
        "cases": shared["cases"],
        "overrides": shared["overrides"],
        "budget": Param(
            None,
            type=["null", "number"],
            exclusiveMinimum=0,
            title="Seconds for a case",
            description="Leave empty for four times the benchmark's budget.",
        ),
        "rough": Param(
            False,
            type="boolean",
            title="Stop early at a large difference",
            description="Quicker, but the size of the difference is less exact.",
        ),
    }


def _cases(suite: Suite) -> Param:
    if not any(benchmark.NAMES_CASES for benchmark in suite.benchmarks):
        why = "No benchmark is asv's, pytest's or Google Benchmark's."
        return Param(
            None, why, type=["null", "array"], maxItems=0, title="Cases", section=_UNAVAILABLE
        )
    about = "One glob a line, for single cases of asv, pytest or Google Benchmark."
    return Param(None, about, type=["null", "array"], items=_LINES, title="Cases")


def _version(suite: Suite, on_cluster: bool, title: str) -> Param:
    if on_cluster:
        return _unavailable(title, "Pods use an image, so give an image tag.")
    for environment in suite.environments.values():
        with suppress(ValueError):
            with_version(environment, "1")
            about = "Such as 2.13.0. Leave empty for what the suite says."
            return Param(None, about, type=["null", "string"], title=title)
    return _unavailable(title, "No environment has its framework among its packages.")


def _image_tag(on_cluster: bool, title: str) -> Param:
    if not on_cluster:
        return _unavailable(title, "Only pods use an image, and this DAG has no cluster.")
    about = "Another tag of the suite's images."
    return Param(None, about, type=["null", "string"], title=title)


def _unavailable(title: str, why: str) -> Param:
    """Takes only an empty answer. Were it left out, Airflow's API would accept any."""
    return Param(None, why, type=["null", "string"], maxLength=0, title=title, section=_UNAVAILABLE)


def options_from(answers: Mapping[str, Any]) -> Options:
    """The form sends an empty field as null, an empty string or an empty list."""
    return Options(
        only=_only(answers),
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
        only=_only(answers),
        overrides=key_values(_lines(answers["overrides"]), "overrides"),
        pairing=Pairing(baseline=baseline, candidate=candidate, budget=budget, is_rough=is_rough),
    )


def answers_for(options: Options, names: Collection[str]) -> dict[str, Any]:
    """`names` are the suite's benchmarks. The form takes no globs of those."""
    whole, case_globs = split_only(names, options.only)
    answers: dict[str, Any] = {
        "benchmarks": whole,
        "cases": case_globs,
        "overrides": [f"{key}={value}" for key, value in options.overrides.items()],
    }
    if not (pairing := options.pairing):
        labels = [f"{key}={value}" for key, value in options.labels.items()]
        return (
            options.model_dump(exclude={"only", "pairing", "backfill"})
            | answers
            | {"labels": labels}
        )
    for name, side in (("baseline", pairing.baseline), ("candidate", pairing.candidate)):
        answers[name] = side.environment
        answers |= {f"{name}_version": side.version, f"{name}_image_tag": side.image_tag}
    return answers | {"budget": pairing.budget, "rough": pairing.is_rough}


def _only(answers: Mapping[str, Any]) -> tuple[str, ...]:
    return (*_lines(answers["benchmarks"]), *_lines(answers["cases"]))


def _lines(answer: list[str] | None) -> list[str]:
    return list(filter(None, answer or []))
