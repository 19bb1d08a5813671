"""`requests` against GuideLLM. GUIDELLM names its command, and SERVER a Python to serve a model.

That Python needs `transformers[serving]`. GuideLLM runs as a hook after each of our trials, so the
two take turns at one server. Its first request on each stream is left out, since GuideLLM is
still starting then, and adds seconds to it. Times are the mean of the trials' medians.
"""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median

from perf import Figure
from perf._nights import Json, run_night
from perf.serving import PROGRAM, TPOT, TTFT

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL = f'transformers serve {MODEL} --dtype float32 --host 127.0.0.1 --port "$port"'
KNOWN = f'{PROGRAM} "$port" ttft={TTFT} tpot={TPOT}'
# The server, our trials, the streams, GuideLLM's requests on each, and a reply's tokens.
LOADS = {
    "a real model, 1 stream": (REAL, 12, 1, 8, 16),
    "a real model, 4 streams": (REAL, 3, 4, 3, 16),
    "known delays, 256 streams": (KNOWN, 1, 256, 10, 64),
}
BUDGET = 200  # so that our trials are as long as GuideLLM's
PROMPT_TOKENS = 64
THEIR_NAMES = {"ttft": "time_to_first_token_ms", "tpot": "inter_token_latency_ms"}


def figures(scratch: Path) -> Iterator[Figure]:
    if not {"GUIDELLM", "SERVER"} <= os.environ.keys():
        yield Figure("not run", "GUIDELLM or SERVER is not set", "see this file")
        return
    for number, (title, (server, trials, streams, each, tokens)) in enumerate(LOADS.items()):
        params = {"concurrency": streams, "output_tokens": tokens}
        (folder := scratch / str(number)).mkdir()
        benchmark = {
            "name": "load",
            "server": {"command": server, "ready": "/health"},
            "requests": "completions",
            "params": params | {"model": MODEL, "prompt_tokens": PROMPT_TOKENS},
            "trials": trials,
            "budget": BUDGET,
            "after": _guidellm(folder, streams, streams * each, tokens),
        }
        environments = {"default": {"python": os.environ["SERVER"]}}
        suite = {"name": "s", "environments": environments, "benchmarks": [benchmark]}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        [result] = run_night(folder / "suite.yaml", folder / "store").summary["results"]
        ours = {name: metric["value"] for name, metric in result["metrics"].items()}
        yield from _compared(title, ours, folder, streams, tokens)


def _guidellm(folder: Path, streams: int, requests: int, tokens: int) -> str:
    # `transformers serve` refuses `ignore_eos`, so GuideLLM is given the key that we find.
    body = {"ignore_eos": None, "generation_config": json.dumps({"min_new_tokens": tokens})}
    backend = {"kind": "openai_http", "target": "URL", "model": MODEL}
    backend |= {"request_format": "/v1/completions", "extras": {"body": body | {"temperature": 0}}}
    options = {
        "--backend": json.dumps(backend),
        "--profile": f"kind=concurrent,streams={streams}",
        "--constraint": f"kind=max_requests,count={requests}",
        "--data": f"kind=synthetic_text,prompt_tokens={PROMPT_TOKENS},output_tokens={tokens}",
    }
    words = [os.environ["GUIDELLM"], "run", "--disable-console", *sum(options.items(), ())]
    command = shlex.join(words).replace("URL", "'\"$url\"'")
    output = "--output kind=json,path=$$.report.json"
    return f"cd {folder}; TIMEFORMAT='%U %S'; {{ time {command} {output} 2>&1; }} 2> $$.cpu"


def _compared(title: str, ours: Json, folder: Path, streams: int, tokens: int) -> Iterator[Figure]:
    trials = list(map(_requests_in, folder.glob("*.report.json")))
    for name, key in THEIR_NAMES.items():
        theirs = fmean(median(request[key] for request in trial[streams:]) for trial in trials)
        own = ours[f"{name}_p50"] * 1000
        both = f"{own:.1f} ms against {theirs:.1f}"
        yield Figure(f"{name}, {title}", f"{own / theirs - 1:+.1%}", both, "5%")
    seconds = sum(sum(map(float, file.read_text().split())) for file in folder.glob("*.cpu"))
    theirs = seconds / sum(map(len, trials)) / tokens
    own = ours["client_cpu_time"] / ours["requests"] / tokens
    both = f"{own * 1e6:.0f} µs against {theirs * 1e6:.0f}"
    yield Figure("client CPU a token", f"{own / theirs:.3f}", both, "0.5")


def _requests_in(report: Path) -> list[Json]:
    [benchmark] = json.loads(report.read_text())["benchmarks"]
    return sorted(benchmark["requests"]["successful"], key=lambda it: it["request_start_time"])
