"""Random numbers, and their densities."""

from __future__ import annotations

from typing import Any

from benchmark_ops.worker.operators.entries import (
    SHAPES,
    Operator,
    Tensor,
    category,
    each,
    fixed,
    op,
)

# Each distribution's parameters, with their domains.
_PARAMETERS: dict[str, dict[str, str]] = {
    "uniform": {"low": "fraction", "high": "large"},
    "normal": {"mu": "normal", "sigma": "positive"},
    "gamma": {"alpha": "large", "beta": "positive"},
    "exponential": {"lam": "positive"},
    "poisson": {"lam": "large"},
    "negative_binomial": {"k": "large", "p": "fraction"},
    "generalized_negative_binomial": {"mu": "large", "alpha": "positive"},
}


def _draw(names: str, **parameters: Any) -> list[Operator]:
    """Return operators that draw a `shape` of numbers with the type and device of `like`."""
    like = fixed((1,), dtype="int32" if "int" in names else "")
    return op(names, [{"like": like, "shape": shape, **parameters} for shape in SHAPES])


def _arrays(distribution: str, is_trained: bool) -> dict[str, Tensor]:
    return {
        key: Tensor((1000,), domain, is_trained=is_trained)
        for key, domain in _PARAMETERS[distribution].items()
    }


DRAWS = category(
    "random",
    _draw("random_uniform uniform", low=0.0, high=5.0),
    _draw("random_normal normal", loc=1.0, scale=1.0),
    _draw("random_randint", low=0, high=5),
    _draw("random_exponential", lam=1.0),
    _draw("random_poisson", lam=4.0),
    _draw("random_gamma", alpha=2.0, beta=1.0),
    _draw("random_negative_binomial", k=2, p=0.5),
    _draw("random_generalized_negative_binomial", mu=2.0, alpha=1.0),
    *(op(f"sample_{name}", {**_arrays(name, False), "shape": 100}) for name in _PARAMETERS),
    op("sample_multinomial", {"data": fixed((1000, 100), "fraction")}),
    op("shuffle", each("positive")),
    has_backward=False,
    is_random=True,
)

DENSITIES = category(
    "random",
    *(
        op(f"random_pdf_{name}", {"sample": Tensor((1000, 100), "positive"), **_arrays(name, True)})
        for name in _PARAMETERS
    ),
    op(
        "random_pdf_dirichlet",
        {"sample": Tensor((1000, 100, 3), "fraction"), "alpha": Tensor((1000, 3), "large")},
    ),
)

OPERATORS = DRAWS + DENSITIES
