"""`requests` against GuideLLM. GUIDELLM names its command, and SERVER a Python to serve a model.

That Python needs `transformers[serving]`. GuideLLM runs as a hook after each of our trials, so the
two take turns at one server.
"""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from perf import Figure
from perf._nights import Json, run_night
from perf.serving import PROGRAM, TPOT, TTFT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL = f'transformers serve {MODEL} --dtype float32 --host 127.0.0.1 --port "$port"'
KNOWN = f'{PROGRAM} "$port" ttft={TTFT} tpot={TPOT}'
LOADS = {
    "a real model, 1 stream": (REAL, 5, {"concurrency": 1, "requests": 8, "output_tokens": 16}),
    "a real model, 4 streams": (REAL, 4, {"concurrency": 4, "requests": 8, "output_tokens": 16}),
    "known delays, 256 streams": (
        KNOWN,
        1,
        {"concurrency": 256, "requests": 2560, "output_tokens": 64},
    ),
}
PROMPT_TOKENS = 64
THEIR_NAMES = {"ttft": "time_to_first_token_ms", "tpot": "inter_token_latency_ms"}


def figures(scratch: Path) -> Iterator[Figure]:
    if not {"GUIDELLM", "SERVER"} <= os.environ.keys():
        yield Figure("not run", "GUIDELLM or SERVER is not set", "see this file")
        return
    for number, (title, (server, trials, params)) in enumerate(LOADS.items()):
        (folder := scratch / str(number)).mkdir()
        benchmark = {
            "name": "load",
            "server": {"command": server, "ready": "/health"},
            "requests": "completions",
            "params": params | {"model": MODEL, "prompt_tokens": PROMPT_TOKENS},
            "trials": trials,
            "after": _guidellm(folder, params),
        }
        environments = {"default": {"python": os.environ["SERVER"]}}
        suite = {"name": "s", "environments": environments, "benchmarks": [benchmark]}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        [result] = run_night(folder / "suite.yaml", folder / "store").summary["results"]
        ours = {name: metric["value"] for name, metric in result["metrics"].items()}
        yield from _compared(title, ours, folder, params["requests"] * params["output_tokens"])


def _guidellm(folder: Path, params: Json) -> str:
    tokens = params["output_tokens"]
    # `transformers serve` refuses `ignore_eos`, so GuideLLM is given the key that we find.
    body = {"ignore_eos": None, "generation_config": json.dumps({"min_new_tokens": tokens})}
    backend = {"kind": "openai_http", "target": "URL", "model": MODEL}
    backend |= {"request_format": "/v1/completions", "extras": {"body": body | {"temperature": 0}}}
    options = {
        "--backend": json.dumps(backend),
        "--profile": f"kind=concurrent,streams={params['concurrency']}",
        "--constraint": f"kind=max_requests,count={params['requests']}",
        "--data": f"kind=synthetic_text,prompt_tokens={PROMPT_TOKENS},output_tokens={tokens}",
    }
    words = [os.environ["GUIDELLM"], "run", "--disable-console", *sum(options.items(), ())]
    command = shlex.join(words).replace("URL", "'\"$url\"'")
    output = "--output kind=json,path=$$.report.json"
    return f"cd {folder}; TIMEFORMAT='%U %S'; {{ time {command} {output} 2>&1; }} 2> $$.cpu"


def _compared(title: str, ours: Json, folder: Path, tokens: int) -> Iterator[Figure]:
    reports = [json.loads(file.read_text()) for file in folder.glob("*.report.json")]
    metrics = [report["benchmarks"][0]["metrics"] for report in reports]
    for name, their_name in THEIR_NAMES.items():
        theirs = fmean(trial[their_name]["successful"]["mean"] for trial in metrics) / 1000
        both = f"{ours[name] * 1e3:.1f} ms against {theirs * 1e3:.1f}"
        yield Figure(f"{name}, {title}", f"{ours[name] / theirs - 1:+.1%}", both, "5%")
    cpu_time = fmean(sum(map(float, file.read_text().split())) for file in folder.glob("*.cpu"))
    both = f"{ours['client_cpu_time'] / tokens * 1e6:.0f} µs against {cpu_time / tokens * 1e6:.0f}"
    yield Figure("client CPU a token", f"{ours['client_cpu_time'] / cpu_time:.3f}", both, "0.5")
