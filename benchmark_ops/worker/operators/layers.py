"""Neural-network layers and losses, as they run in training."""

from __future__ import annotations

from benchmark_ops.worker.operators.entries import (
    SQUARE,
    Inputs,
    Tensor,
    category,
    each,
    fixed,
    indices,
    op,
)

_IMAGES = [
    Tensor(shape, layout="image")
    for shape in ((32, 3, 256), (32, 3, 64), (32, 3, 256, 256), (32, 3, 64, 64))
]
_SMALL, _PLAIN = _IMAGES[-1], Tensor((32, 3, 64, 64))
_SCALES = {"gamma": Tensor((3,), "positive"), "beta": Tensor((3,))}
_CLASSES = {"data": Tensor(SQUARE), "label": indices((1024,), ("data", 1))}
_TARGETS = {"data": Tensor(SQUARE), "label": fixed(SQUARE, "fraction")}


def _convolutions(*channels: int) -> list[Inputs]:
    inputs = []
    for image in _IMAGES:
        kernel = (3,) * (len(image.shape) - 2)
        weight = Tensor(channels + kernel, layout="kernel")
        inputs.append({"data": image, "weight": weight, "stride": 1})
    return inputs


CONVOLUTIONS = category(
    "convolution",
    op("Convolution", _convolutions(64, 3), macs="weight[0].size"),
    op("Convolution_v1", _convolutions(64, 3)[-1], macs="weight[0].size"),
    op("Deconvolution", _convolutions(3, 64)[::3]),
    op("im2col", {"data": _PLAIN, "kernel": (3, 3)}),
    op("col2im", {"data": Tensor((8, 27, 62 * 62)), "output_size": (64, 64), "kernel": (3, 3)}),
    op("Correlation", {"data1": _PLAIN, "data2": _PLAIN, "max_displacement": 1}),
)

POOLING = category(
    "pooling",
    op("Pooling avg_pool", [{"data": image, "kernel": 3, "stride": 1} for image in _IMAGES]),
    op("Pooling_v1", {"data": _PLAIN, "kernel": (3, 3)}),
    op("global_avg_pool", {"data": _SMALL}),
    op(
        "ROIPooling",
        {
            "data": _PLAIN,
            "rois": fixed((32, 5), "large"),
            "pooled_size": (2, 2),
            "spatial_scale": 1.0,
        },
    ),
    op("UpSampling", {"data": _SMALL, "scale": 2}),
)

_MOMENTS = {"moving_mean": fixed((3,)), "moving_var": fixed((3,), "positive")}
_WIDE_STATE = {key: tensor._replace(dtype="wide") for key, tensor in (_SCALES | _MOMENTS).items()}
_RNN_WEIGHTS = 4 * 128 * (128 + 128 + 2)

BASIC = category(
    "nn",
    op(
        "FullyConnected",
        {
            "data": Tensor((256, 1024)),
            "weight": Tensor((1024, 1024), layout="kernel"),
            "bias": Tensor((1024,)),
        },
        macs="data.shape[-1]",
    ),
    op("Embedding", {"data": indices((32, 256), ("weight", 0)), "weight": Tensor((10000, 128))}),
    op("BatchNorm", {"data": _SMALL, **_WIDE_STATE}),
    op(
        "LayerNorm",
        {"data": Tensor(SQUARE), "gamma": Tensor((1024,), "positive"), "beta": Tensor((1024,))},
    ),
    op("InstanceNorm", {"data": _SMALL, **_SCALES}),
    op("GroupNorm", {"data": _PLAIN, **_SCALES, "num_groups": 3}),
    op("L2Normalization", {"data": Tensor(SQUARE)}),
    op("LRN", {"data": _SMALL, "nsize": 3}),
    op("Dropout", each(p=0.5), is_random=True, streams=True),
    op(
        "RNN",
        {
            "data": Tensor((32, 16, 128)),
            "parameters": Tensor((_RNN_WEIGHTS,), "unit"),
            **dict.fromkeys(("state", "state_cell"), fixed((1, 16, 128))),
            "state_size": 128,
            "num_layers": 1,
            "mode": "lstm",
        },
    ),
    op("BilinearSampler", {"data": _PLAIN, "grid": Tensor((32, 2, 64, 64), "unit")}),
    op(
        "GridGenerator",
        {"data": Tensor((32, 6)), "transform_type": "affine", "target_shape": (64, 64)},
    ),
    op(
        "SpatialTransformer",
        {
            "data": _PLAIN,
            "loc": Tensor((32, 6), "unit"),
            "target_shape": (64, 64),
            "transform_type": "affine",
            "sampler_type": "bilinear",
        },
    ),
)

LOSSES = category(
    "loss",
    op("softmax_cross_entropy", _CLASSES),
    op("sigmoid_cross_entropy", _TARGETS),
    op("l2_loss", each()),
    op("smooth_l1", each(scalar=1.0)),
    op("ctc_loss CTCLoss", {"data": Tensor((100, 32, 30)), "label": fixed((32, 10), "large")}),
    op("make_loss MakeLoss", each()),
    op(
        "SoftmaxOutput Softmax SVMOutput",
        {"data": Tensor(SQUARE), "label": fixed((1024,), "flags")},
    ),
    op("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput", _TARGETS),
)

OPERATORS = CONVOLUTIONS + POOLING + BASIC + LOSSES
