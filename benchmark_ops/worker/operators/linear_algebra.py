"""Matrix products and factorisations."""

from __future__ import annotations

from benchmark_ops.worker.operators.entries import SQUARE, Inputs, Tensor, category, op

_MATRIX = (256, 256)
_DEFINITE, _TRIANGULAR, _ANY = (
    {"A": Tensor(_MATRIX, kind)} for kind in ("definite", "triangular", "normal")
)
_B = {"B": Tensor(_MATRIX)}


def _products(*batch: int) -> list[Inputs]:
    pairs = [
        (SQUARE, SQUARE, False, False),
        ((1000, 10), (1000, 10), False, True),
        ((1000, 1), (100, 1000), True, True),
    ]
    return [
        {
            "lhs": Tensor((*batch, *lhs)),
            "rhs": Tensor((*batch, *rhs)),
            "transpose_a": a,
            "transpose_b": b,
        }
        for lhs, rhs, a, b in pairs
    ]


PRODUCTS = category(
    "gemm",
    op(
        "dot",
        _products(),
        needs="lhs.ndim == rhs.ndim == 2",
        macs="lhs.shape[-2 if transpose_a else -1]",
    ),
    op("batch_dot", _products(32), macs="lhs.shape[-2 if transpose_a else -1]"),
    op("linalg_gemm", {**_ANY, **_B, "C": Tensor(_MATRIX)}, macs="A.shape[-1]"),
    op("linalg_gemm2", {**_ANY, **_B}, macs="A.shape[-1]"),
    op("linalg_syrk", _ANY),
    op("linalg_trmm", {**_TRIANGULAR, **_B}),
    op("matvec", {"A": Tensor(SQUARE), "x": Tensor((1024,))}, macs="A.shape[-1]"),
    op("khatri_rao", {"A": Tensor((32, 32)), "B": Tensor((32, 32))}, has_backward=False),
)

FACTORISATIONS = category(
    "linalg",
    op("linalg_potrf", _DEFINITE),
    op("linalg_potri", _TRIANGULAR),
    op("linalg_inverse", _DEFINITE),
    op("linalg_det", _DEFINITE),
    op("linalg_slogdet", _DEFINITE, has_backward=False),
    op("linalg_trsm", {**_TRIANGULAR, **_B}),
    op("linalg_solve", {**_DEFINITE, **_B}),
    op("linalg_eigvalsh", _DEFINITE),
    op("linalg_svdvals", _ANY),
    op("linalg_expm", _DEFINITE),
    op("linalg_trace", _DEFINITE),
    op("linalg_gelqf linalg_extracttrian", _DEFINITE),
    op("linalg_sumlogdiag", _DEFINITE),
    op("linalg_extractdiag", _ANY),
    op("linalg_makediag", {"A": Tensor((1024,))}),
    op("linalg_maketrian", {"A": Tensor((256 * 257 // 2,))}),
    op("rfft", _ANY),
)

OPERATORS = PRODUCTS + FACTORISATIONS
