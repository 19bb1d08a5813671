"""Runs in a framework's interpreter: a model's outputs and gradients for fixed weights.

Usage: probe.py FRAMEWORK MODEL SHAPE OUTPUT_FILE [WEIGHTS_FILE] [--channels-first]
"""

import math
import sys

import numpy as np

from benchmark_ops.worker.models import graph_of


def noise(shape, seed):
    """Uniform with deviation 1. A long cycle, since drawing 355 million numbers would be slow."""
    cycle = np.random.RandomState(seed).uniform(-1.732, 1.732, min(math.prod(shape), 100_003))
    return np.resize(cycle.astype(np.float32), shape)


def fixed_weights(graph):
    weights = {}
    for seed, (name, shape) in enumerate(graph.weights.items()):
        scale = 0.1 if len(shape) == 1 else math.prod(shape[1:]) ** -0.5
        scale /= 5 if "output.dense" in name else 1  # or all tokens end up alike
        weights[name] = noise(shape, seed) * np.float32(scale)
    for seed, node in enumerate(graph.nodes):
        if node.kind in ("batch_norm", "layer_norm"):
            weights[f"{node.name}.weight"] += 1
            weights[f"{node.name}.weight"] *= node.options.get("gain", 1)
        if node.kind == "batch_norm":
            # With half of all ReLUs off, a deep network magnifies rounding until nothing agrees.
            weights[f"{node.name}.bias"] += node.options["gain"]
            weights[f"{node.name}.running_mean"] = noise(node.shape[:1], seed) / 10
            weights[f"{node.name}.running_var"] = 1 + noise(node.shape[:1], seed + 1) / 10
    return weights


def fixed_batch(problem):
    random, shape = np.random.RandomState(0), (4, *problem.shape)
    x = (
        random.randint(3, problem.vocabulary, shape)
        if problem.vocabulary
        else random.randn(*shape).astype("f")
    )
    return x, random.randint(problem.classes or 1, size=(4, *problem.label_shape))


def pytorch(graph, weights, x, labels):
    import torch

    from benchmark_ops.worker.frameworks.pytorch.layers import Network
    from benchmark_ops.worker.frameworks.pytorch.workload import loss_of

    network, x = Network(graph), torch.from_numpy(x)
    network.load(weights)
    output = network.eval()(x).detach().numpy()
    loss = loss_of(network.train()(x), torch.from_numpy(labels), graph.problem)
    loss.backward()
    count = sum(weight.numel() for weight in network.parameters())
    return (
        output,
        float(loss.detach()),
        count,
        (network.weight(name).grad.numpy() for name in graph.weights),
    )


def tensorflow(graph, weights, x, labels):
    import tensorflow as tf

    from benchmark_ops.worker.frameworks.tensorflow.layers import Network
    from benchmark_ops.worker.frameworks.tensorflow.workload import loss_of

    network, has_channels = Network(graph, "channels_last"), graph.problem.has_channels
    network.load(weights)
    x = np.moveaxis(x, 1, -1) if has_channels else x
    output = network.model(x, training=False).numpy()
    with tf.GradientTape() as tape:
        loss = loss_of(network.model(x, training=True), labels, graph.problem, "channels_last")
    variables, orders = zip(*map(network.weight, graph.weights), strict=True)
    gradients = (
        tf.convert_to_tensor(gradient).numpy().transpose(np.argsort(order))
        for gradient, order in zip(tape.gradient(loss, variables), orders, strict=True)
    )
    count = sum(math.prod(weight.shape) for weight in network.model.trainable_variables)
    return np.moveaxis(output, -1, 1) if has_channels else output, float(loss), count, gradients


def mxnet(graph, weights, x, labels):
    import mxnet as mx

    from benchmark_ops.worker.frameworks.mxnet.layers import Network
    from benchmark_ops.worker.frameworks.mxnet.workload import loss_of

    network, x = Network(graph, "channels_first"), mx.nd.array(x)
    network.initialize(mx.init.Zero())
    network.load(weights)
    output = network(x).asnumpy()
    with mx.autograd.record():
        loss = loss_of(network(x), mx.nd.array(labels), graph.problem, "channels_first")
    loss.backward()
    count = sum(
        math.prod(p.shape) for p in network.collect_params().values() if p.grad_req != "null"
    )
    gradients = (network.weight(name).grad().asnumpy() for name in graph.weights)
    return output, float(loss.asscalar()), count, gradients


def jax(graph, weights, x, labels):
    import jax

    from benchmark_ops.worker.frameworks.jax.layers import ForwardPass
    from benchmark_ops.worker.frameworks.jax.training import State, Training
    from benchmark_ops.worker.frameworks.jax.weights import axes_of, from_interface

    layout = "channels_first" if "--channels-first" in sys.argv else "channels_last"
    is_moved = graph.problem.has_channels and layout == "channels_last"
    x = np.moveaxis(x, 1, -1) if is_moved else x
    weights, statistics = from_interface(graph, weights)
    output = jax.jit(lambda w, x: ForwardPass(w, statistics, layout, "float32").run(graph, x))(
        weights, x
    )
    zeros = jax.tree.map(np.zeros_like, weights)
    state = State(weights, statistics, zeros, np.float32(1), np.zeros(2, np.uint32))
    # After a first step, the momenta are the gradients.
    state, loss, _ = jax.jit(Training(graph, layout, "float32", False).step)(state, x, labels)
    gradients = (
        np.asarray(state.momenta[name]).transpose(np.argsort(axes_of(graph, name)))
        for name in graph.weights
    )
    count = sum(weight.size for weight in state.weights.values())
    return np.moveaxis(output, -1, 1) if is_moved else output, float(loss), count, gradients


if __name__ == "__main__":
    framework, model, shape, file, *published = (word for word in sys.argv[1:] if word[0] != "-")
    graph = graph_of(model, {"shape": list(map(int, shape.split("x")))})
    for node in graph.nodes:  # each framework would draw its own masks
        node.options.update({key: 0.0 for key in ("rate", "dropout") if key in node.options})
    weights = dict(np.load(published[0])) if published else fixed_weights(graph)
    output, loss, count, gradients = globals()[framework](
        graph, weights, *fixed_batch(graph.problem)
    )
    sampled = [gradient.ravel()[:: 1 + gradient.size // 2003 | 1].copy() for gradient in gradients]
    np.savez(file, *sampled, output=output, loss=loss, count=count)
