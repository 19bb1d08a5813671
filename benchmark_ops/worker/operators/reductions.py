"""Reductions, scans and sorting."""

from __future__ import annotations

from benchmark_ops.worker.operators.entries import SHAPES, Inputs, Tensor, category, each, op


def _over_axes(domain: str = "normal") -> list[Inputs]:
    return [
        {"data": Tensor(shape, domain), "axis": axis}
        for shape, axis in zip(SHAPES, (None, 0, (0, 1)))
    ]


REDUCTIONS = category(
    "reduction",
    op("sum sum_axis", _over_axes("positive"), takes_integers=True),
    op("mean", _over_axes("positive")),
    op("max max_axis min min_axis", _over_axes(), takes_integers=True),
    op("nansum", _over_axes("positive")),
    op("prod", each("near_one", axis=0)),
    op("nanprod", each("near_one", axis=0)),
    op("norm", each(axis=0)),
    op("moments", each(axes=(0,))),
    op("std", each(axis=0)),
    op("variance", each(axis=0)),
    op("logsumexp", each(axis=0)),
    op("count_nonzero", each("flags", axis=0), has_backward=False),
    op("all_finite", each(), has_backward=False),
    op("multi_all_finite", each(), has_backward=False),
    op("multi_sum_sq", each(), has_backward=False),
    op("cumsum", each("positive", axis=0)),
    op("cumprod", each("near_one", axis=0)),
    op("logcumsumexp", each(axis=0)),
    streams=True,
)

SORTING = category(
    "sorting",
    op("sort argsort argmax argmin", each(axis=0)),
    op("argmax_channel", each()),
    op("topk", each(k=1)),
    has_backward=False,
    takes_integers=True,
)

OPERATORS = REDUCTIONS + SORTING
