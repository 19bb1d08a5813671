"""A result as benchmarker's JSON file, in its folder."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from benchmark_ops.compat.benchmarker.flags import Flags
from benchmark_ops.compat.benchmarker.problems import CONVOLUTION_OPTIONS
from benchmark_ops.compat.environments import framework_version
from benchmark_ops.records import Result, Summary

TIME_FORMAT = "%y.%m.%d_%H.%M.%S"
FRAMEWORK_TITLES = {"pytorch": "PyTorch", "tensorflow": "TensorFlow", "mxnet": "MXNet"}
# The devices whose folders benchmarker gives a short name.
_SHORT_NAME = re.compile(
    r"([GR]TX \d{3,4} Ti|RTX \d{4}|GTX \d{4}(?= \dGB)|P100-PCIE|[PV]100-SXM2|K20Xm|K40c|ThunderX2)"
    r"|(Xeon)\(R\) (?:CPU )?(E5-\d{4} v\d|Gold \d{4})|(Core)\(TM\) (i5-\d{4}[A-Z])"
    r"|AMD (Ryzen \d \d{4}[A-Z]?|EPYC \d{4})"
)


def to_document(result: Result, summary: Summary, flags: Flags, batches: int) -> dict[str, Any]:
    """Return the file of a measured case. An epoch is `batches` steady steps of one trial."""
    assert result.provenance
    params: dict[str, Any] = result.params
    settings = result.provenance.settings
    hardware = result.provenance.hardware
    is_gemm = result.benchmark == "gemm"
    gpus = len(hardware.gpus)
    batch_size = params["batch_size"] * max(1, gpus)
    samples = batches * batch_size
    speed = result.metrics["throughput"]
    assert speed.value
    time_epoch = samples / speed.value
    mode = "training" if params["mode"] == "train" else "inference"
    is_last = settings.get("layout") == "channels_last"
    shape: Any = settings.get("shape")
    if is_gemm:
        shape = [*params["shape"], params["filters"]]
    elif is_last:
        shape = [*shape[1:], shape[0]]
    precision = "mixed" if params["precision"] == "fp16" else params["precision"].upper()
    problem = {
        "name": result.benchmark,
        "precision": precision,
        "numerics": params["precision"],
        "sample_shape": shape,
        "cnt_samples": samples,
        "cnt_samples_per_epoch": samples,
        "cnt_batches_per_epoch": batches,
    }
    if result.benchmark.startswith("conv"):
        problem |= {flag: params.get(*ours) for flag, ours in CONVOLUTION_OPTIONS.items()}
    version = framework_version(result, result.environment) or ""
    is_torch = result.environment == "pytorch" and (flags.framework or "").lower() == "torch"
    document = {
        "framework": "torch" if is_torch else result.environment,
        "framework_full": f"{FRAMEWORK_TITLES[result.environment]}-{version}",
        "device": hardware.gpus[0] if gpus else hardware.cpu,
        "gpus": flags.gpu_ids if gpus else [],
        "nb_gpus": gpus,
        "mode": mode,
        "nb_epoch": result.trials,
        "batch_size": batch_size,
        "batch_size_per_device": params["batch_size"],
        "preheat": True,
        "channels_first": not is_last,
        "backend": "DNNL" if settings.get("backend") == "onednn" else "native",
        "tensor_layout": "native",
        "cudnn_benchmark": settings.get("cudnn_autotune"),
        "compile": params.get("compile", False),
        "path_out": str(flags.path_out),
        "path_ext": precision if is_gemm else mode,
        "start_time": summary.started.astimezone().strftime(TIME_FORMAT),
        "time_total": time_epoch * result.trials,
        "time_epoch": time_epoch,
        "time_batch": time_epoch / batches,
        "time_sample": 1 / speed.value,
        "samples_per_second": speed.value,
        "samples_per_second_low": speed.low,
        "samples_per_second_high": speed.high,
        "problem": problem,
        "platform": {
            "cpu": {"brand": hardware.cpu, "logical_cores": hardware.cpus},
            "gpus": [{"brand": name} for name in hardware.gpus],
            "ram": {"total": hardware.memory},
            "host": result.node,
            "os": hardware.system,
        },
        "run_id": summary.run_id,
        "params": params,
    }
    return _with_flops_and_energy(document, result)


def write(document: dict[str, Any]) -> Path:
    """Write a new file and return it. A sweep's cases share a start time, so files get numbers."""
    device = document["device"]
    if short := _SHORT_NAME.search(device):
        device = " ".join(filter(None, short.groups()))
    parts = (document["path_ext"], document["problem"]["name"], device)
    folder = Path(document["path_out"], *(re.sub(r"[ /]", "_", part) for part in parts))
    folder.mkdir(parents=True, exist_ok=True)
    stem, numbers = f"{document['framework']}_{document['start_time']}", itertools.count(2)
    file = folder / f"{stem}.json"
    while True:
        try:
            with file.open("x") as opened:
                opened.write(as_text(document))
            return file
        except FileExistsError:
            file = folder / f"{stem}_{next(numbers)}.json"


def as_text(document: dict[str, Any]) -> str:
    return json.dumps(document, sort_keys=True, indent=4)


def _with_flops_and_energy(document: dict[str, Any], result: Result) -> dict[str, Any]:
    seconds = document["time_total"]
    rates = {"samples": document["samples_per_second"]}
    flops = result.metrics["flops"].value if "flops" in result.metrics else None
    if flops:
        rates["gflop"] = document["gflop_per_second"] = flops / 1e9
        document["problem"]["flop_estimated"] = flops * seconds
        document["problem"]["gflop_estimated"] = flops * seconds / 1e9
    efficiency = result.metrics.get("samples_per_joule")
    if not efficiency or not efficiency.value:
        reason = efficiency.reason if efficiency else "no meter can tell here"
        return document | {
            "power": {"joules_total": None, "avg_watt_total": None, "reason": reason}
        }
    watts = rates["samples"] / efficiency.value
    meters = ["_GPU"] if document["nb_gpus"] else []  # RAPL's figure is CPU and RAM together
    document["power"] = {}
    for ending in ("_total", *meters):
        document["power"][f"avg_watt{ending}"] = watts
        document["power"][f"joules{ending}"] = watts * seconds
    for name, rate in rates.items():
        for ending in ("", "_device", *meters):
            document[f"{name}_per_joule{ending}"] = rate / watts
    return document
