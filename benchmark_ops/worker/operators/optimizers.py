"""Fused optimizer updates, for a framework that offers them as operators."""

from __future__ import annotations

from typing import Any

from benchmark_ops.worker.operators.entries import SQUARE, Inputs, Operator, category, fixed, op

_STATE_DOMAINS = {"var": "large", "n": "large", "v": "large", "d": "large", "g": "fraction"}
_RATE = {"lr": 0.01}
_RATES = {"rates": fixed((2,), "fraction", "float32")}
_NORMS = {"r1": fixed((1,), "positive"), "r2": fixed((1,), "positive")}
_HALVES = dict.fromkeys(("weight", "grad"), fixed(SQUARE, "unit", "float16"))
_LARS = dict.fromkeys(("lrs", "weights_sum_sq", "grads_sum_sq", "wds"), fixed((1024,), "positive"))


def _update(name: str, state: str, **more: Any) -> list[Operator]:
    """Return an update with a tensor for each word of `state`."""
    inputs: Inputs = {}
    for key in state.split():
        # A mixed-precision update keeps all but the weight and its gradient in float32.
        is_float32 = "mp_" in name and key not in ("weight", "grad")
        domain = _STATE_DOMAINS.get(key, "unit")
        inputs[key] = fixed(SQUARE, domain, "float32" if is_float32 else "")
    return op(name, inputs | more)


OPERATORS = category(
    "optimizer",
    _update("sgd_update", "weight grad", **_RATE),
    _update("signsgd_update", "weight grad", **_RATE),
    _update("sgd_mom_update", "weight grad mom", **_RATE),
    _update("nag_mom_update", "weight grad mom", **_RATE),
    _update("signum_update", "weight grad mom", **_RATE),
    _update("mp_sgd_update", "weight grad weight32", **_RATE),
    _update("mp_sgd_mom_update", "weight grad mom weight32", **_RATE),
    _update("mp_nag_mom_update", "weight grad mom weight32", **_RATE),
    _update("adam_update", "weight grad mean var", **_RATE),
    _update("ftml_update", "weight grad d v z", t=1, **_RATE),
    _update("ftrl_update", "weight grad z n", **_RATE),
    _update("rmsprop_update", "weight grad n", **_RATE),
    _update("rmspropalex_update", "weight grad n g delta", **_RATE),
    _update("lamb_update_phase1", "weight grad mean var", t=1, wd=0.01),
    _update("mp_lamb_update_phase1", "weight grad mean var weight32", t=1, wd=0.01, **_HALVES),
    _update("lamb_update_phase2", "weight g", **_NORMS, **_RATE),
    _update("mp_lamb_update_phase2", "weight g weight32", **_NORMS, **_RATE),
    # These update two sets of weights in one call.
    _update("multi_sgd_update", "weight grad"),
    _update("multi_sgd_mom_update", "weight grad mom"),
    _update("multi_mp_sgd_update", "weight grad weight32"),
    _update("multi_mp_sgd_mom_update", "weight grad mom weight32"),
    _update("preloaded_multi_sgd_update", "weight grad", **_RATES),
    _update("preloaded_multi_sgd_mom_update", "weight grad mom", **_RATES),
    _update("preloaded_multi_mp_sgd_update", "weight grad weight32", **_RATES),
    _update("preloaded_multi_mp_sgd_mom_update", "weight grad mom weight32", **_RATES),
    op("multi_lars", {**_LARS, "eta": 0.001, "eps": 1e-8}),
    has_backward=False,
)
