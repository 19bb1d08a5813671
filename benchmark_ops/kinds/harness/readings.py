"""What a visit to a case showed, as metrics and labels. An import names them the same way."""

from collections.abc import Container

from benchmark_ops.metrics import standard
from benchmark_ops.metrics.meanings import direction_of
from benchmark_ops.records import LARGEST_NUMBER, MetricSpec, TrialSamples
from benchmark_ops.redaction import shortened
from benchmark_ops.runtime.observation import Observation
from benchmark_ops.worker.channel import Message
from benchmark_ops.worker.harnesses.names import asv_function

_LONGEST_LABEL = 10_000
_MOST_SAMPLES = 1000  # that are stored of one visit
_BYTES = MetricSpec(unit="B", better="lower", role="primary")
_ASV_SIZES = {
    "memory": ("object_size", _BYTES),
    # The same process differs by a few pages from one start to the next.
    "peakmemory": ("peak_memory", _BYTES.model_copy(update={"smallest_amount": 1 << 20})),
}
_UNITS = {"cpu_time": "s", "bytes_per_second": "B/s", "items_per_second": "items/s"}


def observation_of(case: str, reply: Message, judged: Container[str] = ()) -> Observation:
    """A counter may depend on how many iterations ran, so only one in `judged` gets a verdict."""
    if "step_time" in reply:
        name, spec, value = "step_time", standard.MAIN_TIME, reply["step_time"]
    else:
        name, spec = _ASV_SIZES.get(reply["type"]) or ("value", _tracked(case, reply["unit"]))
        value = reply["value"]
    specs, values, missing = {name: spec}, {}, {}
    if abs(value) < LARGEST_NUMBER:
        values[name] = value
    else:
        missing[name] = f"it is {value}"
    for name, value in reply.get("usage", {}).items():
        specs[name], values[name] = standard.CHOSEN_TIME, value
    labels, unmeasured = {}, {}
    for name, value in reply.get("remarks", {}).items():
        if not isinstance(value, int | float):
            labels[name] = shortened(str(value), _LONGEST_LABEL)
        elif name not in specs:
            unit = _UNITS.get(name)
            specs[name] = MetricSpec(unit=unit)
            if name not in judged:
                better = direction_of(name, unit)
                specs[name] = MetricSpec(unit=unit, better=better, role="informational")
            if abs(value) < LARGEST_NUMBER:
                values[name] = value
            else:
                unmeasured[name] = f"it is {value}"
    step_times = reply.get("samples", [])[:_MOST_SAMPLES] if not missing else []
    samples = TrialSamples(values=values, step_times=step_times)
    return Observation(samples, specs, unmeasured, missing=missing, labels=labels)


def _tracked(case: str, unit: str) -> MetricSpec:
    """asv takes less as better in every `track_`, and so do we, unless its name or unit says."""
    own_unit = None if unit == "unit" else str(unit)  # asv's word for none
    name = asv_function(case).removeprefix("track_")
    return MetricSpec(unit=own_unit, better=direction_of(name, own_unit) or "lower", role="primary")
