from pathlib import Path
from typing import Annotated, Any

from typer import Option

from benchmark_ops.cli.arguments import StoreAddress, WarehouseAddress
from benchmark_ops.cli.translated import run_tool


def _flag(name: str, text: str | None = None) -> Any:
    """Return an option of exactly this name: Typer would turn underscores into hyphens."""
    return Option(name, help=text, hidden=text is None)


def benchmarker(
    problem: Annotated[str | None, Option(help="Such as resnet50, gemm or timm:NAME.")] = None,
    framework: Annotated[
        str | None, Option(help="pytorch, tensorflow, mxnet or jax; several with commas.")
    ] = None,
    mode: Annotated[str | None, Option(help="training (the default) or inference.")] = None,
    batch_size: Annotated[
        str | None, _flag("--batch_size", "On each device (32); or a sweep: fast, slow.")
    ] = None,
    problem_size: Annotated[
        str | None,
        Option(
            "--problem_size",
            "--cnt_samples_per_epoch",
            help="Samples in an epoch (4 × the batch), perhaps followed by their shape.",
        ),
    ] = None,
    sample_shape: Annotated[str | None, _flag("--sample_shape", "Such as 3,224,224.")] = None,
    nb_epoch: Annotated[
        int | None,
        Option("--nb_epoch", min=1, help="Trials. By default, until the interval is tight."),
    ] = None,
    gpus: Annotated[str, Option(help="GPU ids, with commas.")] = "",
    backend: Annotated[str | None, Option(help="native or DNNL; or both, with a comma.")] = None,
    sweep: Annotated[
        bool, Option("--sweep", help="PyTorch and TensorFlow, on each backend and on --gpus.")
    ] = False,
    numerics: Annotated[str | None, Option(help="fp16, bf16, fp32 or fp64.")] = None,
    precision: Annotated[
        str | None, Option(help="FP64, FP32, TF32, FP16 or mixed; or high, highest.")
    ] = None,
    enable_tf32: Annotated[bool, _flag("--enable_TF32", "As --precision=TF32.")] = False,
    compiled: Annotated[bool, _flag("--compile", "Compile the network.")] = False,
    size_kernel: Annotated[int | None, _flag("--size_kernel", "Of a convolution (3).")] = None,
    cnt_filters: Annotated[int | None, _flag("--cnt_filters", "Of a convolution (64).")] = None,
    stride: int | None = None,
    dilation: int | None = None,
    padding: int | None = None,
    path_out: Annotated[Path, _flag("--path_out", "The folder for result files.")] = Path("logs"),
    profile: Annotated[bool, _flag("--profile_pytorch", "Also capture a trace.")] = False,
    preheat: Annotated[bool, _flag("--preheat", "Always on: warm-up is never timed.")] = False,
    power_rapl: Annotated[bool, _flag("--power_rapl", "Always on, where it can tell.")] = False,
    power_nvml: Annotated[bool, _flag("--power_nvml", "Always on, where it can tell.")] = False,
    flops: Annotated[bool, _flag("--flops", "Always on: counted from the network.")] = False,
    power_sampling_ms: Annotated[int | None, _flag("--power_sampling_ms")] = None,
    cudnn_benchmark: Annotated[bool, _flag("--cudnn_benchmark")] = False,
    no_cudnn_benchmark: Annotated[bool, _flag("--no_cudnn_benchmark")] = False,
    tensor_layout: Annotated[str, _flag("--tensor_layout")] = "native",
    power_fapp: Annotated[bool, _flag("--power_fapp")] = False,
    flush_denormal: Annotated[bool, _flag("--flush_denormal")] = False,
    random_seed: Annotated[str | None, _flag("--random_seed")] = None,
    cnt_units: Annotated[str | None, _flag("--cnt_units")] = None,
    cnt_layers: Annotated[str | None, _flag("--cnt_layers")] = None,
    cnt_heads: Annotated[str | None, _flag("--cnt_heads")] = None,
    bidirectional: Annotated[str | None, _flag("--bidirectional")] = None,
    python: Annotated[
        list[str] | None,
        Option(metavar="[FRAMEWORK=]PATH", help="An interpreter that has the framework."),
    ] = None,
    store: StoreAddress = None,
    warehouse: WarehouseAddress = None,
) -> None:
    """Time a network or a kernel, with the flags and files of benchmarker."""
    run_tool("benchmarker", locals())
