"""Makes what a server used a part of its case's metrics."""

import dataclasses

from benchmark_ops.metrics import standard
from benchmark_ops.records import MetricSpec
from benchmark_ops.runtime.observation import Observation

_SPECS = {
    "cpu_time": standard.TRIAL_TIME,
    "peak_memory": standard.PEAK_MEMORY,
    "startup_time": standard.STARTUP_TIME,
}
STARTUP_METRICS = ("startup_time", "server_startup_time")


def with_server_usage(observation: Observation, usage: dict[str, float]) -> Observation:
    """The client's own usage gets `client_` before its names, and no verdict."""
    specs, values = dict(observation.specs), dict(observation.samples.values)
    for name, value in usage.items():
        own = specs.get(name, _SPECS[name])
        if own.role in ("primary", "watched"):  # the benchmark reports one itself
            specs[f"server_{name}"], values[f"server_{name}"] = _SPECS[name], value
            continue
        if name in values:
            specs[f"client_{name}"] = MetricSpec(unit=own.unit, better=None, role="informational")
            values[f"client_{name}"] = values[name]
        # Where the tool chooses how much a trial does, the CPU time tells nothing by itself.
        specs[name] = own if own.role == "informational" else _SPECS[name]
        values[name] = value
    samples = observation.samples.model_copy(update={"values": values})
    return dataclasses.replace(observation, specs=specs, samples=samples, own_share=None)
