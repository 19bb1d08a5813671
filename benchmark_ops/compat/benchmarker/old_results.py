"""Reads benchmarker's result files: those of 2018-19, which have only `time`, and later ones."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from benchmark_ops.compat.base import Importer, OldResult, old_provenance
from benchmark_ops.compat.benchmarker.problems import (
    BACKENDS,
    CONVOLUTION_OPTIONS,
    MODES,
    PROBLEMS,
    SUITE,
    Work,
    channels_first,
    problem_named,
)
from benchmark_ops.compat.benchmarker.result_files import TIME_FORMAT
from benchmark_ops.compat.documents import first_fault
from benchmark_ops.errors import BadInput
from benchmark_ops.kinds.model.metrics import METRICS
from benchmark_ops.records import Metric, MetricSpec, Params, Result
from benchmark_ops.suite.cases import make_case

_Count = Annotated[int, Field(gt=0, lt=1 << 53)]
_Amount = Annotated[float, Field(gt=1e-30, lt=1e30, strict=True)]
_Word = Annotated[str, AfterValidator(lambda word: word.strip().lower())]
_ONE_TIMING = "benchmarker timed it once"
# What it measured differently is a series of its own, told apart by the benchmark's version.
_OWN_VERSION = "benchmarker"


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)


class _Problem(_Part):
    name: Annotated[str, Field(min_length=1)]
    precision: _Word | None = None
    numerics: _Word | None = None
    size: _Count | list[_Count] | None = None
    sample_shape: list[_Count] | None = None
    shape_x_train: list[_Count] | None = None
    cnt_samples: _Count | None = None


class _Device(_Part):
    brand: str | None = None
    logical_cores: float | None = None
    compute_capability: float | None = None


class _Platform(_Part):
    cpu: _Device = Field(default_factory=_Device)
    gpus: list[_Device] = []
    host: str | None = None


class _File(_Part):
    framework: Annotated[_Word, Field(min_length=1)]
    framework_full: str = ""
    problem: _Problem
    platform: _Platform = Field(default_factory=_Platform)
    device: str | None = None
    gpus: list[Annotated[int, Field(ge=0)]] = []
    mode: _Word = "training"
    nb_epoch: _Count = 1
    batch_size: _Count | None = None
    batch_size_per_device: _Count | None = None
    backend: _Word | None = None
    tensor_layout: _Word = "native"
    channels_first: bool | None = None
    cudnn_benchmark: bool | None = None
    cnt_classes: int | None = None
    enable_TF32: bool = False
    flush_denormal: bool = False
    profile_pytorch: bool = False
    compile: bool = False
    preheat: bool = False
    path_ext: str | None = None
    start_time: str | None = None
    time: _Amount | None = None
    time_epoch: _Amount | None = None
    time_total: _Amount | None = None
    samples_per_second: _Amount | None = None
    power: dict[str, Any] = {}
    # Only our own command writes these.
    run_id: str | None = None
    params: Params | None = None


def results_in(document: Any, file: Path) -> list[OldResult] | None:
    if not (isinstance(document, dict) and {"framework", "problem"} <= document.keys()):
        return None
    try:
        return [_old_result(_File.model_validate(document))]
    except ValidationError as error:
        raise first_fault(error, file) from None
    except ValueError as error:
        raise BadInput(f"{file}: {error}") from None


def time_in(text: str) -> datetime:
    return datetime.strptime(text, TIME_FORMAT)  # noqa: DTZ007 (it wrote no zone)


def _old_result(old: _File) -> OldResult:
    work = _work(old)
    is_ours = old.run_id is not None and old.params is not None
    framework = "pytorch" if old.framework == "torch" else old.framework
    params = old.params if is_ours and old.params else work.params() | _other_params(old, work)
    differences = [] if is_ours else _differences(old, work)
    notes = [f"not what `benchmarker` measures here: {difference}" for difference in differences]
    if not old.preheat:
        notes.append("its time may include warm-up")
    hardware = _hardware(old)
    package = "torch" if framework == "pytorch" else framework
    version = old.framework_full.partition("-")[2]
    packages = {package: version} if version else {}
    result = Result(
        **dict(make_case(work.problem, framework, params)),
        status="ok",
        trials=1,
        metrics=_speeds(old, work) | _energy(old),
        notes=tuple(notes),
        seconds=old.time_total,
        node=old.platform.host,
        gpus=work.gpus,
        framework=framework,
        model=PROBLEMS.get(work.problem),
        version=_OWN_VERSION if differences else "1",
        provenance=old_provenance(SUITE, hardware or "", packages),
    )
    try:
        started = time_in(old.start_time) if old.start_time else None
    except ValueError:
        raise ValueError(f"start_time: {old.start_time!r} is not like 21.05.06_00.31.39") from None
    return OldResult(SUITE, result, started, old.run_id, hardware)


def _work(old: _File) -> Work:
    problem, name = old.problem, problem_named(old.problem.name)
    is_product = name in ("gemm", "batchmatmul")
    if old.mode not in MODES:
        raise ValueError(f"mode: {old.mode!r} is neither training nor inference")
    size = problem.size if isinstance(problem.size, list) else problem.shape_x_train or []
    shape = problem.sample_shape or (size if is_product else size[1:])
    if name == "gemm" and len(shape) != 3:
        raise ValueError("problem.sample_shape: a gemm needs its M, N and K")
    batch_size = old.batch_size_per_device or (old.batch_size or 0) // max(1, len(old.gpus))
    if not batch_size and not is_product:
        raise ValueError("batch_size is missing")
    backend = old.backend or ("native" if old.framework in ("pytorch", "torch") else None)
    precision = problem.numerics or problem.precision or "fp32"
    if precision == "fp32" and (old.enable_TF32 or problem.precision == "high"):
        precision = "tf32"
    extras = problem.model_extra or {}
    return Work(
        problem=name,
        mode="infer" if is_product else MODES[old.mode],
        batch_size=batch_size or 1,
        precision="fp16" if precision == "mixed" else precision,
        gpus=len(old.gpus),
        backend=backend and BACKENDS.get(backend, backend),
        shape=channels_first(name, shape, old.channels_first is False) if shape else None,
        options={flag: extras[flag] for flag in CONVOLUTION_OPTIONS if flag in extras},
        compile=old.compile,
    )


def _other_params(old: _File, work: Work) -> Params:
    """Return the settings that the command does not offer, which keep their results apart."""
    params: Params = {}
    if old.tensor_layout != "native":
        params["tensor_layout"] = old.tensor_layout
    usually_channels_first = old.framework not in ("tensorflow", "tflite")
    if old.channels_first not in (None, usually_channels_first):
        params["layout"] = "channels_first" if old.channels_first else "channels_last"
    params["no_cudnn_benchmark"] = old.cudnn_benchmark is False and work.gpus > 0
    params["flush_denormal"] = old.flush_denormal
    params["profile_pytorch"] = old.profile_pytorch
    if old.problem.precision == "medium" and work.precision == "fp32":
        params["matmul_precision"] = "medium"
    if old.cnt_classes != 1000:
        params["cnt_classes"] = old.cnt_classes
    extras = old.problem.model_extra or {}
    for key in ("cnt_units", "cnt_layers", "cnt_heads", "bidirectional"):
        params[key] = extras.get(key)
    return {key: value for key, value in params.items() if value}


def _differences(old: _File, work: Work) -> list[str]:
    is_mixed = "mixed" in (old.problem.precision, old.problem.numerics)
    has_tf32 = any((gpu.compute_capability or 0) >= 8 for gpu in _gpus_used(old))
    checks = {
        "ResNet-50 v1, not v1.5": work.problem == "resnet50" and old.framework != "pytorch",
        "its convolution adds a bias": work.problem.startswith("conv"),
        "16-bit weights, not mixed precision": "16" in work.precision and not is_mixed,
        "one process drove all the GPUs": work.gpus > 1,
        "TF32 may have been on": has_tf32 and work.precision == "fp32" and old.framework != "torch",
        # It changed from SGD in 2022, and files have had `path_ext` since 2021.
        "it may have trained with AdamW, not SGD": old.framework == "pytorch"
        and work.mode == "train"
        and old.path_ext is not None,
    }
    return [difference for difference, applies in checks.items() if applies]


def _speeds(old: _File, work: Work) -> dict[str, Metric]:
    problem = old.problem
    epoch = old.time_epoch or old.time or (old.time_total and old.time_total / old.nb_epoch)
    size = problem.shape_x_train or problem.size
    samples = problem.cnt_samples or (size[0] if isinstance(size, list) and size else size)
    if work.problem in ("gemm", "batchmatmul"):
        samples = 1  # one product an epoch
    if old.samples_per_second:
        throughput = old.samples_per_second
    elif epoch and isinstance(samples, int):
        throughput = samples / epoch
    else:
        raise ValueError("it has neither samples_per_second, nor an epoch's time and samples")
    values = {
        "throughput": throughput,
        "step_time": int(work.batch_size) * max(1, work.gpus) / throughput,
    }
    if work.problem == "gemm" and work.shape:  # for networks, it counts other operations than we do
        values["flops"] = 2.0 * work.shape[0] * work.shape[1] * work.shape[2] * throughput
    return {
        name: Metric(**dict(METRICS[name]), value=value, reason=_ONE_TIMING)
        for name, value in values.items()
    }


def _energy(old: _File) -> dict[str, Metric]:
    """Return its energy under its own names: it covers warm-up, and other meters than ours."""
    metrics = {}
    for name, value in (old.power | (old.model_extra or {})).items():
        if name.startswith("avg_watt_"):
            spec = MetricSpec(unit="W")
        elif name.startswith("joules_"):
            spec = MetricSpec(unit="J")
        elif name.startswith("samples_per_joule"):
            spec = METRICS["samples_per_joule"]
        else:
            continue
        if name == "samples_per_joule":
            name = "samples_per_joule_total"
        if type(value) in (int, float) and 0 < value < 1e30:  # it writes 0 without a meter
            metrics[name] = Metric(**dict(spec), value=float(value), reason=_ONE_TIMING)
        else:
            metrics[name] = Metric(**dict(spec), value=None, reason="it was not measured")
    return metrics


def _gpus_used(old: _File) -> list[_Device]:
    cards = old.platform.gpus
    # With CUDA_VISIBLE_DEVICES set, it listed only the cards in use.
    is_whole_machine = len(cards) > max(old.gpus, default=0)
    if is_whole_machine:
        return [cards[index] for index in old.gpus]
    return cards[: len(old.gpus)]


def _hardware(old: _File) -> str | None:
    if old.gpus:
        names = {gpu.brand for gpu in _gpus_used(old)} or {old.device}
        known = sorted(name for name in names if name and name != "UNKNOWN")
        return f"{len(old.gpus)} × {' + '.join(known)}" if known else None
    cpu = old.platform.cpu
    return f"{cpu.logical_cores:g} × {cpu.brand}" if cpu.brand and cpu.logical_cores else cpu.brand


IMPORTER = Importer("benchmarker", results_in)
