"""The part of a benchmark's definition that belongs to the build: what runs, and what is read."""

import json
from typing import Any

from benchmark_ops.kinds.base import Benchmark
from benchmark_ops.metrics.units import factor
from benchmark_ops.redaction import WITHHELD, in_each_text, without_credentials
from benchmark_ops.schema.common_keys import SETTINGS

_CHOOSING_CASES = {"name", "formerly", "version", "environment", "params", "matrix", "spellings"}
_BECOMING_PARAMS = {"operators", "inputs", "cases"}
_ABOUT_PEOPLE = {"owner", "labels", "quarantine", "transcripts"}
_ABOUT_THE_MACHINE = {"resources", "pod", "price_per_hour"}
_NO_PART_OF_A_BUILD = {
    *SETTINGS,
    "smallest_change",
    *_CHOOSING_CASES,
    *_BECOMING_PARAMS,
    *_ABOUT_PEOPLE,
    *_ABOUT_THE_MACHINE,
}
_JUDGING_A_METRIC = {"min", "max", "better", "smallest_change"}


def build_keys(benchmark: Benchmark, other: Benchmark) -> dict[str, Any]:
    """Return the keys that can change a number which `other` reports too."""
    keys = benchmark.for_extra_trials().model_dump(mode="json", exclude=_NO_PART_OF_A_BUILD)
    for name, rule in keys.pop("metrics").items():
        if benchmark.metrics[name].reads_output and name in other.metrics:
            reading = rule.keys() - _JUDGING_A_METRIC - {"unit", "policy"}
            keys |= {f"metrics.{name}.{key}": rule[key] for key in sorted(reading)}
    # An earlier version may have stored a secret that tonight's has withheld.
    return dict(in_each_text(keys, lambda _, text: without_credentials(text)))


def changed_keys(earlier: Benchmark, tonight: Benchmark) -> list[str]:
    """Return those of the earlier definition's build keys that are otherwise tonight."""
    before, after = build_keys(earlier, tonight), build_keys(tonight, earlier)
    return [key for key in before if key not in after or before[key] != after[key]]


def withheld_keys(earlier: Benchmark, tonight: Benchmark) -> list[str]:
    """Return the changed keys whose earlier value the store has only in part."""
    before = build_keys(earlier, tonight)
    return [key for key in changed_keys(earlier, tonight) if WITHHELD in json.dumps(before[key])]


def relabelled_metrics(earlier: Benchmark, tonight: Benchmark) -> list[str]:
    """Return those that the benchmark itself reports, and that the suite gave another unit."""
    names = []
    for name, old in earlier.metrics.items():
        rule = tonight.metrics.get(name)
        if rule and not old.reads_output and _is_converted(old.unit, rule.unit):
            names.append(name)
    return names


def _is_converted(old_unit: str | None, unit: str | None) -> bool:
    return factor(old_unit, unit) not in (None, 1)


def as_defined_then(earlier: Benchmark, stored: Benchmark, tonight: Benchmark) -> Benchmark:
    """Return the earlier benchmark, to be measured and judged as tonight's is.

    `stored` is tonight's without its secrets, as the earlier one is.
    """
    changed = changed_keys(earlier, stored)
    shared = type(earlier).model_fields.keys() & type(tonight).model_fields.keys()
    update = {key: getattr(tonight, key) for key in shared if key not in changed}
    # A pattern that is new tonight may find nothing in the earlier output.
    metrics = {name: rule for name, rule in tonight.metrics.items() if not rule.reads_output}
    for name in earlier.metrics.keys() & tonight.metrics.keys():
        rule, old = tonight.metrics[name], earlier.metrics[name]
        is_read_otherwise = any(key.startswith(f"metrics.{name}.") for key in changed)
        if is_read_otherwise or (old.reads_output and _is_converted(old.unit, rule.unit)):
            metrics[name] = old.model_copy(update=rule.model_dump(include=_JUDGING_A_METRIC))
        elif old.reads_output:
            metrics[name] = rule
    in_order = {name: metrics[name] for name in tonight.metrics if name in metrics}
    return earlier.model_copy(update=update | {"metrics": in_order})
