"""The names and inputs of the `gluon` category: whole layers and losses, with their own weights."""

from __future__ import annotations

from benchmark_ops.worker.operators.entries import (
    SQUARE,
    Inputs,
    Operator,
    Tensor,
    category,
    fixed,
    indices,
    op,
)

_SHAPE_BY_RANK = {1: (32, 3, 256), 2: (32, 3, 64, 64), 3: (8, 3, 16, 32, 32)}
_FLAT = {"data": Tensor(SQUARE)}
_IMAGE = {"data": Tensor(_SHAPE_BY_RANK[2])}
_TARGETS = {"data": Tensor(SQUARE, "fraction"), "label": fixed(SQUARE, "fraction")}


def _blocks(names: str, inputs: Inputs) -> list[Operator]:
    return op(" ".join(f"gluon.{name}" for name in names.split()), inputs)


def _in_each_rank(name: str, **arguments: int) -> list[Operator]:
    blocks = []
    for rank, shape in _SHAPE_BY_RANK.items():
        blocks += _blocks(name.format(rank), {"data": Tensor(shape), **arguments})
    return blocks


OPERATORS = category(
    "gluon",
    _blocks("Dense", {**_FLAT, "units": 256}),
    _blocks("Embedding", {"data": indices((32, 256), 10000), "width": 128}),
    _blocks("Dropout", {**_FLAT, "rate": 0.5}),
    _in_each_rank("Conv{}D", filters=64, kernel=3),
    _in_each_rank("Conv{}DTranspose", filters=64, kernel=3)[:2],  # no 3-D on a CPU
    _in_each_rank("MaxPool{}D", kernel=2),
    _in_each_rank("AvgPool{}D", kernel=2),
    _in_each_rank("GlobalMaxPool{}D"),
    _in_each_rank("GlobalAvgPool{}D"),
    _blocks("BatchNorm LayerNorm InstanceNorm GroupNorm", _IMAGE),
    _blocks("Activation", {**_FLAT, "kind": "relu"}),
    _blocks("LeakyReLU PReLU ELU SELU GELU Swish", _FLAT),
    _blocks("RNN LSTM GRU", {"data": Tensor((32, 16, 128)), "units": 128}),
    _blocks("L1Loss L2Loss HuberLoss HingeLoss SquaredHingeLoss LogisticLoss", _TARGETS),
    _blocks("KLDivLoss SigmoidBCELoss PoissonNLLLoss", _TARGETS),
    _blocks("SoftmaxCELoss", {**_FLAT, "label": indices((1024,), ("data", 1))}),
    _blocks("CTCLoss", {"data": Tensor((32, 100, 30)), "label": fixed((32, 10), "large")}),
    _blocks("TripletLoss", {**_TARGETS, "negative": fixed(SQUARE)}),
)
