"""The metrics that the tool itself measures."""

from benchmark_ops.records import MetricSpec

PERCENTILES = (50, 90, 99)

_MIB = 1 << 20
_SHELL_SECONDS = 0.0005  # the start of a command's shell varies by about this much


def _secondary(unit: str, share: float, amount: float) -> MetricSpec:
    """The share and the amount are well above what these vary by in an unchanged benchmark."""
    return MetricSpec(
        unit=unit, better="lower", role="secondary", smallest_share=share, smallest_amount=amount
    )


MAIN_TIME = MetricSpec(unit="s", better="lower", role="primary", is_positive=True)
COMMAND_TIME = MAIN_TIME.model_copy(update={"smallest_amount": _SHELL_SECONDS})

TRIAL_TIME = _secondary("s", 0.1, 0.5)
STARTUP_TIME = _secondary("s", 0.2, 1)
COMPILE_TIME = _secondary("s", 0.1, 1)
PEAK_MEMORY = _secondary("B", 0.1, 32 * _MIB)
PEAK_GPU_MEMORY = _secondary("B", 0.05, 32 * _MIB)
JOULES = _secondary("J", 0.1, 0)

RESTATED_TIME = MetricSpec(unit="s", better="lower", role="informational")
# Where the tool chooses how many steps a trial takes, a shorter trial is no better.
CHOSEN_TIME = MetricSpec(unit="s", better=None, role="informational")

# What a trial's whole process tree used. The last two need a meter.
USAGE = {
    "wall_time": TRIAL_TIME,
    "cpu_time": TRIAL_TIME,
    "peak_memory": PEAK_MEMORY,
    "peak_gpu_memory": PEAK_GPU_MEMORY,
    "joules": JOULES,
}
USAGE_OF_STEPS = USAGE | {"wall_time": CHOSEN_TIME, "cpu_time": CHOSEN_TIME}


def restated_rate(unit: str) -> MetricSpec:
    """Return the spec of a fixed amount of work over a time or an energy that is judged itself."""
    return MetricSpec(unit=unit, better="higher", role="informational", is_reciprocal=True)
