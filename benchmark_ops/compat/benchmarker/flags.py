"""benchmarker's flags as a suite."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_ops.compat.base import CommonFlags, Translation, last_key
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
from benchmark_ops.compat.environments import environment_for
from benchmark_ops.errors import BadInput, suggest
from benchmark_ops.kinds.model.params import BATCH_SWEEPS
from benchmark_ops.records import Options, Params
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.worker.frameworks import FRAMEWORKS

BATCHES_IN_AN_EPOCH = 4
_SWEPT = ("pytorch", "tensorflow")  # the frameworks of a sweep that names none
_OWN_BENCHMARK = "run your own script as a `command` or `python` benchmark in a suite"
_PRECISIONS = {name: name for name in ("fp64", "fp32", "tf32", "fp16", "bf16")} | {"mixed": "fp16"}
_MATMUL_PRECISIONS = {"highest": "fp32", "high": "tf32"}
_OPERATORS = {"batchmatmul": "batch_dot", "lstm": "RNN", "gru": "RNN", "conv": "Convolution"}
_FLAG_OF_KEY = {
    **{name: flag for flag, (name, _) in CONVOLUTION_OPTIONS.items()},
    "model": "problem",
    "name": "problem",
    "shape": "sample_shape",
    "steps": "problem_size",
    "trials": "nb_epoch",
}
_NO_SUCH_PROBLEM = "there are no recurrent or attention problems; use `opperf --operators RNN`"
# The flags that are refused, and what to do instead.
_INSTEAD = {
    "no_cudnn_benchmark": "cuDNN always tunes itself, before the timed steps; leave it out",
    "power_fapp": "energy comes from NVML or RAPL; for fapp, use a suite's `monitors`",
    "flush_denormal": "set it in a `python` benchmark of your own",
    "random_seed": "weights and data are random, and only their speed counts; leave it out",
    "cnt_units": _NO_SUCH_PROBLEM,
    "cnt_layers": _NO_SUCH_PROBLEM,
    "cnt_heads": _NO_SUCH_PROBLEM,
    "bidirectional": _NO_SUCH_PROBLEM,
}


@dataclass(frozen=True)
class Flags(CommonFlags):
    problem: str | None = None
    framework: str | None = None
    mode: str | None = None
    batch_size: str | None = None
    problem_size: str | None = None
    sample_shape: str | None = None
    nb_epoch: int | None = None
    gpus: str = ""
    backend: str | None = None
    numerics: str | None = None
    precision: str | None = None
    enable_tf32: bool = False
    compiled: bool = False
    sweep: bool = False
    size_kernel: int | None = None
    cnt_filters: int | None = None
    stride: int | None = None
    dilation: int | None = None
    padding: int | None = None
    path_out: Path = Path("logs")
    profile: bool = False
    python: list[str] | None = None
    # These ask for what is always done.
    preheat: bool = False
    power_rapl: bool = False
    power_nvml: bool = False
    flops: bool = False
    power_sampling_ms: int | None = None
    cudnn_benchmark: bool = False
    # These are refused.
    tensor_layout: str = "native"
    no_cudnn_benchmark: bool = False
    power_fapp: bool = False
    flush_denormal: bool = False
    random_seed: str | None = None
    cnt_units: str | None = None
    cnt_layers: str | None = None
    cnt_heads: str | None = None
    bidirectional: str | None = None

    @property
    def convolution_options(self) -> Params:
        values = {flag: getattr(self, flag) for flag in CONVOLUTION_OPTIONS}
        return {flag: value for flag, value in values.items() if value is not None}

    @property
    def gpu_ids(self) -> list[int]:
        ids = _numbers(self.gpus, "--gpus", least=0) if self.gpus.strip() else []
        if len(set(ids)) < len(ids):
            raise BadInput(f"--gpus lists a GPU twice: {self.gpus}")
        return ids


def to_suite(flags: Flags) -> Translation:
    _refuse_what_is_not_offered(flags)
    problem = _problem(flags)
    frameworks = _frameworks(flags, problem)
    batch_size, steps, shape = _sizes(flags, problem)
    usual_mode = "inference" if problem == "gemm" else "training"
    mode = _choice(flags.mode or usual_mode, MODES, "mode")
    options = flags.convolution_options
    if options and not problem.startswith("conv"):
        raise BadInput(f"--{next(iter(options))} is for conv1d, conv2d and conv3d")
    if shape:
        shape = channels_first(problem, shape, in_tensorflow=frameworks == ["tensorflow"])
    precision = _precision(flags)
    places = _places(flags, frameworks)
    cases = []
    for gpus, backend in places:
        work = Work(
            problem, mode, batch_size, precision, gpus, backend, shape, options, flags.compiled
        )
        cases.append(work.params())
    benchmark: dict[str, Any] = {
        "name": problem,
        "model": PROBLEMS.get(problem, problem),
        "environment": frameworks,
        "matrix": {"include": cases},
        "steps": steps,
        "resources": {"gpus": min(gpus for gpus, _ in places)},
    }
    if flags.nb_epoch:
        benchmark["trials"] = flags.nb_epoch
    pythons = _pythons(flags.python or [], frameworks)
    environments = {
        name: environment_for(name, pythons.get(name), on_gpu=bool(flags.gpu_ids))
        for name in frameworks
    }
    suite = {"name": SUITE, "environments": environments, "benchmarks": [benchmark]}
    return Translation(suite, _flag_at, Options(profile=flags.profile))


def _flag_at(place: Place) -> str:
    key = last_key(place)
    return f"--{_FLAG_OF_KEY.get(key, key)}"


def _refuse_what_is_not_offered(flags: Flags) -> None:
    refusals = []
    if flags.tensor_layout.lower() != "native":
        refusals.append("--tensor_layout: tensors stay native; --backend=DNNL alone uses oneDNN")
    for flag, instead in _INSTEAD.items():
        if getattr(flags, flag):
            refusals.append(f"--{flag}: {instead}")
    if refusals:
        raise BadInput("\n".join(refusals))


def visible_devices(ids: list[int], allotted: str | None) -> str:
    """Return CUDA_VISIBLE_DEVICES for --gpus, whose ids count within a scheduler's allotment."""
    if allotted is None:
        return ",".join(map(str, ids))
    devices = allotted.split(",") if allotted else []
    if max(ids) >= len(devices):
        raise BadInput(f"--gpus: CUDA_VISIBLE_DEVICES={allotted} has no GPU number {max(ids)}")
    return ",".join(devices[position] for position in ids)


def _problem(flags: Flags) -> str:
    if not flags.problem:
        raise BadInput(f"give --problem: {', '.join(PROBLEMS)}, or such as timm:NAME")
    problem = problem_named(flags.problem)
    if problem in _OPERATORS:
        instead = f"benchmark-ops opperf --operators {_OPERATORS[problem]}"
        raise BadInput(f"--problem: there is no {problem} model; use `{instead}`")
    if problem not in PROBLEMS and ":" not in problem:
        raise BadInput(
            f"--problem: there is no {flags.problem!r}; {suggest(problem, PROBLEMS)}\n"
            f"Or name a zoo's model (timm:NAME, hf:NAME, keras:NAME, gluon:NAME), "
            f"or {_OWN_BENCHMARK}"
        )
    return problem


def _frameworks(flags: Flags, problem: str) -> list[str]:
    zoo = PROBLEMS.get(problem, problem).rpartition(":")[0].lower()
    able = [name for name, framework in FRAMEWORKS.items() if zoo in framework.ZOOS]
    if not able:
        able = list(FRAMEWORKS)
    if not flags.framework:
        if not flags.sweep:
            raise BadInput(f"give --framework ({', '.join(able)}), or --sweep")
        return [name for name in able if name in _SWEPT] or able
    names = ["pytorch" if name == "torch" else name for name in _words(flags.framework)]
    for name in names:
        if name not in FRAMEWORKS:
            raise BadInput(
                f"--framework: there is no {name!r}; use {', '.join(able)}, or {_OWN_BENCHMARK}"
            )
        if name not in able:
            raise BadInput(f"--problem {flags.problem} is from {zoo}: use --framework={able[0]}")
    return list(dict.fromkeys(names))


def _sizes(flags: Flags, problem: str) -> tuple[int | str, int, list[int] | None]:
    """Return the batch size or its sweep, the batches in an epoch, and a sample's shape."""
    size = _numbers(flags.problem_size, "--problem_size") if flags.problem_size else []
    given = _numbers(flags.sample_shape, "--sample_shape") if flags.sample_shape else None
    if problem == "gemm" and len(size) > 1:
        size = [1, *size]  # its M, N and K have no count before them
    if given and len(size) > 1:
        raise BadInput("give the shape in --problem_size or in --sample_shape, not both")
    shape = given or size[1:] or None
    if problem == "gemm":
        is_one_product = flags.batch_size in (None, "1") and (not size or size[0] == 1)
        if not is_one_product or (shape and len(shape) != 3):
            raise BadInput("gemm is one product: give only its size, as --sample_shape=M,N,K")
        return 1, 1, shape
    batch = (flags.batch_size or "32").strip().lower()
    if batch in BATCH_SWEEPS:
        if size:
            raise BadInput(
                f"with --batch_size={batch} the problem size is {BATCHES_IN_AN_EPOCH} × each "
                "batch: leave it out, and give a shape with --sample_shape"
            )
        return batch, BATCHES_IN_AN_EPOCH, shape
    if not re.fullmatch(r"[1-9][0-9]{0,8}", batch):
        raise BadInput(f"--batch_size is a number above 0, fast or slow, not {batch!r}")
    if not size:
        return int(batch), BATCHES_IN_AN_EPOCH, shape
    in_a_step = int(batch) * max(1, len(flags.gpu_ids))
    if size[0] % in_a_step:
        raise BadInput(f"the problem size, {size[0]}, must be a multiple of the batch, {in_a_step}")
    return int(batch), size[0] // in_a_step, shape


def _precision(flags: Flags) -> str:
    """PyTorch's --precision says only how fp32 multiplies; elsewhere it is the type."""
    numerics = flags.numerics and _choice(flags.numerics, _PRECISIONS, "numerics")
    word = (flags.precision or "highest").lower()
    if word in (*_MATMUL_PRECISIONS, "medium") and numerics not in (None, "fp32"):
        precision = str(numerics)
    elif word == "medium":
        raise BadInput("--precision=medium is not offered: use high, or --numerics=bf16")
    elif word == "int8":
        raise BadInput("models have no INT8: use `benchmark-ops opperf --dtype int8`")
    else:
        precision = _choice(word, _PRECISIONS | _MATMUL_PRECISIONS, "precision")
        if numerics and word in _PRECISIONS and precision != numerics:
            raise BadInput(f"--numerics={numerics} and --precision={flags.precision} disagree")
    return "tf32" if flags.enable_tf32 and precision == "fp32" else precision


def _places(flags: Flags, frameworks: list[str]) -> list[tuple[int, str | None]]:
    """Return the number of GPUs, and the backend, of each case of a framework."""
    backends = _backends(flags, frameworks)
    gpus = len(flags.gpu_ids)
    if gpus and not flags.sweep:
        if "onednn" in backends:
            raise BadInput("--backend=DNNL is for CPUs: leave out --gpus, or add --sweep for both")
        return [(gpus, None)]
    places: list[tuple[int, str | None]] = [(0, backend) for backend in backends]
    if gpus:
        places.append((gpus, None))
    return places or [(0, None)]


def _backends(flags: Flags, frameworks: list[str]) -> list[str]:
    if flags.backend:
        names = _words(flags.backend)
    elif flags.sweep:
        names = list(BACKENDS)
    elif "pytorch" in frameworks:
        names = ["native"]
    else:
        names = []
    return list(dict.fromkeys(_choice(name, BACKENDS, "backend") for name in names))


def _pythons(given: list[str], frameworks: list[str]) -> dict[str, str]:
    """Return each framework's interpreter. FRAMEWORK=PATH wins over a bare path."""
    pythons: dict[str, str] = {}
    for argument in given:
        name, _, path = argument.partition("=")
        if name in FRAMEWORKS:
            pythons[name] = path
        else:
            for framework in frameworks:
                pythons.setdefault(framework, argument)
    return pythons


def _choice(word: str, known: dict[str, str], flag: str) -> str:
    if word.lower() not in known:
        raise BadInput(f"--{flag}: there is no {word!r}; {suggest(word, known)}")
    return known[word.lower()]


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _numbers(text: str, flag: str, least: int = 1) -> list[int]:
    words = _words(text.strip().strip("()[]"))
    are_numbers = all(re.fullmatch("[0-9]{1,12}", word) for word in words)
    if not words or not are_numbers or min(map(int, words)) < least:
        raise BadInput(f"{flag} is whole numbers from {least}, with commas between, not {text!r}")
    return list(map(int, words))
