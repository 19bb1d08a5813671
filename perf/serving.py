"""`requests` at its defaults, against a server whose delays are known."""

import json
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from perf import Figure
from perf._nights import run_night

TTFT, TPOT, TOKENS = 0.1, 0.02, 64
LOADS = [{"concurrency": 1}, {"concurrency": 16}, {"concurrency": 256}, {"rate": 100}]
PROGRAM = shlex.join([sys.executable, str(Path(__file__).with_name("_known_server.py"))])


def figures(scratch: Path) -> Iterator[Figure]:
    for number, load in enumerate(LOADS):
        record = scratch / f"given-{number}.log"
        server = {"command": f'{PROGRAM} "$port" ttft={TTFT} tpot={TPOT} record={record}'}
        params = load | {"output_tokens": TOKENS}
        benchmark = {"name": "chat", "server": server, "requests": "chat", "params": params}
        (file := scratch / "suite.yaml").write_text(
            json.dumps({"name": "s", "benchmarks": [benchmark]})
        )
        summary, _, _ = run_night(file, scratch / f"store-{number}")
        [result] = summary["results"]
        ours = {name: metric["value"] for name, metric in result["metrics"].items()}
        timed = round(ours["requests"] * result["trials"])
        given = list(map(json.loads, record.read_text().splitlines()))[-timed:]
        ttft, tpot = (fmean(reply[name] for reply in given) for name in ("ttft", "tpot"))
        yield Figure(
            f"ttft at {load}",
            f"{(ours['ttft'] - TTFT) * 1e3:+.2f} ms",
            f"the server itself was {(ttft - TTFT) * 1e3:+.2f} ms late",
            "2 ms",
        )
        yield Figure(
            "tpot", f"{ours['tpot'] / TPOT - 1:+.2%}", f"the server {tpot / TPOT - 1:+.2%}", "2%"
        )
        cpu_time = ours["client_cpu_time"] / (ours["requests"] * TOKENS)
        yield Figure("the client's CPU time", f"{cpu_time * 1e6:.0f} µs a token", "with its start")
