"""A Hugging Face language model, which generates with its own `generate`."""

from __future__ import annotations

import contextlib
import time
from typing import Any, Callable

import torch
import transformers as hub

from benchmark_ops.worker.frameworks import check_params, refuse
from benchmark_ops.worker.frameworks.pytorch.workload import configure
from benchmark_ops.worker.models.graph import Problem

# The weights have this type, as in a server. Autocast would convert them again in each call.
_TYPES = {"fp64": torch.float64, "fp16": torch.float16, "bf16": torch.bfloat16}


def build(job: dict[str, Any]) -> TorchGenerator:
    params, name = job["params"], job["model"].partition(":")[2]
    refuse(params["backend"], "PyTorch chooses its own backend here")
    configure(params, job["rank"] | {"peers": [None]})  # each rank is a replica of its own
    config = hub.AutoConfig.from_pretrained(name, trust_remote_code=False)
    _check_model(config, name, params["prompt_tokens"] + params["output_tokens"])
    vocabulary = config.get_text_config().vocab_size
    check_params(params, Problem((params["prompt_tokens"],), vocabulary, has_channels=False))
    dtype = _TYPES.get(params["precision"], torch.float32)
    with torch.device("cuda" if params["device"] == "gpu" else "cpu"):
        model = hub.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        prompts = torch.randint(vocabulary, (params["batch_size"], params["prompt_tokens"]))
    return TorchGenerator(model, prompts, params)


def _check_model(config: Any, name: str, tokens: int) -> None:
    # An encoder such as BERT is in both lists, and would generate without a cache.
    is_encoder = type(config) in hub.MODEL_FOR_MASKED_LM_MAPPING
    is_decoder = getattr(config, "is_decoder", False) or not is_encoder
    is_causal = type(config) in hub.MODEL_FOR_CAUSAL_LM_MAPPING and is_decoder
    if not is_causal or config.is_encoder_decoder:
        raise ValueError(f"`mode: generate` needs a causal language model, and {name} is none")
    most = getattr(config.get_text_config(), "max_position_embeddings", None) or tokens
    if tokens > most:
        raise ValueError(f"the prompt and the output have {tokens} tokens, and {name} takes {most}")


class TorchGenerator:
    def __init__(self, model: Any, prompts: torch.Tensor, params: dict[str, Any]) -> None:
        self._model, self._prompts = model, prompts
        self._mask = torch.ones_like(prompts)
        self._output_tokens = params["output_tokens"]
        # In place of the model's own, which would sample, and stop at its end token.
        model.generation_config = hub.GenerationConfig(
            max_new_tokens=self._output_tokens,
            do_sample=False,
            use_cache=True,
            cache_implementation="static" if params["compile"] else None,
            disable_compile=True,  # by itself it compiles only on a GPU, and only the decoding
        )
        if params["compile"]:
            mode = "reduce-overhead" if prompts.is_cuda else None
            model.forward = torch.compile(model.forward, mode=mode, dynamic=False)
        self.settings = {
            "threads": torch.get_num_threads(),
            "interop_threads": torch.get_num_interop_threads(),
            "tf32": torch.backends.cuda.matmul.allow_tf32,
            "dtype": str(model.dtype).removeprefix("torch."),
            "attention": model.config._attn_implementation,
            "kv_cache": "static" if params["compile"] else "dynamic",
        }

    def generate(self, tokens: int) -> list[float]:
        clock = _TokenClock(tokens if tokens < self._output_tokens else None)
        with contextlib.suppress(_Enough):
            self._model.generate(self._prompts, attention_mask=self._mask, streamer=clock)
        _, *arrivals = clock.times
        if len(arrivals) != tokens:
            raise RuntimeError(f"it generated {len(arrivals)} tokens, not {tokens}")
        return arrivals

    def peak_gpu_memory(self, generate: Callable[[], object]) -> int | None:
        if not self._prompts.is_cuda:
            return None
        torch.cuda.reset_peak_memory_stats()  # without the workspace that autotuning took
        generate()
        return int(torch.cuda.max_memory_allocated())


class _Enough(Exception):
    """Ends a generation. A lower limit would give the compiled model a cache of another size."""


class _TokenClock:
    """A streamer. It is given the prompts and then each token, once they are on the host."""

    def __init__(self, stop_after: int | None) -> None:
        self.times: list[float] = []
        self._stop_after = stop_after

    def put(self, tokens: torch.Tensor) -> None:
        self.times.append(time.perf_counter())
        if self._stop_after and len(self.times) > self._stop_after:
            raise _Enough

    def end(self) -> None:
        pass
