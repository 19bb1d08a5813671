"""A tiny language model, whose every token takes a known time."""

import json

import pytest

from tests.pipeline.test_compare import compare
from tests.project import SHIMS, supplied

# With one word, every token is the end token.
TINY = {"model_type": "gpt2", "n_layer": 1, "n_embd": 8, "n_head": 1, "n_positions": 64}
TINY |= {"vocab_size": 1, "eos_token_id": 0, "bos_token_id": 0}
DELAYS = f"""
exec(open("{SHIMS}/sitecustomize.py").read())
import os, sys, time

def delay(layer, inputs):
    if getattr(layer, "num_embeddings", None) == 1:
        tokens = inputs[0].shape[1]
        time.sleep(tokens * float(os.environ["PREFILL"]) if tokens > 1 else 0.02)

def add_delays():
    if "torch" in sys.modules:
        sys.modules["torch"].nn.modules.module.register_module_forward_pre_hook(delay)

os.register_at_fork(after_in_child=add_delays)
"""


def generation(project, name, config=TINY, **params):
    (project.folder / name).mkdir()
    (project.folder / name / "config.json").write_text(json.dumps(config))
    params = {"mode": "generate", "prompt_tokens": 20, "output_tokens": 5, "threads": 1} | params
    return {"name": name, "model": f"hf:{name}", "params": params, "trials": 1, "budget": 1}


def delayed(project, prefill):
    (project.folder / "sitecustomize.py").write_text(DELAYS)
    variables = {"PYTHONPATH": str(project.folder), "PREFILL": str(prefill)}
    return supplied("zoos")["zoos"] | {"env": variables}


@pytest.mark.slow
def test_prefill_and_decoding_are_timed_apart_and_no_reply_stops_early(project):
    project.write(
        generation(project, "tiny", batch_size=3),
        generation(project, "one", output_tokens=1),
        generation(project, "long", prompt_tokens=60),
        generation(project, "encoder", {"model_type": "bert"}),
        environments={"default": delayed(project, 0.01)},
    )
    results = project.run(exit_status=1)
    values = {name: metric["value"] for name, metric in results["tiny"]["metrics"].items()}
    assert 0.2 < values["ttft"] < 0.28
    assert 0.02 < values["tpot"] < 0.1  # without a cache it would be 0.2
    assert values["latency"] == pytest.approx(values["ttft"] + 4 * values["tpot"])
    assert values["throughput"] == pytest.approx(3 * 5 / values["latency"])
    for name in ("ttft", "tpot", "latency"):
        assert values[f"{name}_p50"] <= values[f"{name}_p90"] <= values[f"{name}_p99"]
    assert results["tiny"]["deciding"] == ["throughput", "ttft", "tpot"]
    assert results["tiny"]["profile"]["kernels"]
    assert results["one"]["metrics"]["tpot"]["reason"] == "a reply has only one token"
    assert "have 65 tokens, and long takes 64" in results["long"]["cause"]
    assert "needs a causal language model" in results["encoder"]["cause"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_slower_prefill_is_a_regression_of_ttft_alone(project):
    benchmark = generation(project, "tiny") | {"trials": None, "budget": 8}
    sides = {"old": delayed(project, 0.002), "new": delayed(project, 0.003)}
    project.write(benchmark | {"environment": "old"}, environments=sides)
    rows = {row["metric"]: row for row in compare(project, exit_status=3)}
    assert (rows["ttft"]["verdict"], rows["ttft"]["turns"]) == ("regression", "steps")
    assert rows["ttft"]["ratio"] == pytest.approx(1.42, abs=0.1)
    assert rows["tpot"]["ratio"] == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_each_precision_and_compiling_are_in_force(project):
    tiny = generation(project, "tiny", TINY | {"vocab_size": 50})
    choices = [{"precision": "bf16"}, {"precision": "fp16"}, {"compile": True}]
    project.write(
        tiny | {"matrix": {"include": choices}, "environment": "zoos"},
        environments=supplied("zoos"),
    )
    *narrow, compiled = project.summary()["results"]
    assert [result["provenance"]["settings"]["dtype"] for result in narrow] == [
        "bfloat16",
        "float16",
    ]
    assert compiled["metrics"]["compile_time"]["value"] > 1
    assert compiled["provenance"]["settings"]["kv_cache"] == "static"


@pytest.mark.parametrize(
    ("model", "params", "said"),
    [
        ("resnet18", {"mode": "generate"}, "needs a language model like hf:NAME"),
        ("hf:gpt2", {"output_tokens": 5}, "`output_tokens` needs `mode: generate`"),
        ("hf:gpt2", {"mode": "generate", "shape": 5}, "takes `prompt_tokens` in place"),
        ("hf:gpt2", {"mode": "generate", "data": "imagenet"}, "takes random prompts"),
    ],
)
def test_params_that_would_have_no_effect_are_refused(project, model, params, said):
    benchmark = {"name": "a", "model": model, "params": params}
    project.write(benchmark, environments={"default": {"framework": "pytorch"}})
    assert said in project.call("run", project.file, exit_status=2).stderr
