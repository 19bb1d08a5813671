"""A made-up season of GPU nights, with every kind of thing that the page shows."""

import itertools
import random

from benchmark_ops.records import (
    Hardware,
    Judgement,
    Kernel,
    Metric,
    Profile,
    ProfiledResult,
    Provenance,
    Samples,
    Telemetry,
    TelemetrySample,
    TrialSamples,
)
from benchmark_ops.regressions.causes.explaining import Explainer
from benchmark_ops.regressions.history import History, Night
from benchmark_ops.storage.parquet import write_tables
from benchmark_ops.storage.rows import series_of
from benchmark_ops.storage.runs import Run
from benchmark_ops.suite.cases import make_case
from tests.history import night

HOSTILE = '</script><img src=x onerror="document.title=1">{{1}}'
H100 = Hardware(kind="1 × NVIDIA H100", cpu="Xeon", driver="580.1", system="Linux")


def cases():
    """Each as a benchmark, an environment, params and a throughput."""
    speeds = {"pytorch": 1, "tensorflow": 0.86, "mxnet": 0.7}
    for (name, speed), precision, size in itertools.product(
        speeds.items(), ["fp32", "bf16"], [16, 64, 256]
    ):
        params = {"mode": "train", "precision": precision, "batch_size": size}
        yield (
            "resnet50",
            name,
            params,
            1300 * speed * (1 + 2 * (precision == "bf16")) * size / (size + 24),
        )
    for hosts, cache in itertools.product([1, 2, 4], ["cold", "warm"]):
        yield (
            "storage",
            "pytorch",
            {"hosts": hosts, "cache": cache},
            9000 * hosts ** (0.6 if cache == "cold" else 0.93),
        )
    yield "roberta", "pytorch", {"precision": "bf16"}, 134
    yield "deepcam", "tensorflow", {}, 96
    yield HOSTILE, "pytorch", {"text": HOSTILE}, 5


def write_season(store, nights=60):
    draw = random.Random(0)
    for ago in reversed(range(nights)):
        summary = night(ago, *(_result(draw, ago, *case) for case in cases()), suite="nightly")
        explain, tonight = (
            Explainer(History(store, "nightly"), summary).change,
            Night(summary.run_id, summary.started),
        )
        changes = []
        for result in summary.results if ago < nights - 1 else ():
            since = (result, f"night-{ago + 1}", tonight)
            if result.failed and ago in (0, 9) and result.benchmark == "deepcam":
                changes.append(explain("new_failure", *since, explanation=result.cause))
            elif (
                not result.failed and (ratio := _level(ago, result) / _level(ago + 1, result)) != 1
            ):
                after = result.metrics["throughput"].value
                noisy = [after * draw.gauss(1, 0.004) for _ in range(5)]
                numbers = {
                    "before": after / ratio,
                    "after": after,
                    "ratio": ratio,
                    "repeats": noisy,
                }
                changes.append(
                    explain(
                        "regression" if ratio < 1 else "improvement",
                        *since,
                        **numbers | {"low": ratio - 0.011, "high": ratio + 0.011},
                        **{"metric": "throughput", "unit": "samples/s", "better": "higher"},
                        series=series_of("nightly", result, "throughput"),
                        pairs=[(after / ratio * draw.gauss(1, 0.004), value) for value in noisy],
                        shape="tonight",
                        evidence="interleaved",
                        explanation="Confirmed beside the reference build, in 5 pairs of trials.",
                    )
                )
        judged = len(summary.results) - len(summary.failures)
        facts = {"dismissed": 2, "confirm_seconds": 400, "judged_series": judged}
        summary = summary.model_copy(update={"changes": tuple(changes), **facts})
        Run(store, "nightly", summary.run_id).summaries().add(summary)
        write_tables(store, summary)
    for result in summary.results:
        _write_files(store, draw, result)


def _level(ago, case):
    if case.benchmark == "roberta":
        return 0.93 if ago <= 12 else 1
    if case.environment == "pytorch" and case.params.get("precision") == "bf16":
        return 0.88 if ago == 0 else 1
    return 1.08 if case.benchmark == "deepcam" and ago <= 30 else 1


def _result(draw, ago, benchmark, environment, params, speed):
    case = make_case(benchmark, environment, params)
    level, version = _level(ago, case), f"2.14.0.dev{60 - (ago + 6) // 7}"
    value = speed * level * draw.gauss(1, 0.008)
    facts = {
        "framework": environment,
        "model": benchmark if benchmark == "resnet50" else None,
        "owner": "language-team" if benchmark == "roberta" else "vision-team",
        "seconds": 95,
        "trials": 4,
        "artifacts": f"runs/nightly/night-{ago}/cases/{case.id}/0",
        "provenance": Provenance(
            tool="0.1.0",
            python="3.12",
            hardware=H100,
            variables={},
            settings={"tf32": False},
            packages={"torch": version, "nvidia-cudnn": "9.19" if ago else "9.20"},
        ),
    }
    if (benchmark == "deepcam" and ago in (0, 8, 9)) or (benchmark == HOSTILE and ago < 3):
        cause = HOSTILE if benchmark == HOSTILE else "CUDA out of memory. Tried to allocate 4.5 GiB"
        return ProfiledResult(**dict(case), **facts, status="gpu_out_of_memory", cause=cause)
    times = {
        "sm90_xmma_wgrad_bf16": 0.04 / level - 0.028,
        "batch_norm_backward": 0.009,
        "add": 0.003,
    }
    kernels = [
        Kernel(name=name, seconds=time, calls=53, share=time / sum(times.values()))
        for name, time in times.items()
    ]
    throughput = Metric(
        value=value,
        low=0.99 * value,
        high=1.008 * value,
        unit="samples/s",
        better="higher",
        smallest_share=0.03,
        judgement=Judgement(method="history", resolution=0.024, software_value=speed * level),
    )
    return ProfiledResult(
        **dict(case),
        **facts,
        status="ok",
        stopped_by="tolerance",
        deciding=["throughput"],
        metrics={
            "throughput": throughput,
            "peak_gpu_memory": Metric(value=9e9, unit="B", better="lower", role="secondary"),
        },
        profile=Profile(kernels=kernels),
    )


def _write_files(store, draw, result):
    store.create(
        f"{result.artifacts}/log.txt", f"[trial 1]\n\x1b[31m{result.cause or 'done'}\n".encode()
    )
    if result.failed:
        return
    trials = [
        TrialSamples(
            values={"throughput": result.metrics["throughput"].value * draw.gauss(1, 0.005)},
            step_times=[0.9, 0.06, *(draw.gauss(0.035, 0.001) for _ in range(28))],
            warmup_steps=2,
        )
        for _ in range(4)
    ]
    typical = {"gpu0_utilization": 95, "gpu0_power": 510, "gpu0_memory": 9e9, "host_cpus_busy": 2}
    readings = [
        TelemetrySample(
            seconds=at / 2,
            trial=1 + at // 20,
            values={k: v * draw.gauss(1, 0.02) * (at % 20 > 2) for k, v in typical.items()},
        )
        for at in range(80)
    ]
    for name, record in {
        "samples": Samples(trials=trials),
        "telemetry": Telemetry(samples=readings),
    }.items():
        store.create(f"{result.artifacts}/{name}.json", record.model_dump_json().encode())
