"""What is particular to JAX, in its own interpreter."""

import pytest

from tests.project import run_script, supplied

pytestmark = pytest.mark.slow


def test_fp16_keeps_its_weights_through_an_overflow_and_then_trains(tmp_path):
    (tmp_path / "script.py").write_text(
        """
import jax, numpy as np
from benchmark_ops.worker.frameworks.jax.training import State, Training
from benchmark_ops.worker.models import graph_of
graph = graph_of("gemm", {"shape": [2, 2], "filters": 2})
[name] = graph.weights
weights, zeros = {name: np.eye(2, dtype="f")}, {name: np.zeros((2, 2), "f")}
state = State(weights, {}, zeros, np.float32(2**17), np.zeros(2, np.uint32))
step = jax.jit(Training(graph, "channels_last", jax.numpy.float16, False).step)
for _ in range(3):
    state, loss, _ = step(state, np.ones((1, 2, 2), np.float16), None)
    print(state.loss_scale, state.momenta[name][0, 0], loss)
"""
    )
    lines = run_script("jax", tmp_path / "script.py").splitlines()
    assert lines == ["65536.0 0.0 1.0", "32768.0 0.0 1.0", "32768.0 1.0 1.0"]


def test_a_function_is_timed_to_its_end_whether_or_not_it_returns_its_array(project):
    (project.folder / "mine.py").write_text(
        """
import jax, numpy as np
def kept():
    x, work = jax.numpy.asarray(np.random.rand(700, 700)), jax.jit(lambda x: x @ x)
    return lambda: work(x)
def dropped():
    step = kept()
    return lambda: step() is None
"""
    )
    benchmarks = [
        {"name": name, "python": f"mine.{name}", "environment": "jax", "trials": 1, "budget": 1}
        for name in ("kept", "dropped")
    ]
    project.write(*benchmarks, environments=supplied("jax"))
    for result in project.run("--no-profile").values():
        assert result["metrics"]["step_time"]["value"] > 0.001  # its dispatch takes 0.00005
