"""A network's weights, with their axes in the order that JAX's libraries give them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from benchmark_ops.worker.models.graph import Graph, Node, Shape

_TABLE_BOUND = 0.05


def first_weights(graph: Graph) -> dict[str, Any]:
    """Return random ones, the same in every rank. JAX would compile a program for each shape."""
    random = np.random.default_rng(0)
    weights = {}
    for name, shape in graph.weights.items():
        node = _layer_of(graph, name)
        own_shape = [shape[axis] for axis in axes_of(graph, name)]
        if name.endswith(".bias"):
            weights[name] = np.zeros(own_shape, np.float32)
        elif node.kind in ("batch_norm", "layer_norm"):
            weights[name] = np.full(own_shape, node.options.get("gain", 1), np.float32)
        else:
            weights[name] = (random.random(own_shape, np.float32) - 0.5) * (2 * _bound(node, shape))
    return weights


def first_statistics(graph: Graph) -> dict[str, Any]:
    statistics = {}
    for node in graph.nodes:
        if node.kind == "batch_norm":
            statistics[f"{node.name}.running_mean"] = np.zeros(node.shape[0], np.float32)
            statistics[f"{node.name}.running_var"] = np.ones(node.shape[0], np.float32)
    return statistics


def from_interface(graph: Graph, arrays: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the trained weights and the running statistics, from the interface's layout."""
    weights = {name: arrays[name].transpose(axes_of(graph, name)) for name in graph.weights}
    return weights, {name: arrays[name] for name in first_statistics(graph)}


def axes_of(graph: Graph, name: str) -> Shape:
    """Return the order in which a weight has the axes of the interface's layout."""
    rank, kind = len(graph.weights[name]), _layer_of(graph, name).kind
    if kind == "upsample":
        return (2, 3, 0, 1)
    if kind in ("conv", "dense") and rank > 1:
        return (*range(2, rank), 1, 0)
    return tuple(range(rank))


def _layer_of(graph: Graph, weight: str) -> Node:
    name = weight.rpartition(".")[0]
    return next(node for node in graph.nodes if node.name == name)


def _bound(node: Node, shape: Shape) -> float:
    if node.kind in ("embedding", "add_rows"):
        return _TABLE_BOUND
    gain = 6 if node.kind == "conv" else 1  # He's, under which nothing dies away
    return math.sqrt(gain / math.prod(shape[1:]))
