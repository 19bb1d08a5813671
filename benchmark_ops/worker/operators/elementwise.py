"""Operators that work on each element by itself."""

from __future__ import annotations

from benchmark_ops.worker.operators.entries import SHAPES, Inputs, Tensor, category, each, fixed, op


def _pairs(domain: str = "normal") -> list[Inputs]:
    """Return opperf's three inputs for an operator of two tensors."""
    shapes = [(1024, 1024), (10000, 10), (10000, 1)]
    return [{"lhs": Tensor(shape, domain), "rhs": Tensor(shape, domain)} for shape in shapes]


UNARY = category(
    "unary",
    op("abs negative square", each(), takes_integers=True),
    op("sign", each(), has_backward=False, takes_integers=True),
    op("sin cos sinh cosh tanh exp expm1 erf sigmoid", each()),
    op("log log1p sqrt rsqrt reciprocal", each("positive")),
    op("tan erfinv arcsin arccos arctanh", each("unit")),
    op("arctan arcsinh", each()),
    op("arccosh", each("large")),
    op("ceil floor round rint trunc fix", each(), has_backward=False),
    op("log2 log10", each("positive")),
    op("gammaln gamma", each("large")),
    op("cbrt rcbrt", each("positive")),
    op("degrees radians", each()),
    op("logical_not", each("flags"), has_backward=False, takes_integers=True),
    op("clip", each(a_min=-0.5, a_max=0.5)),
    op("cast Cast amp_cast", each(dtype="float16"), needs="dtype != case_dtype"),
    op("erfc", each()),
    op("digamma", each("large")),
    op("bessel_i0", each()),
    op("ndtri", each("fraction")),
    op("isnan isinf isfinite", each(), has_backward=False),
    streams=True,
)

ACTIVATIONS = category(
    "activation",
    op("relu", each(), takes_integers=True),
    op("softsign", each()),
    op("Activation", each(act_type="softrelu")),
    op("LeakyReLU", each(slope=0.1)),
    op("hard_sigmoid", each(alpha=0.2, beta=0.5)),
    op("softplus elu selu gelu silu relu6 log_sigmoid", each()),
    op("softmax log_softmax softmin", each(axis=0)),
    op("SoftmaxActivation", each()),
    streams=True,
)

BROADCAST = category(
    "broadcast",
    op(
        "broadcast_add broadcast_plus broadcast_sub broadcast_minus broadcast_mul",
        _pairs(),
        takes_integers=True,
    ),
    op("broadcast_div", _pairs("positive")),
    op("broadcast_mod", _pairs("positive"), takes_integers=True),
    op("broadcast_power", _pairs("positive")),
    op("broadcast_hypot", _pairs()),
    op("broadcast_maximum broadcast_minimum", _pairs(), takes_integers=True),
    op(
        "broadcast_equal broadcast_not_equal broadcast_greater broadcast_greater_equal "
        "broadcast_lesser broadcast_lesser_equal",
        _pairs(),
        has_backward=False,
        takes_integers=True,
    ),
    op(
        "broadcast_logical_and broadcast_logical_or broadcast_logical_xor",
        _pairs("flags"),
        has_backward=False,
        takes_integers=True,
    ),
    streams=True,
)

_CHOICES = [
    {"condition": fixed(shape, "flags"), "x": Tensor(shape), "y": Tensor(shape)} for shape in SHAPES
]

BINARY = category(
    "binary",
    op("elemwise_add elemwise_sub elemwise_mul elemwise_div", _pairs("positive")),
    op("add subtract multiply", _pairs("positive"), takes_integers=True),
    op("divide add_n ElementWiseSum", _pairs("positive")),
    op("atan2", _pairs()),
    op("floor_divide", _pairs("positive"), has_backward=False, takes_integers=True),
    op("xlogy squared_difference", _pairs("positive")),
    op("where", _CHOICES, takes_integers=True),
    streams=True,
)

OPERATORS = UNARY + ACTIVATIONS + BROADCAST + BINARY
