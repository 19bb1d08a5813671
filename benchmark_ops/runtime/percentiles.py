"""The percentiles that every kind reports beside a metric."""

from collections.abc import Sequence

import numpy as np

from benchmark_ops.metrics.standard import PERCENTILES


def percentiles_of(name: str, samples: Sequence[float]) -> dict[str, float]:
    """Return each one by its metric's name, such as `latency_p99`."""
    values = np.percentile(samples, PERCENTILES).tolist()
    return {f"{name}_p{rank}": value for rank, value in zip(PERCENTILES, values, strict=True)}
