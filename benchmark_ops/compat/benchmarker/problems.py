"""benchmarker's problems as our models, and the params that name a case of one."""

from collections.abc import Sequence
from typing import NamedTuple

from benchmark_ops.records import Params
from benchmark_ops.worker.models import MODELS

SUITE = "benchmarker"
MODES = {"training": "train", "inference": "infer"}
BACKENDS = {"native": "native", "dnnl": "onednn"}
# Its name, then ours and the default.
CONVOLUTION_OPTIONS = {
    "cnt_filters": ("filters", 64),
    "size_kernel": ("kernel_size", 3),
    "stride": ("stride", 1),
    "dilation": ("dilation", 1),
    "padding": ("padding", 1),
}

# Those that are not a built-in network of the same name, with one sample's usual shape.
_OTHER_NAMES = {
    "roberta_mlm": ("roberta-base-mlm", [256]),
    "roberta_large_mlm": ("roberta-large-mlm", [256]),
    "vgg19": ("keras:VGG19", [3, 224, 224]),
    "xception": ("keras:Xception", [3, 299, 299]),
    "deit": ("timm:deit_base_patch16_224", [3, 224, 224]),
    "bert_mlm": ("hf:google-bert/bert-base-uncased", None),
}
PROBLEMS = {
    **{name: name for name in MODELS if "-" not in name},
    **{name: model for name, (model, _) in _OTHER_NAMES.items()},
}


class Work(NamedTuple):
    """What one step does. The command and `import` both name their cases from this."""

    problem: str
    mode: str
    batch_size: int | str  # on each device
    precision: str
    gpus: int
    backend: str | None
    shape: list[int] | None  # channels first; for `gemm`, M, N and K
    options: Params  # a convolution's, by benchmarker's names
    compile: bool

    def params(self) -> Params:
        """Defaults are left out, so that spelling one out starts no new series."""
        params: Params = {
            "mode": self.mode,
            "batch_size": self.batch_size,
            "precision": self.precision,
            "device": "gpu" if self.gpus else "cpu",
        }
        if self.gpus > 1:
            params["processes_per_host"] = self.gpus
        if self.backend and not self.gpus:
            params["backend"] = self.backend
        if self.compile:
            params["compile"] = True
        if self.problem == "gemm":
            *shape, filters = self.shape or [1024, 1024, 1024]
            return params | {"shape": [*shape], "filters": filters}
        if self.shape and self.shape != _usual_shape(self.problem):
            params["shape"] = [*self.shape]
        for flag, (name, default) in CONVOLUTION_OPTIONS.items():
            if self.options.get(flag, default) != default:
                params[name] = self.options[flag]
        return params


def problem_named(name: str) -> str:
    return name.strip() if ":" in name else name.strip().lower().replace("-", "_")


def channels_first(problem: str, shape: Sequence[int], in_tensorflow: bool) -> list[int]:
    """benchmarker gives TensorFlow its channels last. A picture's three show where they are."""
    is_last = in_tensorflow if problem.startswith("conv") else len(shape) == 3 and shape[-1] == 3
    return [shape[-1], *shape[:-1]] if is_last and problem != "gemm" else list(shape)


def _usual_shape(problem: str) -> list[int] | None:
    if problem in MODELS:
        return list(MODELS[problem].shape)
    return _OTHER_NAMES[problem][1] if problem in _OTHER_NAMES else None
