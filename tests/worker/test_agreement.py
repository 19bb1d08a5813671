"""The four frameworks run the same networks, and those are the published ones."""

import math
from pathlib import Path

import numpy as np
import pytest

from benchmark_ops.worker.models import MODELS, graph_of
from tests.project import run_script

HERE = Path(__file__).parent
FRAMEWORKS = ("pytorch", "tensorflow", "mxnet", "jax")
SMALL = {
    **dict.fromkeys(["resnet18", "resnet50", "vgg16", "deepcam"], "3x64x64"),
    **dict.fromkeys(["inception3", "inception4"], "3x139x139"),
    "roberta-base-mlm": "6",
    **{"conv1d": "5x20", "conv2d": "5x9x12", "conv3d": "5x6x7x8", "gemm": "7x9"},
}
# These repeat the blocks of a smaller one.
ONLY_LARGER = ("resnet152", "roberta-large-mlm")
COSTLY = ("deepcam", "inception3", "inception4", "resnet50", "roberta-base-mlm", "vgg16")
exhaustive = pytest.mark.exhaustive


def error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def probe(framework, model, shape, folder, *weights):
    run_script(
        framework, HERE / "probe.py", framework, model, shape, folder / "found.npz", *weights
    )
    return dict(np.load(folder / "found.npz"))


@pytest.mark.parametrize(
    ("model", "millions", "gmacs"),
    [
        ("resnet50", 25.56, 4.11),
        ("resnet152", 60.19, 11.56),
        ("vgg16", 138.36, 15.47),
        ("inception3", 23.83, 5.73),
        ("inception4", 42.68, 12.28),
    ],
)
def test_sizes(model, millions, gmacs):
    graph = graph_of(model, {})
    assert round(sum(map(math.prod, graph.weights.values())) / 1e6, 2) == millions
    assert round(graph.macs / 1e9, 2) == gmacs


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(model, marks=[exhaustive] * (model in COSTLY))
        for model in MODELS
        if model not in ONLY_LARGER
    ],
)
def test_outputs_and_gradients_agree(model, tmp_path):
    expected, *others = (
        probe(framework, model, SMALL[model], tmp_path) for framework in FRAMEWORKS
    )
    graph = graph_of(model, {"shape": list(map(int, SMALL[model].split("x")))})
    gradients = [f"arr_{number}" for number in range(len(graph.weights))]
    typical = np.median([np.abs(expected[name]).mean() for name in gradients])
    # Some are zero but for rounding, such as a bias that a normalisation takes out again.
    gradients = [name for name in gradients if np.abs(expected[name]).mean() > typical / 1000]
    assert len(gradients) > 0.9 * len(graph.weights)
    for found in others:
        assert found["count"] == expected["count"] == sum(map(math.prod, graph.weights.values()))
        assert error(found["output"], expected["output"]) < 1e-4
        assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3)
        # In fp32, a few ReLUs near zero switch, and each switch moves a gradient.
        assert max(error(found[name], expected[name]) for name in gradients) < 0.05


@pytest.mark.slow
@exhaustive
def test_jax_computes_the_same_with_its_channels_first(tmp_path):
    model, shape = "deepcam", SMALL["deepcam"]
    expected = probe("pytorch", model, shape, tmp_path)
    found = probe("jax", model, shape, tmp_path, "--channels-first")
    assert error(found["output"], expected["output"]) < 1e-4
    assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3)


@pytest.mark.slow
@exhaustive
@pytest.mark.parametrize(
    ("theirs", "ours", "shape", "frameworks"),
    [
        ("timm/resnet50.a1_in1k", "resnet50", "3x224x224", FRAMEWORKS),
        ("FacebookAI/roberta-base", "roberta-base-mlm", "16", FRAMEWORKS),
        ("vgg16", "vgg16", "3x224x224", ["pytorch"]),
        ("inception_v3", "inception3", "3x139x139", ["pytorch"]),
        ("inception_v4", "inception4", "3x139x139", ["pytorch"]),
    ],
)
def test_agrees_with_the_published_model(theirs, ours, shape, frameworks, tmp_path):
    output, weights = tmp_path / "output.npy", tmp_path / "weights.npz"
    run_script("zoos", HERE / "reference.py", theirs, ours, shape, output, weights)
    for framework in frameworks:
        assert (
            error(probe(framework, ours, shape, tmp_path, weights)["output"], np.load(output))
            < 1e-4
        )
    weights.unlink()
