"""Three real nights of each kind on a GPU: the first, a harmless change, and a slowdown.

Each slowdown comes from a variable. OUTCOMES keeps the store.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmark_ops.runtime.machine.gpus import visible_gpus
from perf import NO_GPU, Figure
from perf._nights import Json, run_night

PRODUCTS = """
import os, time, torch

def products():
    a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    count = int(os.environ["PRODUCTS"])
    return lambda: [a @ a for _ in range(count)]

if __name__ == "__main__":
    step = products()
    for _ in range(2):
        started = time.perf_counter()
        step()
        torch.cuda.synchronize()
    print("took", time.perf_counter() - started)
"""
USUAL = {"PRODUCTS": "50", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1", "NVIDIA_TF32_OVERRIDE": "1"}
SLOWER = USUAL | {"PRODUCTS": "53", "NVIDIA_TF32_OVERRIDE": "0"}
NIGHTS = {"first": USUAL, "harmless": USUAL | {"UNUSED": "1"}, "slower": SLOWER}
TIME = {"time": {"pattern": r"took (\S+)", "unit": "s"}}
BENCHMARKS: dict[str, Json] = {
    "callable": {"python": "products.products"},
    "command": {"command": "python products.py", "metrics": TIME},
    "model": {"model": "resnet18", "params": {"mode": "infer", "precision": "tf32"}},
    "operators": {"operators": ["dot", "exp"]},
}


def figures(scratch: Path) -> Iterator[Figure]:
    if not visible_gpus():
        yield NO_GPU
        return
    (folder := scratch / "suite").mkdir()
    (folder / "products.py").write_text(PRODUCTS)
    store = Path(os.environ.get("OUTCOMES", scratch)) / "verdicts"
    for night, variables in NIGHTS.items():
        (folder / "suite.yaml").write_text(json.dumps(_suite(variables)))
        summary, seconds, _ = run_night(folder / "suite.yaml", store, "--no-profile")
        changes = "; ".join(map(_in_words, summary["changes"])) or "no change"
        judged = f"{summary['judged_series']} judged, {len(summary['coarse_series'])} coarse"
        yield Figure(f"the {night} night", changes, f"{seconds:.0f} s; {judged}")


def _suite(variables: dict[str, str]) -> Json:
    environment = {"framework": "pytorch", "python": sys.executable, "env": variables}
    benchmarks = [
        {"name": name, "resources": {"gpus": 1}, **keys} for name, keys in BENCHMARKS.items()
    ]
    return {"name": "gpu", "environments": {"default": environment}, "benchmarks": benchmarks}


def _in_words(change: Json) -> str:
    return f"{change['benchmark']} {change['metric']} {change['verdict']} ×{change['ratio']:.3f}"
