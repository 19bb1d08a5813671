"""The layer interface, filled with pure functions of the weights."""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
from jax import Array, lax
from jax import numpy as jnp

from benchmark_ops.worker.models.graph import Graph, Node, Shape

_KEPT_STATISTICS = 0.9


class ForwardPass:
    """One pass of a network. With a random `key` it trains, and updates `statistics`."""

    def __init__(
        self, weights: dict[str, Array], statistics: dict[str, Array], layout: str, dtype: Any
    ) -> None:
        self.statistics = dict(statistics)
        self._weights, self._dtype = weights, dtype
        self._wide = jnp.promote_types(dtype, jnp.float32)  # sums of many numbers need it
        self._channels = -1 if layout == "channels_last" else 1
        self._key: Array | None = None

    def run(self, graph: Graph, x: Array, key: Array | None = None) -> Array:
        self._key = key
        layers = [partial(getattr(self, node.kind), node) for node in graph.nodes[1:]]
        return graph.forward(layers)(x)

    def conv(self, node: Node, x: Array) -> Array:
        options, rank = node.options, x.ndim - 2
        y = lax.conv_general_dilated(
            x,
            self._weight(node),
            window_strides=(options["stride"],) * rank,
            padding=[(size, size) for size in options["padding"]],
            rhs_dilation=(options["dilation"],) * rank,
            dimension_numbers=self._dimensions(rank),
            feature_group_count=options["channels"] if options["depthwise"] else 1,
        )
        if options["bias"]:
            y += self._by_channel(self._weight(node, "bias"), y)
        return y

    def upsample(self, node: Node, x: Array) -> Array:
        kernel = self._weight(node)[::-1, ::-1]
        padding = [(1, 2), (1, 2)]
        return lax.conv_transpose(x, kernel, (2, 2), padding, dimension_numbers=self._dimensions(2))

    def batch_norm(self, node: Node, x: Array) -> Array:
        names = f"{node.name}.running_mean", f"{node.name}.running_var"
        x = x.astype(self._wide)
        if self._key is None:
            mean, variance = (self.statistics[name] for name in names)
        else:
            mean, variance = _moments(x, (0, *self._pixels(x)))
            for name, now in zip(names, (mean, variance)):
                before = self.statistics[name]
                self.statistics[name] = _KEPT_STATISTICS * before + (1 - _KEPT_STATISTICS) * now
        gain = self._weights[f"{node.name}.weight"] * lax.rsqrt(variance + node.options["epsilon"])
        # With the mean folded into the bias, the backward pass has one sum fewer.
        shift = self._weights[f"{node.name}.bias"] - mean * gain
        return (x * self._by_channel(gain, x) + self._by_channel(shift, x)).astype(self._dtype)

    def layer_norm(self, node: Node, x: Array) -> Array:
        x = x.astype(self._wide)
        mean, variance = (moment[..., None] for moment in _moments(x, (-1,)))
        gain = self._weights[f"{node.name}.weight"] * lax.rsqrt(variance + 1e-5)
        return ((x - mean) * gain + self._weights[f"{node.name}.bias"]).astype(self._dtype)

    def dense(self, node: Node, x: Array) -> Array:
        y = x @ self._weight(node)
        if node.options["bias"]:
            y += self._weight(node, "bias")
        return y

    def embedding(self, node: Node, tokens: Array) -> Array:
        return jnp.take(self._weight(node), tokens, axis=0)

    def add_rows(self, node: Node, x: Array) -> Array:
        return x + self._weight(node)[node.options["start"] : node.options["stop"]]

    def unembedding(self, node: Node, x: Array) -> Array:
        table = self._weights[f"{node.options['embedding']}.weight"].astype(self._dtype)
        return x @ table.T + self._weight(node, "bias")

    def attention(self, node: Node, *query_key_value: Array) -> Array:
        """It is spelt out, since JAX's own has no dropout."""
        heads, depth = node.options["heads"], node.options["depth"]
        query, key, value = (x.reshape(*x.shape[:2], heads, depth) for x in query_key_value)
        scores = jnp.einsum("bqhd,bkhd->bhqk", query * depth**-0.5, key)
        shares = self._dropped(node, jax.nn.softmax(scores), node.options["dropout"])
        return jnp.einsum("bhqk,bkhd->bqhd", shares, value).reshape(query_key_value[0].shape)

    def max_pool(self, node: Node, x: Array) -> Array:
        return self._pooled(x, -jnp.inf, lax.max, **node.options)

    def local_average(self, node: Node, x: Array) -> Array:
        ones = jnp.ones(self._for_each_axis(node.shape[1:], 1), x.dtype)
        total, count = (self._pooled(y, 0.0, lax.add, 3, 1, 1) for y in (x, ones))
        return total / count

    def global_average(self, node: Node, x: Array) -> Array:
        return x.mean(self._pixels(x), keepdims=True)

    def spread(self, node: Node, x: Array) -> Array:
        return jnp.tile(x, self._for_each_axis(node.options["sizes"], 1))

    def flatten(self, node: Node, x: Array) -> Array:
        # Channels first in either layout, so that the next layer's weights mean the same.
        return jnp.moveaxis(x, self._channels, 1).reshape(len(x), -1)

    def concat(self, node: Node, *parts: Array) -> Array:
        return jnp.concatenate(parts, self._channels)

    def add(self, node: Node, x: Array, y: Array) -> Array:
        return x + y

    def relu(self, node: Node, x: Array) -> Array:
        return jax.nn.relu(x)

    def gelu(self, node: Node, x: Array) -> Array:
        return jax.nn.gelu(x, approximate=False)

    def dropout(self, node: Node, x: Array) -> Array:
        return self._dropped(node, x, node.options["rate"])

    def _weight(self, node: Node, part: str = "weight") -> Array:
        return self._weights[f"{node.name}.{part}"].astype(self._dtype)

    def _dropped(self, node: Node, x: Array, rate: float) -> Array:
        if self._key is None or not rate:
            return x
        is_kept = jax.random.bernoulli(
            jax.random.fold_in(self._key, node.number), 1 - rate, x.shape
        )
        return jnp.where(is_kept, x / (1 - rate), 0)

    def _pooled(
        self, x: Array, first: float, combine: Any, kernel: int, stride: int, padding: int
    ) -> Array:
        window = self._for_each_axis((kernel, kernel), 1)
        strides = self._for_each_axis((stride, stride), 1)
        edges = self._for_each_axis([(padding, padding)] * 2, (0, 0))
        return lax.reduce_window(x, first, combine, window, strides, edges)

    def _for_each_axis(self, of_pixels: Any, of_others: Any) -> tuple[Any, ...]:
        if self._channels == 1:
            return (of_others, of_others, *of_pixels)
        return (of_others, *of_pixels, of_others)

    def _pixels(self, x: Array) -> Shape:
        return tuple(range(2, x.ndim) if self._channels == 1 else range(1, x.ndim - 1))

    def _by_channel(self, vector: Array, like: Array) -> Array:
        return jnp.expand_dims(vector, (0, *self._pixels(like)))

    def _dimensions(self, rank: int) -> tuple[str, str, str]:
        pixels = "DHW"[-rank:]
        image = f"NC{pixels}" if self._channels == 1 else f"N{pixels}C"
        return image, f"{pixels}IO", image


def _moments(x: Array, axes: Shape) -> tuple[Array, Array]:
    """Return the mean and the variance from one pass over `x`, as Flax takes them."""
    mean = x.mean(axes)
    return mean, jnp.maximum(jnp.square(x).mean(axes) - jnp.square(mean), 0)
