"""benchmarker's flags as a suite."""

import re
from dataclasses import dataclass, field
from typing import Any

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
from benchmark_ops.records import Params
from benchmark_ops.schema.yaml_file import Place
from benchmark_ops.worker.frameworks import FRAMEWORKS

BATCHES_IN_AN_EPOCH = 4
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


@dataclass(frozen=True)
class Flags:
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
    compile: bool = False
    sweep: bool = False
    options: Params = field(default_factory=dict)
    pythons: list[str] = field(default_factory=list)

    @property
    def gpu_ids(self) -> list[int]:
        ids = _numbers(self.gpus, "--gpus", least=0) if self.gpus.strip() else []
        if len(set(ids)) < len(ids):
            raise BadInput(f"--gpus lists a GPU twice: {self.gpus}")
        return ids


def to_suite(flags: Flags) -> dict[str, Any]:
    problem = _problem(flags)
    frameworks = _frameworks(flags, problem)
    batch_size, steps, shape = _sizes(flags, problem)
    mode = _choice(flags.mode or ("inference" if problem == "gemm" else "training"), MODES, "mode")
    if flags.options and not problem.startswith("conv"):
        raise BadInput(f"--{next(iter(flags.options))} is for conv1d, conv2d and conv3d")
    shape = shape and channels_first(problem, shape, frameworks == ["tensorflow"])
    precision, places = _precision(flags), _places(flags, frameworks)
    cases = [
        Work(
            problem, mode, batch_size, precision, gpus, backend, shape, flags.options, flags.compile
        ).params()
        for gpus, backend in places
    ]
    pythons = _pythons(flags.pythons, frameworks)
    benchmark = {
        "name": problem,
        "model": PROBLEMS.get(problem, problem),
        "environment": frameworks,
        "matrix": {"include": cases},
        "steps": steps,
        "resources": {"gpus": min(gpus for gpus, _ in places)},
    }
    return {
        "name": SUITE,
        "environments": {
            name: environment_for(name, pythons.get(name), bool(flags.gpu_ids))
            for name in frameworks
        },
        "benchmarks": [benchmark | ({"trials": flags.nb_epoch} if flags.nb_epoch else {})],
    }


def flag_at(place: Place) -> str:
    key = [step for step in place if isinstance(step, str)][-1]
    return f"--{_FLAG_OF_KEY.get(key, key)}"


def visible_devices(ids: list[int], allotted: str | None) -> str:
    """CUDA_VISIBLE_DEVICES for --gpus, whose ids count within what a scheduler has allotted."""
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
    able = [name for name, it in FRAMEWORKS.items() if not zoo or zoo in it.ZOOS] or [*FRAMEWORKS]
    if not flags.framework:
        if not flags.sweep:
            raise BadInput(f"give --framework ({', '.join(able)}), or --sweep")
        return [name for name in able if name != "mxnet"] or able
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
    """The batch size or its sweep, the batches in an epoch, and a sample's shape."""
    size = _numbers(flags.problem_size, "--problem_size") if flags.problem_size else []
    given = _numbers(flags.sample_shape, "--sample_shape") if flags.sample_shape else None
    if problem == "gemm" and len(size) > 1:
        size = [1, *size]  # its M, N and K have no count before them
    if given and size[1:]:
        raise BadInput("give the shape in --problem_size or in --sample_shape, not both")
    shape = given or size[1:] or None
    if problem == "gemm":
        if (shape and len(shape) != 3) or flags.batch_size not in (None, "1") or size[:1] > [1]:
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
    in_a_step = int(batch) * max(1, len(flags.gpu_ids))
    if size and size[0] % in_a_step:
        raise BadInput(f"the problem size, {size[0]}, must be a multiple of the batch, {in_a_step}")
    return int(batch), size[0] // in_a_step if size else BATCHES_IN_AN_EPOCH, shape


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
    """How many GPUs, and which backend, for each case of a framework."""
    usual = "native,DNNL" if flags.sweep else "native" if "pytorch" in frameworks else ""
    backends = [_choice(name, BACKENDS, "backend") for name in _words(flags.backend or usual)]
    on_cpu: list[tuple[int, str | None]] = [(0, name) for name in dict.fromkeys(backends)]
    gpus = len(flags.gpu_ids)
    if gpus and "onednn" in backends and not flags.sweep:
        raise BadInput("--backend=DNNL is for CPUs: leave out --gpus, or add --sweep for both")
    on_gpus: list[tuple[int, str | None]] = [(gpus, None)] if gpus else []
    return on_cpu + on_gpus if flags.sweep else on_gpus or on_cpu or [(0, None)]


def _pythons(given: list[str], frameworks: list[str]) -> dict[str, str]:
    pythons: dict[str, str] = {}
    for each in given:
        name, _, path = each.partition("=")
        pythons = (
            pythons | {name: path}
            if name in FRAMEWORKS
            else dict.fromkeys(frameworks, each) | pythons
        )
    return pythons


def _choice(word: str, known: dict[str, str], flag: str) -> str:
    if word.lower() not in known:
        raise BadInput(f"--{flag}: there is no {word!r}; {suggest(word, known)}")
    return known[word.lower()]


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _numbers(text: str, flag: str, least: int = 1) -> list[int]:
    words = _words(text.strip().strip("()[]"))
    if not words or not all(re.fullmatch("[0-9]{1,12}", w) and int(w) >= least for w in words):
        raise BadInput(f"{flag} is whole numbers from {least}, with commas between, not {text!r}")
    return list(map(int, words))
